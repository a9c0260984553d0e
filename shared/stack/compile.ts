// From a stack document to a `Stack`. Every step carries on past a problem, so that all are reported together.
import { isObject, type Json, type JsonObject, type Path } from "../core/json.ts";
import { InputError } from "../core/problems.ts";
import type { Catalogue } from "../services/contract.ts";
import { ARGUMENTS, type Argument } from "./arguments.ts";
import { checkBlock, plainMap, tidyBlock } from "./block.ts";
import { describeCycle, findCycles, seeThroughLookups } from "./graph.ts";
import { declare, type Instance } from "./declare.ts";
import { readDefaults, withDefaults, type Layer } from "./defaults.ts";
import { checkDocument } from "./document.ts";
import { FILE_REFUSAL } from "./expressions/template.ts";
import type { Value } from "./expressions/value.ts";
import { ANY_LAYOUT, Inputs, keyIn, Trace, type Given, type Layout } from "./inputs.ts";
import { isEnabled, membersOf, TOO_MANY } from "./instances.ts";
import { Budget, LIMITS } from "./limits.ts";
import type { Declaration, Stack } from "./model.ts";
import { instanceKey, suggestion } from "./names.ts";
import { compileOutput } from "./outputs.ts";
import { readArgument } from "./reading.ts";
import { checkTemplate, exportedPaths, type Target, type Visible } from "./references.ts";
import { remember } from "./remember.ts";
import { reporting, within, type Complain } from "./report.ts";
import { unknownArgument } from "./validate.ts";
import { readStackName, readValues, refuseFiles } from "./values.ts";

const SECTIONS = "stack on_drift values sensitive_values required_values defaults locals data resources outputs".split(
  " ",
);

/** `Stack.context`. */
export interface Context extends Given {
  defaults: Layer[];
  /** The keys that have `for_each`. */
  groups: string[];
}

/** A resource or lookup as it was written. */
interface Entry extends Layer {
  key: string;
  lookup: boolean;
}

interface Expansion {
  instances: (Instance & { path: Path })[];
  targets: Map<string, Target>;
  vacant: Set<string>;
}

function open(written: Json): JsonObject {
  const { value, problems } = checkDocument(written);
  if (problems.length > 0) throw new InputError(problems);
  if (isObject(value)) return value;
  throw new InputError([
    { path: [], message: "a stack is a map, with its name under stack and its resources under resources" },
  ]);
}

function checkSections(document: JsonObject, complain: Complain): void {
  for (const name of Object.keys(document)) {
    if (name === "include") complain([name], FILE_REFUSAL.replace("$file", name));
    // Editors look for `$schema`, and `x-` members are a home for anchors.
    else if (!SECTIONS.includes(name) && name !== "$schema" && !name.startsWith("x-")) {
      complain([name], unknownArgument(name, SECTIONS));
    }
  }
}

function readEntries(document: JsonObject, complain: Complain): Entry[] {
  return (["data", "resources"] as const).flatMap((section) => {
    const blocks = Object.entries(plainMap(document[section], within(complain, section)));
    if (blocks.length > LIMITS.resources) throw new InputError([{ path: [section], message: TOO_MANY }]);
    return blocks.map(([name, written]): Entry => {
      const path = [section, name];
      const lookup = section === "data";
      if (!/^(?!data\.|resources\.)[^\p{Cc}[\]]{1,500}$/u.test(name) || name.includes("${{")) {
        complain(
          path,
          "a key has 1 to 500 characters, no brackets or ${{, and does not start with data. or resources.",
        );
      }
      const block = tidyBlock(written, lookup ? "lookup" : "resource", within(complain, ...path));
      return { key: keyIn(section, name), lookup, path, block };
    });
  });
}

function expand(
  entries: Entry[],
  defaults: Layer[],
  inputs: Inputs,
  catalogue: Catalogue,
  report: Complain,
): Expansion {
  const expansion: Expansion = { instances: [], targets: new Map(), vacant: new Set() };
  const { instances, targets, vacant } = expansion;
  for (const entry of entries) {
    const { lookup, path, block: own } = entry;
    const target: Target = {};
    const before = instances.length;
    targets.set(entry.key, target);

    const add = (key: string, group?: string, each?: Value): void => {
      const { block, place } = withDefaults(entry, lookup, defaults, inputs.reader(new Trace(), each), catalogue);
      const complain: Complain = (inner, message) => {
        const at = place(inner);
        report(at, message, group !== undefined || (at[0] === "defaults" && inner.length > 0) ? key : undefined);
      };
      if (isEnabled(own, inputs, each, complain)) instances.push({ key, group, lookup, block, each, complain, path });
      else vacant.add(key);
      if (instances.length + vacant.size > LIMITS.resources) throw new InputError([{ path, message: TOO_MANY }]);
    };

    if (own.for_each === undefined) add(entry.key);
    else {
      const members = membersOf(own.for_each, inputs, within(report, ...path, "for_each"));
      target.broken = members === undefined;
      target.members = new Set(members?.map(([key]) => key));
      for (const [key, value] of members ?? []) add(instanceKey(entry.key, key), entry.key, { key, value });
    }

    const sample = instances[before]?.block;
    if (sample === undefined) vacant.add(entry.key);
    else if (typeof sample.type === "string" && !sample.type.includes("${{")) {
      target.exports = exportedPaths(sample.response_export_values);
      target.versioned = catalogue.find(sample.type)?.versioned;
    }
  }
  return expansion;
}

