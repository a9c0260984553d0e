// Turns a stack's files and variables into the one document that the server gets. It validates nothing that the server
// does, and so loads no schema, expression engine or catalogue.
import { readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { isObject, setMember, valueAt, type Json, type JsonObject } from "../../shared/core/json.ts";
import { InputError, type InputProblem } from "../../shared/core/problems.ts";
import { LIMITS, megabytes } from "../../shared/stack/limits.ts";
import { Assembly } from "./assembly.ts";
import { besideFile, findFileUses, readFileUse, type FileUse } from "./file-directive.ts";
import { problemsOf, readSource } from "./source-file.ts";
import { namesIn, setVariables, type Variables } from "./variables.ts";

export interface LoadedStack {
  document: JsonObject;
  /** Adds file, line and column to a problem that was found in the document. */
  place: (problem: InputProblem) => InputProblem;
}

const STACK_FILE = /^[^.].*\.(ya?ml|trimtab\.json)$|^stack\.json$/i;
const VALUES_FILE = /(^|[.-])values([.-].*)?\.ya?ml$/i;

async function filesAt(path: string): Promise<string[]> {
  // Reading it will say what is wrong with a path that is not there.
  if (!(await stat(path).catch(() => undefined))?.isDirectory()) return [path];
  const names = (await readdir(path)).filter((name) => STACK_FILE.test(name) && !VALUES_FILE.test(name)).sort();
  if (names.length > 0) return names.map((name) => join(path, name));
  throw new InputError([{ path: [], file: path, message: "this folder has no .yaml, .yml or .trimtab.json file" }]);
}

async function addFiles(assembly: Assembly, path: string, seen: Set<string>): Promise<void> {
  for (const file of await filesAt(path)) {
    const identity = await realpath(file).catch(() => file);
    if (seen.has(identity)) continue;
    seen.add(identity);
    await assembly.collecting(async () => {
      const source = await readSource(file);
      const value = source.value ?? {};
      if (!isObject(value))
        throw new InputError([{ path: [], message: "a stack file is a map", ...source.locate([]) }]);
      const { include, $schema, ...rest } = value;
      assembly.add(source, Object.fromEntries(Object.entries(rest).filter(([name]) => !name.startsWith("x-"))));
      for (const other of [include ?? []].flat()) {
        if (typeof other === "string")
          await assembly.collecting(() => addFiles(assembly, besideFile(file, other), seen));
        else
          assembly.problems.push({
            path: ["include"],
            message: "must list files or folders",
            ...source.locate(["include"]),
          });
      }
    });
  }
}

async function inlineFiles(assembly: Assembly): Promise<void> {
  const { document, problems } = assembly;
  const sensitive = namesIn(document.sensitive_values);
  let size = 0;

  async function inline(use: FileUse, from: string, depth: number): Promise<void> {
    const { path } = use;
    const refuse = (message: string): void => void problems.push(assembly.place({ path, message }));
    if (path.length < 2) {
      refuse("$file cannot stand for a whole section; use include");
      return;
    }
    if (depth > 8) {
      refuse("files name each other more than 8 deep");
      return;
    }
    try {
      const { content, source } = await readFileUse(use, from, {
        values: isObject(document.values) ? document.values : {},
        sensitive,
      });
      size += JSON.stringify(content).length;
      if (size > LIMITS.stackSize) {
        refuse(`the files add up to more than ${megabytes(LIMITS.stackSize)}`);
        return;
      }
      setMember(valueAt(document, path.slice(0, -1)) as Record<string, Json>, String(path.at(-1)), content);
      if (source === undefined) return;
      assembly.note(path, { source, path: [] });
      if (use.options.evaluate === true) await inlineAll(findFileUses(content, path), depth + 1);
    } catch (error) {
      for (const problem of problemsOf(error)) {
        if (problem.line !== undefined) problems.push(problem);
        else refuse(problem.file === undefined ? problem.message : `${problem.file}: ${problem.message}`);
      }
    }
  }

  async function inlineAll(uses: FileUse[], depth: number): Promise<void> {
    for (const use of uses) {
      if (size > LIMITS.stackSize || problems.length >= LIMITS.problems) return;
      await inline(use, assembly.originOf(use.path)?.source.name ?? ".", depth);
    }
  }

  // Values come first, since the other paths may use them.
  const { values, ...rest } = document;
  await inlineAll([...findFileUses(values, ["values"]), ...findFileUses(rest, [])], 0);
}

/** `path` is a file, or a folder of them. Throws `InputError`, with each problem's place. */
export async function loadStack(path: string, variables: Variables): Promise<LoadedStack> {
  const assembly = new Assembly();
  await addFiles(assembly, path, new Set());
  if (assembly.problems.length === 0) {
    await setVariables(assembly, variables);
    await inlineFiles(assembly);
  }
  if (assembly.problems.length > 0) throw new InputError(assembly.problems);
  return { document: assembly.document, place: assembly.place };
}
