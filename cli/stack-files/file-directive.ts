// `{$file: PATH}`: puts what a file holds into the stack, since the server reads no files.
import { existsSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { member, valueAt, type Json, type JsonObject, type Path } from "../../shared/core/json.ts";
import { suggestion } from "../../shared/core/suggestions.ts";
import { inFile, readBytes, readSource, readText, refuse, type SourceFile } from "./source-file.ts";

const OPTIONS = ["$file", "as", "evaluate", "flatten", "overlay", "optional_overlay"];
const TAKES_DATA = new Set<unknown>(["body", "sensitive_body", "for_each", "$for", "$json", "$merge"]);

export interface FileUse {
  path: Path;
  options: JsonObject;
}

/** What a path in `$file` may be made of. */
export interface PathValues {
  values: JsonObject;
  sensitive: Json[];
}

export function findFileUses(root: Json | undefined, at: Path): FileUse[] {
  const found: FileUse[] = [];
  const path = [...at];
  function visit(value: Json | undefined): void {
    if (typeof value !== "object" || value === null || Object.hasOwn(value, "$literal")) return;
    if (Object.hasOwn(value, "$file")) {
      found.push({ path: [...path], options: value as JsonObject });
      return;
    }
    for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
      path.push(key);
      visit((value as JsonObject)[key]);
      path.pop();
    }
  }
  visit(root);
  return found;
}

/** Paths are relative to the file that names them, and may be written the Windows way. */
export function besideFile(file: string, written: string): string {
  const path = written.replaceAll("\\", "/");
  return isAbsolute(path) ? path : join(dirname(file), path);
}

function pathOf(written: Json | undefined, from: string, { values, sensitive }: PathValues): string {
  if (typeof written !== "string" || written === "") refuse("a file's path must be text");
  const path = written.replace(/\$\{\{(?:\s*values\.([\w.]+)\s*\}\})?/g, (_, name?: string) => {
    if (name === undefined) refuse("a file's path may hold ${{ values.NAME }}, but no other expression");
    const steps = name.split(".");
    if (sensitive.includes(steps[0] ?? "")) refuse("a file's path cannot hold a secret");
    const value = valueAt(values, steps);
    if (typeof value !== "string" && typeof value !== "number")
      refuse(`values.${name} has no text for the file's path`);
    return String(value);
  });
  return besideFile(from, path);
}

/** Whether the server would take any part of it for an expression or a directive. */
function looksLive(content: Json): boolean {
  return /\$\{\{|"\$(file|for|as|each|json|merge|literal)":/.test(JSON.stringify(content));
}

async function readSettings(options: JsonObject, locate: (written: Json | undefined) => string): Promise<Json> {
  const { flatten } = options;
  if (typeof flatten !== "string" || flatten === "") refuse("flatten is the text between levels, such as ':'");
  const listed = (name: string): string[] => [member(options, name) ?? []].flat().map(locate);
  const files = [
    locate(options.$file),
    ...listed("overlay"),
    ...listed("optional_overlay").filter((file) => existsSync(file)),
  ];
  const { flattenSettings, overlaySettings } = await import("./settings-file.ts");
  const texts = await Promise.all(files.map(readText));
  return overlaySettings(files.map((file, index) => inFile(file, () => flattenSettings(texts[index] ?? "", flatten))));
}

/** Problems that name no file are about the directive itself. */
export async function readFileUse(
  { path, options }: FileUse,
  from: string,
  values: PathValues,
): Promise<{ content: Json; source?: SourceFile }> {
  const unknown = Object.keys(options).find((name) => !OPTIONS.includes(name));
  if (unknown !== undefined) refuse(`"${unknown}" cannot stand beside $file${suggestion(unknown, OPTIONS.slice(1))}`);
  const position = path.findLast((step) => typeof step === "string");
  const { as = TAKES_DATA.has(position) && path[0] !== "values" ? "data" : "text", evaluate = false } = options;
  if (as !== "text" && as !== "data" && as !== "base64") refuse("as must be text, data or base64");
  if (typeof evaluate !== "boolean") refuse("evaluate must be true or false");
  if (evaluate && path[0] === "values") refuse("values are never evaluated; put this file under locals");
  if (options.flatten === undefined && (options.overlay ?? options.optional_overlay) !== undefined) {
    refuse("overlays go with flatten; to merge other files, use $merge");
  }

  const locate = (written: Json | undefined): string => pathOf(written, from, values);
  let source: SourceFile | undefined;
  let content: Json;
  if (options.flatten !== undefined) content = await readSettings(options, locate);
  else if (as === "base64") content = (await readBytes(locate(options.$file))).toString("base64");
  else if (as === "text") content = await readText(locate(options.$file));
  else content = (source = await readSource(locate(options.$file), path)).value;
  const shielded = !evaluate && path[0] !== "values" && looksLive(content);
  return { content: shielded ? { $literal: content } : content, source };
}
