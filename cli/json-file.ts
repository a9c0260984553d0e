import { constants } from "node:buffer";
import { existsSync } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { parseJson, type Json } from "../shared/core/json.ts";
import { decodeText } from "../shared/language/parse/text.ts";

/** The most that Node holds in one string, and so the most that an export can be. */
const LARGEST_MEGABYTES = Math.ceil(constants.MAX_STRING_LENGTH / 2 ** 20);

/** For JSON that a program wrote, which may be far larger than a stack. */
export async function readJsonFile(file: string): Promise<Json> {
  if (!existsSync(file)) throw new Error(`${file}: there is no such file.`);
  const found = await stat(file);
  if (found.isDirectory()) throw new Error(`${file} is a folder. Name the JSON file itself.`);
  if (found.size > LARGEST_MEGABYTES * 2 ** 20)
    throw new Error(`${file} is over the limit of ${LARGEST_MEGABYTES} MB.`);
  const content = parseJson(decodeText(await readFile(file)));
  if (content === undefined) throw new Error(`${file} is not JSON, or is cut short.`);
  return content;
}
