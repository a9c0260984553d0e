// Checks an ACS3-HMAC-SHA256 signature.
import { createHash, createHmac } from "node:crypto";
import type { Call } from "../../../local/simulator/simulator.ts";

const ALGORITHM = "ACS3-HMAC-SHA256";
const ALWAYS_SENT = [
  "host",
  "x-acs-action",
  "x-acs-version",
  "x-acs-date",
  "x-acs-signature-nonce",
  "x-acs-content-sha256",
];

const sha256 = (data: string | Buffer): string => createHash("sha256").update(data).digest("hex");

function encode(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}

export function isSigned({ method, query, headers, bytes }: Call, key: { id: string; secret: string }): boolean {
  const names = Object.keys(headers)
    .filter((name) => name === "host" || name === "content-type" || name.startsWith("x-acs-"))
    .sort();
  if (!ALWAYS_SENT.every((name) => names.includes(name)) || headers["x-acs-content-sha256"] !== sha256(bytes))
    return false;
  const request = [
    method,
    "/",
    [...query.keys()]
      .sort()
      .map((name) => `${name}=${encode(query.get(name) ?? "")}`)
      .join("&"),
    names.map((name) => `${name}:${headers[name] ?? ""}\n`).join(""),
    names.join(";"),
    sha256(bytes),
  ].join("\n");
  const signature = createHmac("sha256", key.secret)
    .update(`${ALGORITHM}\n${sha256(request)}`)
    .digest("hex");
  return (
    headers.authorization ===
    `${ALGORITHM} Credential=${key.id},SignedHeaders=${names.join(";")},Signature=${signature}`
  );
}
