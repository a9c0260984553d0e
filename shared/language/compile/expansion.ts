// From the blocks that were written to their instances, by `for_each` and `enabled`.
import type { JsonObject, Path } from "../../core/json.ts";
import { InputError, type ReportProblem } from "../../core/problems.ts";
import type { Catalogue } from "../../model/driver.ts";
import type { Value } from "../expressions/value.ts";
import { LIMITS } from "../limits.ts";
import { instanceKey } from "../names.ts";
import { within } from "../report.ts";
import { keyIn, ReadLog, type DeclaredKeys, type InputResolver } from "../resolve/inputs.ts";
import { plainMap, tidyBlock } from "./block.ts";
import type { BlockInstance } from "./declare.ts";
import { withDefaults, type DefaultsLayer } from "./defaults.ts";
import { isEnabled, membersOf, TOO_MANY } from "./instances.ts";
import { exportedPaths, type ReferenceTarget } from "./references.ts";

/** A resource or lookup as it was written. */
export interface WrittenBlock extends DefaultsLayer {
  key: string;
  lookup: boolean;
}

export interface Expansion {
  instances: (BlockInstance & { path: Path })[];
  disabled: (BlockInstance & { path: Path })[];
  targets: Map<string, ReferenceTarget>;
  vacant: Set<string>;
}

export function readEntries(document: JsonObject, reportProblem: ReportProblem): WrittenBlock[] {
  return (["data", "resources"] as const).flatMap((section) => {
    const blocks = Object.entries(plainMap(document[section], within(reportProblem, section)));
    if (blocks.length > LIMITS.resources) throw new InputError([{ path: [section], message: TOO_MANY }]);
    return blocks.map(([name, written]): WrittenBlock => {
      const path = [section, name];
      const lookup = section === "data";
      if (!/^(?!data\.|resources\.)[^\p{Cc}[\]]{1,500}$/u.test(name) || name.includes("${{")) {
        reportProblem(
          path,
          "a key has 1 to 500 characters, no brackets or ${{, and does not start with data. or resources.",
        );
      }
      const block = tidyBlock(written, lookup ? "lookup" : "resource", within(reportProblem, ...path));
      return { key: keyIn(section, name), lookup, path, block };
    });
  });
}

export function expand(
  entries: WrittenBlock[],
  defaults: DefaultsLayer[],
  inputs: InputResolver,
  catalogue: Catalogue,
  report: ReportProblem,
): Expansion {
  const expansion: Expansion = { instances: [], disabled: [], targets: new Map(), vacant: new Set() };
  const { instances, disabled, targets, vacant } = expansion;
  for (const entry of entries) {
    const { lookup, path, block: own } = entry;
    const target: ReferenceTarget = {};
    const before = instances.length;
    targets.set(entry.key, target);

    const add = (key: string, group?: string, each?: Value): void => {
      const { block, place } = withDefaults(entry, lookup, defaults, inputs.reader(new ReadLog(), each), catalogue);
      const reportProblem: ReportProblem = (inner, message) => {
        const at = place(inner);
        report(at, message, group !== undefined || (at[0] === "defaults" && inner.length > 0) ? key : undefined);
      };
      const instance: BlockInstance & { path: Path } = { key, group, lookup, block, each, reportProblem, path };
      if (isEnabled(own, inputs, each, reportProblem)) instances.push(instance);
      else {
        disabled.push(instance);
        vacant.add(key);
      }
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

export function layoutOf({ instances, targets, vacant }: Expansion): DeclaredKeys {
  const keys = new Set(instances.map(({ key }) => key));
  return {
    isGroup: (key) => targets.get(key)?.members !== undefined && !targets.get(key)?.broken,
    standing(key) {
      if (vacant.has(key) && !targets.get(key)?.broken) return "vacant";
      return keys.has(key) || targets.has(key) ? "present" : "missing";
    },
  };
}
