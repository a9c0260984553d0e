import { readFile } from "node:fs/promises";
import { extname, join } from "node:path";
import { problem, type Reply } from "./http.ts";

const MEDIA_TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
};

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "x-content-type-options": "nosniff",
  // App Service authentication refuses a POST that has its cookie but no Referer.
  "referrer-policy": "same-origin",
  "cache-control": "no-cache",
};

export async function dashboardFile(folder: string, name: string): Promise<Reply> {
  const type = /^\w[\w.-]*$/.test(name) ? MEDIA_TYPES[extname(name)] : undefined;
  const body = type && (await readFile(join(folder, name)).catch(() => undefined));
  if (!type || !body) return problem(404, "The dashboard has no such file.");
  return { status: 200, headers: { ...HEADERS, "content-type": type }, body };
}
