import { createHash } from "node:crypto";
import { formatPath, sameJson, type JsonObject } from "../../shared/core/json.ts";
import { declarationOf } from "./declaration.ts";
import { filled, type FoundResource, type ImportNote } from "./found.ts";

/**
 * More instances than this become one `for_each`. Besides reading better, that keeps `depends_on` between two large
 * blocks to one entry, where lists of instances would grow with the square of their number.
 */
const MOST_SEPARATE_INSTANCES = 10;
const PER_INSTANCE = ["parent_id", "name", "label", "body"];

export interface WriterOptions {
  stack?: string;
  secrets: "ignore" | "values";
}

interface Instance {
  found: FoundResource;
  declaration: JsonObject;
}

/** Hands out names that expressions can use unquoted, each once. */
class Namer {
  readonly #next = new Map<string, number>();

  name(words: (string | number)[]): string {
    const plain = words
      .join("_")
      .normalize("NFKD")
      .replace(/\p{M}/gu, "")
      .replace(/[^A-Za-z0-9]+/g, "_");
    const base = plain
      .replace(/^_|_$/g, "")
      .replace(/^(?![A-Za-z])/, "r")
      .slice(0, 80);
    let name = base;
    while (this.#next.has(name)) {
      const number = this.#next.get(base) ?? 2;
      this.#next.set(base, number + 1);
      name = `${base}_${number}`;
    }
    this.#next.set(name, 2);
    return name;
  }
}

/** A stack that adopts the resources as they are. */
export function stackOf(resources: FoundResource[], options: WriterOptions, note: ImportNote): JsonObject {
  const keys = new Namer();
  const values = new Namer();
  const sensitive: string[] = [];
  const instances = resources.map((found): Instance => {
    const declaration = declarationOf(found, (path) => {
      if (options.secrets === "ignore") {
        note(found.origin, `${formatPath(path)} is a secret, so it is left as the service has it (ignore_changes).`);
        return undefined;
      }
      const name = values.name([...found.keyWords, ...path]);
      sensitive.push(name);
      note(found.origin, `${formatPath(path)} is a secret. Give its present value as TRIMTAB_VAR_${name}.`);
      return name;
    });
    return { found, declaration };
  });

  const keysOfBlock = new Map<string | undefined, string[]>();
  const entries = gather(instances).map((group) => {
    const [{ found, declaration }] = group;
    const key = keys.name(group.length > 1 ? (found.block?.keyWords ?? []) : found.keyWords);
    addTo(keysOfBlock, found.block?.address, key);
    const blocks = new Set(group.flatMap((instance) => instance.found.dependsOn));
    if (found.block) blocks.delete(found.block.address);
    return { key, blocks, declaration: group.length > 1 ? asForEach(group) : declaration };
  });

  const shared = entries.length > MOST_SEPARATE_INSTANCES ? sharedArguments(instances, ["type", "parent_id"]) : {};
  const declared = entries.map(({ key, blocks, declaration }): [string, JsonObject] => {
    const own = Object.entries(declaration).filter(([name]) => !Object.hasOwn(shared, name));
    const depends_on = [...blocks].flatMap((block) => keysOfBlock.get(block) ?? []);
    return [key, { ...Object.fromEntries(own), ...filled({ depends_on }) }];
  });
  return {
    stack: options.stack ?? nameFor(resources),
    ...filled({ sensitive_values: sensitive }),
    defaults: { adopt: true, ...shared },
    resources: Object.fromEntries(declared),
  };
}

/** Under one fixed name, applying a second import would remove what the first had adopted. */
function nameFor(resources: FoundResource[]): string {
  const addresses = resources.map(({ type, parent_id, name, label }) => JSON.stringify([type, parent_id, name, label]));
  return `imported-${createHash("sha256").update(addresses.sort().join()).digest("hex").slice(0, 8)}`;
}

type Group = [Instance, ...Instance[]];

function addTo<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}

/** Instances of one block go together if they differ only in address and body. */
function gather(instances: Instance[]): Group[] {
  const alike = new Map<unknown, Instance[]>();
  for (const instance of instances) {
    const likeness = Object.entries(instance.declaration).map((entry) =>
      PER_INSTANCE.includes(entry[0]) ? entry[0] : entry,
    );
    const { block } = instance.found;
    addTo(alike, block ? JSON.stringify([block.address, likeness]) : instance, instance);
  }
  return [...alike.values()].flatMap((group) =>
    group.length > MOST_SEPARATE_INSTANCES ? [group as Group] : group.map((instance): Group => [instance]),
  );
}

function sharedArguments(instances: Instance[], names: string[]): JsonObject {
  const first = Object.entries(instances[0]?.declaration ?? {}).filter(([name]) => names.includes(name));
  return Object.fromEntries(
    first.filter(([name, value]) => instances.every(({ declaration }) => sameJson(declaration[name], value))),
  );
}

function asForEach(group: Group): JsonObject {
  const [{ declaration: first }] = group;
  const shared = sharedArguments(group, PER_INSTANCE);
  const varying = PER_INSTANCE.filter((name) => Object.hasOwn(first, name) && !Object.hasOwn(shared, name));
  const members = new Namer();
  const rows = group.map(({ found, declaration }): [string, JsonObject] => [
    members.name(found.block?.instanceWords ?? []),
    Object.fromEntries(varying.map((name) => [name, declaration[name] ?? null])),
  ]);
  return {
    ...first,
    ...Object.fromEntries(varying.map((name) => [name, `\${{ each.value.${name} }}`])),
    for_each: Object.fromEntries(rows),
  };
}
