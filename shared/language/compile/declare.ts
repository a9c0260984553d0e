// One instance of a resource or lookup, from its merged arguments to its `Declaration`.
import type { JsonObject } from "../../core/json.ts";
import type { Address, Catalogue } from "../../model/driver.ts";
import { lifecycleOf, SHAPING } from "../arguments.ts";
import { evaluateConditions, PHASES } from "../resolve/conditions.ts";
import { attempt } from "../expressions/template.ts";
import { UNKNOWN, type Value } from "../expressions/value.ts";
import { Trace, type Inputs, type Layout } from "../resolve/inputs.ts";
import type { Declaration } from "../../model/stack.ts";
import { instanceKey, splitKey } from "../names.ts";
import { parsePath } from "../parse/paths.ts";
import { readArgument } from "../resolve/reading.ts";
import { within, type Complain } from "../report.ts";
import type { Source } from "../resolve/source.ts";
import { buildSpec, isComplete } from "../resolve/spec.ts";

export interface Instance {
  key: string;
  group?: string;
  lookup: boolean;
  block: JsonObject;
  each?: Value;
  complain: Complain;
}

export interface Surroundings {
  inputs: Inputs;
  layout: Layout;
  catalogue: Catalogue;
  /** The end of the message for a key that is missing. */
  suggest(key: string): string;
}

/** `depends_on` takes a key as plans show it, or as an expression would spell it. */
function keyMeant(written: string, layout: Layout): string {
  const key = written.replace(/^resources\./, "");
  if (layout.standing(written) !== "missing" && key === written) return key;
  if (layout.standing(key) !== "missing" || splitKey(key)) return key;
  const [prefix, path] = key.startsWith("data.") ? ["data.", parsePath(key.slice(5))] : ["", parsePath(key)];
  const [name, instance, ...rest] = path?.map(String) ?? [];
  if (name === undefined || rest.length > 0) return key;
  return instance === undefined ? prefix + name : instanceKey(prefix + name, instance);
}

function explicitNeeds({ block, each, complain }: Instance, surroundings: Surroundings): string[] {
  if (block.depends_on === undefined) return [];
  const { inputs, layout } = surroundings;
  const here = within(complain, "depends_on");
  const reading = readArgument(SHAPING.depends_on, block.depends_on, inputs.reader(new Trace(), each), here);
  return ((reading?.json ?? []) as string[]).flatMap((written, index) => {
    const key = keyMeant(written, layout);
    const standing = layout.standing(key);
    if (standing === "missing") here([index], `${key} is not declared${surroundings.suggest(key)}`);
    return standing === "present" ? [key] : [];
  });
}

/** `address` is given wherever it is known already, even if the rest of the spec is not. */
export function declare(
  instance: Instance,
  surroundings: Surroundings,
): { declaration: Declaration; address?: Address } {
  const { key, group, lookup, block, each, complain } = instance;
  const { inputs, catalogue } = surroundings;
  const declaration: Declaration = { key };
  if (group !== undefined) declaration.group = group;
  if (lookup) declaration.lookup = true;

  const trace = new Trace();
  const resolution = buildSpec(block, lookup, inputs.reader(trace, each), catalogue, complain);
  const spec = resolution?.kind === "resolved" ? resolution.spec : undefined;
  const source: Partial<Source> = {};
  if (spec !== undefined && isComplete(spec)) declaration.spec = spec;
  else {
    const { for_each, enabled, depends_on, ...rest } = block;
    source.arguments = rest;
  }

  // With its spec in hand, a declaration carries only what its conditions read.
  const carried = declaration.spec ? new Trace() : trace;
  for (const phase of PHASES) {
    const conditions = lifecycleOf(block)[phase];
    if (!conditions?.length) continue;
    evaluateConditions(conditions, phase, inputs.reader(carried, each), complain);
    source[phase] = conditions;
  }
  if (Object.keys(source).length > 0) {
    const closure = attempt(() => inputs.close(carried), complain);
    if (closure !== UNKNOWN) declaration.source = { ...closure, ...source } as unknown as JsonObject;
  }

  const needs = [...trace.needs, ...carried.needs, ...explicitNeeds(instance, surroundings)];
  if (needs.length > 0) declaration.dependsOn = [...new Set(needs)].sort();
  return { declaration, address: spec?.address };
}
