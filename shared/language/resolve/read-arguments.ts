// From an argument's template to its checked value.
import { startsWith, valueAt, type Json, type JsonObject, type Path } from "../../core/json.ts";
import type { ReportProblem } from "../../core/problems.ts";
import { Scrubber } from "../../core/secrets/scrubber.ts";
import { ARGUMENTS, LIFECYCLE, lifecycleOf, type Argument } from "../arguments.ts";
import type { EvaluationContext } from "../expressions/evaluate.ts";
import { attempt, render } from "../expressions/template.ts";
import { flatten, UNKNOWN, type FlatValue, type Value } from "../expressions/value.ts";
import { MASK_REFUSAL, maskedPaths } from "../masks.ts";
import { within } from "../report.ts";
import { validate } from "../validate.ts";

export interface ArgumentValue extends FlatValue {
  value: Value;
  /** Its unknown places wait for a sensitive value, and so will be secret. */
  awaited?: boolean;
}

export interface ArgumentContext extends EvaluationContext {
  /** Whether anything read so far waits for a resource. If not, an unknown stems from a mistake reported elsewhere. */
  waits?(): boolean;
  /** How many reads so far have met a sensitive value that a plan was made without. */
  awaitedReads?(): number;
}

const FAILED: ArgumentValue = { value: UNKNOWN, json: null, secretPaths: [], secretTexts: [], unknownPaths: [[]] };

export function isKnown(reading: ArgumentValue | undefined): boolean {
  return reading === undefined || reading.unknownPaths.length === 0;
}

/** Keeps a message, and the keys in its path, from giving away a secret that the value holds. */
export function withoutSecrets(reportProblem: ReportProblem, { secretPaths, secretTexts }: FlatValue): ReportProblem {
  return (path, message) => {
    const secret = secretPaths.find((secretPath) => startsWith(path, secretPath));
    reportProblem(secret ?? path, new Scrubber("resource", () => secretTexts).clean(message));
  };
}

const BODIES = new Set([ARGUMENTS.get("body"), ARGUMENTS.get("sensitive_body")]);
const NULL_SECRET = "comes from a secret that is null, which would clear it; to mean that, write null here";

/** A place that is not known yet holds null too. */
function nullSecrets({ json, secretPaths, unknownPaths }: FlatValue): Path[] {
  const isUnknown = (path: Path): boolean => unknownPaths.some((unknown) => startsWith(path, unknown));
  return secretPaths.filter((path) => valueAt(json, path) === null && !isUnknown(path));
}

/** Undefined for null, which is the same as leaving the argument out. One that is wrong reads as unknown. */
export function readArgument(
  argument: Argument,
  template: Json,
  reader: ArgumentContext,
  reportProblem: ReportProblem,
): ArgumentValue | undefined {
  const awaitedBefore = reader.awaitedReads?.();
  const value = render(template, reader, reportProblem);
  if (value === null) return undefined;
  const flat = attempt(() => flatten(value, reader.budget), reportProblem);
  if (flat === UNKNOWN) return FAILED;
  const { json, secretPaths, unknownPaths } = flat;
  const awaited = unknownPaths.length > 0 && reader.awaitedReads?.() !== awaitedBefore;
  if ((secretPaths.length > 0 || awaited) && !argument.secrets) {
    reportProblem([], "cannot hold a secret, or anything derived from one, since it is shown in plans and logs");
    return FAILED;
  }
  if (unknownPaths.length > 0 && argument.early) {
    if (reader.waits?.()) reportProblem([], "must be known before apply, so it cannot use resources or data");
    return FAILED;
  }
  const faults = maskedPaths(json).map((path): [Path, string] => [path, MASK_REFUSAL]);
  if (BODIES.has(argument)) faults.push(...nullSecrets(flat).map((path): [Path, string] => [path, NULL_SECRET]));
  validate(argument.schema, json, (path, message) => {
    if (!unknownPaths.some((unknown) => startsWith(path, unknown))) faults.push([path, message]);
  });
  for (const [path, message] of faults) withoutSecrets(reportProblem, flat)(path, message);
  return faults.length > 0 ? FAILED : { value, awaited, ...flat };
}

/** The arguments, and the members of `lifecycle` under their own names. */
export function readArguments(
  block: JsonObject,
  reader: ArgumentContext,
  reportProblem: ReportProblem,
): Map<string, ArgumentValue> {
  const readings = new Map<string, ArgumentValue>();
  function readAll(table: Map<string, Argument>, templates: JsonObject, prefix: Path): void {
    for (const name in templates) {
      const argument = table.get(name);
      if (argument === undefined) continue;
      const reading = readArgument(argument, templates[name] ?? null, reader, within(reportProblem, ...prefix, name));
      if (reading !== undefined) readings.set(name, reading);
    }
  }
  readAll(ARGUMENTS, block, []);
  readAll(LIFECYCLE, lifecycleOf(block), ["lifecycle"]);
  return readings;
}
