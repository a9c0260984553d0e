// What a file says about deleting things, read also where it no longer declares them.
import type { JsonObject } from "../../core/json.ts";
import type { ReportProblem } from "../../core/problems.ts";
import type { Catalogue } from "../../model/driver.ts";
import type { Protection, Protections } from "../../model/stack.ts";
import { lifecycleOf } from "../arguments.ts";
import { UNKNOWN, type Value } from "../expressions/value.ts";
import { findAddress } from "../resolve/address.ts";
import { ReadLog, type InputResolver } from "../resolve/inputs.ts";
import { isKnown, readArguments, type ArgumentValue } from "../resolve/read-arguments.ts";
import { withDefaults, type DefaultsLayer } from "./defaults.ts";
import type { Expansion, WrittenBlock } from "./expansion.ts";

export const UNREADABLE =
  "its on_delete or prevent_destroy cannot be worked out, so it may be protected; mend them, or give the values that they use";

export interface ProtectedStack {
  entries: WrittenBlock[];
  defaults: DefaultsLayer[];
  expansion: Expansion;
  inputs: InputResolver;
  catalogue: Catalogue;
}

const quietly: ReportProblem = () => undefined;

function read(inputs: InputResolver, block: JsonObject, each: Value | undefined): Map<string, ArgumentValue> {
  return readArguments(block, inputs.reader(new ReadLog(), each), quietly);
}

/** Undefined where it cannot be worked out. */
export function protectionIn(
  inputs: InputResolver,
  block: JsonObject,
  each: Value | undefined,
): Protection | undefined {
  const lifecycle = { prevent_destroy: lifecycleOf(block).prevent_destroy ?? null };
  const readings = read(inputs, { on_delete: block.on_delete ?? null, lifecycle }, each);
  if (![...readings.values()].every(isKnown)) return undefined;
  const onDelete = readings.get("on_delete")?.json;
  return {
    ...(readings.get("prevent_destroy")?.json === true && { preventDestroy: true }),
    ...((onDelete === "release" || onDelete === "purge") && { onDelete }),
  };
}

function identityOf({ inputs, catalogue }: ProtectedStack, block: JsonObject, each?: Value): string | undefined {
  const addressing = Object.entries(block).filter(([name]) => /^(type|parent_id|name|label)$|_parameters$/.test(name));
  const readings = read(inputs, Object.fromEntries(addressing), each);
  if (!readings.has("type") || !readings.has("parent_id")) return undefined;
  return findAddress(readings, catalogue, false, quietly)?.identity;
}

/** The name under which `Protections` has what the defaults say for a type. No key or identity starts with a space. */
export function defaultsName(type: string): string {
  return ` defaults of ${type}`;
}

function protects(protection: Protection | undefined): protection is Protection {
  return protection?.preventDestroy === true || protection?.onDelete === "release";
}

function protectionsByDefault({ defaults, inputs, catalogue }: ProtectedStack): Protections {
  if (defaults.every(({ block }) => block.on_delete === undefined && block.lifecycle === undefined)) return [];
  return catalogue.names().flatMap((type): Protections => {
    const { block } = withDefaults(
      { path: [], block: { type } },
      false,
      defaults,
      inputs.reader(new ReadLog()),
      catalogue,
    );
    const protection = protectionIn(inputs, block, undefined);
    return protects(protection) ? [[defaultsName(type), protection]] : [];
  });
}

/** The protections of `instances`, and of each `for_each` block, which also cover the instances that it no longer has. */
export function readProtections(
  stack: ProtectedStack,
  instances: Expansion["instances"],
  reportProblem: ReportProblem,
): Protections {
  const { entries, defaults, expansion, inputs, catalogue } = stack;
  const protections = protectionsByDefault(stack);
  for (const entry of entries) {
    if (entry.lookup || entry.block.for_each === undefined) continue;
    const { block } = withDefaults(entry, false, defaults, inputs.reader(new ReadLog(), UNKNOWN), catalogue);
    const protection = protectionIn(inputs, block, UNKNOWN);
    if (protection !== undefined) protections.push([entry.key, protection]);
    else if (expansion.targets.get(entry.key)?.broken) reportProblem(entry.path, UNREADABLE);
  }
  for (const { key, lookup, block, each, path } of instances) {
    if (lookup) continue;
    const protection = protectionIn(inputs, block, each);
    if (protection === undefined) {
      reportProblem(path, UNREADABLE);
      continue;
    }
    protections.push([key, protection]);
    // The key may have been renamed in the same edit.
    const identity = protects(protection) ? identityOf(stack, block, each) : undefined;
    if (identity !== undefined) protections.push([identity, protection]);
  }
  return protections;
}
