// The file from `plan --out` is the plan as the API shows it, secrets masked. What gets applied stays on the server.
import { stat, writeFile } from "node:fs/promises";
import { isObject } from "../shared/core/json.ts";
import type { Plan } from "../shared/model/plan.ts";
import { readJsonFile } from "./json-file.ts";
import { jsonText } from "./render/text.ts";

export async function writePlanFile(file: string, plan: Plan): Promise<void> {
  await writeFile(file, jsonText(plan));
}

/** Undefined for anything else, which is then read as a stack and gets that reader's errors. */
export async function savedPlanId(file: string): Promise<string | undefined> {
  // A pipe can be read only once.
  const isFile = (await stat(file).catch(() => undefined))?.isFile();
  const content = isFile ? await readJsonFile(file).catch(() => undefined) : undefined;
  return isObject(content) && Array.isArray(content.changes) && typeof content.id === "string" ? content.id : undefined;
}