function layoutOf({ instances, targets, vacant }: Expansion): Layout {
  const keys = new Set(instances.map(({ key }) => key));
  return {
    isGroup: (key) => targets.get(key)?.members !== undefined && !targets.get(key)?.broken,
    standing(key) {
      if (vacant.has(key) && !targets.get(key)?.broken) return "vacant";
      return keys.has(key) || targets.has(key) ? "present" : "missing";
    },
  };
}

function declareAll(
  expansion: Expansion,
  inputs: Inputs,
  layout: Layout,
  catalogue: Catalogue,
  report: Complain,
): Declaration[] {
  const { instances, targets } = expansion;
  const surroundings = { inputs, layout, catalogue, suggest: remember((key) => suggestion(key, targets.keys())) };
  const owners = new Map<string, string>();
  const declarations = instances.map((instance) => {
    const { declaration, address } = declare(instance, surroundings);
    if (address === undefined || instance.lookup) return declaration;
    const owner = owners.get(address.identity);
    if (owner === undefined) owners.set(address.identity, instance.key);
    else report(instance.path, `${instance.key} and ${owner} are the same resource, ${address.id}; declare it once`);
    return declaration;
  });
  const cycles = findCycles(declarations);
  const paths = new Map(
    cycles.length > 0
      ? instances.flatMap(({ key, group, path }) => [
          [key, path],
          [group, path],
        ])
      : [],
  );
  for (const cycle of cycles) report(paths.get(cycle[0]) ?? [], describeCycle(cycle));
  seeThroughLookups(declarations, inputs.budget);
  return declarations;
}

function compile(document: JsonObject, catalogue: Catalogue, complain: Complain): Stack {
  checkSections(document, complain);
  const given = readValues(document, complain);
  const name = readStackName(document, given, complain);
  given.demand();
  refuseFiles(given.values, ["values"], complain);
  const defaults = readDefaults(document, catalogue, complain);
  const entries = readEntries(document, complain);
  const outputs = plainMap(document.outputs, within(complain, "outputs"));

  // Instances come from values and locals alone. Once they are known, locals are worked out again with them in view.
  const budget = new Budget();
  const expansion = expand(entries, defaults, new Inputs(given, ANY_LAYOUT, budget, complain), catalogue, complain);
  const { targets, vacant } = expansion;
  const layout = layoutOf(expansion);
  const inputs = new Inputs(given, layout, budget, complain);

  const visible: Visible = { values: given.declared, locals: given.locals, targets };
  for (const [local, template] of Object.entries(given.locals)) {
    checkTemplate(template, visible, within(complain, "locals", local));
    inputs.local(local);
  }
  for (const { block, path } of defaults) checkBlock(block, { ...visible, each: true }, {}, within(complain, ...path));
  readArgument(
    ARGUMENTS.get("on_drift") as Argument,
    document.on_drift ?? null,
    inputs.reader(new Trace()),
    within(complain, "on_drift"),
  );
  for (const { key, block, path } of entries) {
    checkBlock(
      block,
      { ...visible, each: block.for_each !== undefined },
      targets.get(key) ?? {},
      within(complain, ...path),
    );
  }

  const declarations = declareAll(expansion, inputs, layout, catalogue, complain);
  const compiled = Object.entries(outputs).map(([output, template]) => {
    checkTemplate(template, visible, within(complain, "outputs", output));
    return [output, compileOutput(template, inputs, within(complain, "outputs", output))] as const;
  });

  const groups = [...targets].flatMap(([key, { members }]) => (members ? [key] : []));
  const context: Context = { values: given.values, sensitive: given.sensitive, locals: given.locals, defaults, groups };
  return {
    name,
    declarations,
    vacant: [...vacant],
    outputs: Object.fromEntries(compiled),
    context: context as unknown as JsonObject,
  };
}

/** Throws `InputError` with every problem that can be found without calling a service. */
export function compileStack(written: Json, catalogue: Catalogue): Stack {
  const document = open(written);
  return reporting((complain) => compile(document, catalogue, complain));
}

/** For destroy, which needs no value but those in the name. */
export function stackNameOf(written: Json): string {
  const document = open(written);
  return reporting((complain) => readStackName(document, readValues(document, complain), complain));
}
