// The file from `plan --out` is the plan as the API shows it, secrets masked. What gets applied stays on the server.
import { readFile, stat, writeFile } from "node:fs/promises";
import type { Plan } from "../shared/api/views.ts";
import { isObject } from "../shared/core/json.ts";
import { jsonText } from "./render/text.ts";

export async function writePlanFile(file: string, plan: Plan): Promise<void> {
  await writeFile(file, jsonText(plan));
}

/** Undefined for anything else, which is then read as a stack and gets that reader's errors. */
export async function savedPlanId(file: string): Promise<string | undefined> {
  try {
    // A pipe can be read only once.
    if (!(await stat(file)).isFile()) return undefined;
    const content: unknown = JSON.parse(await readFile(file, "utf8"));
    return isObject(content) && Array.isArray(content.changes) && typeof content.id === "string"
      ? content.id
      : undefined;
  } catch {
    return undefined;
  }
}
