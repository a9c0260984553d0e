// What was made to be shown with one resource's secrets in mind, scrubbed of those of its whole stack.
import type { Json } from "../../core/json.ts";
import type { Address } from "../../model/driver.ts";
import type { FieldDiff } from "../../model/plan.ts";
import type { Failure } from "../../model/run.ts";
import type { Output } from "../../model/stack.ts";
import { unitePaths } from "../decide/applied.ts";
import { cleanField, echoPaths, isInAddress, mask, maskField, withFieldsMasked } from "./mask.ts";
import type { Scrubber } from "../../core/secrets/scrubber.ts";

/** What the caller wrote is tested only against what they gave, or a mask would tell them that a guess was right. */
export interface Scrubbers {
  /** For what a service wrote. */
  all: Scrubber;
  /** For what the caller wrote. */
  given: Scrubber;
}

/** The reason that goes on to say why, in the service's words. */
const QUOTES_SERVICE = /not usable: /;

function scrubFieldDiff(diff: FieldDiff, { all, given }: Scrubbers): FieldDiff {
  const scrubbed = { ...diff };
  scrubbed.path = diff.before === undefined ? cleanField(diff.path, given) : maskField(diff.path, all.holds);
  const hide = (side: "before" | "after", value: Json | undefined, scrubber: Scrubber): void => {
    const paths = value === undefined ? [] : echoPaths(value, scrubber);
    if (paths.length === 0) return;
    scrubbed[side] = mask(value ?? null, paths);
    scrubbed.sensitive = true;
  };
  hide("before", diff.before, all);
  hide("after", diff.after, given);
  return scrubbed;
}

export function scrubDiff<T extends { reason: string; diff: FieldDiff[] }>(shown: T, scrubbers: Scrubbers): T {
  const diff = shown.diff.map((field) => scrubFieldDiff(field, scrubbers));
  const fields = shown.diff.map(({ path }) => path);
  const reason = withFieldsMasked(shown.reason, fields, diff);
  return { ...shown, diff, reason: QUOTES_SERVICE.test(reason) ? scrubbers.all.clean(reason) : reason };
}

export function scrubFailure({ message, code, next }: Failure, { clean }: Scrubber): Failure {
  return { message: clean(message), code: code && clean(code), next: next && clean(next) };
}

/** Marks the places that hold a secret, so that what expressions make of them is secret too. */
export function scrubOutput(output: Output, address: Address, all: Scrubber): Output {
  const echoes = echoPaths(output.value, { holds: (text) => !isInAddress(text, address) && all.holds(text) });
  return echoes.length === 0 ? output : { ...output, secretPaths: unitePaths(output.secretPaths, echoes) };
}
