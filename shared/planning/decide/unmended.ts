// Drift that no write mends, because the declaration does not say what should be there: a resource that is out of
// service, or a member that changes what it does and that someone else added.
import { findAll } from "../../core/field-patterns.ts";
import { formatPath, overlaps, valueAt, type Path } from "../../core/json.ts";
import type { Difference, Outage, ResourceType } from "../../model/driver.ts";
import type { Spec } from "../../model/stack.ts";
import { placesOf, type Comparison } from "../compare/compare.ts";
import { Mark } from "../compare/field-marks.ts";
import { isEmpty } from "../compare/values.ts";
import type { Applied } from "./applied.ts";

export interface Unmended {
  /** Clauses of a reason, free of values. */
  causes: string[];
  differences: Difference[];
}

/** `changing` are the differences that a write is about to settle. They get a cause, and no advice. */
export function unmendedIn(comparison: Comparison, changing: Difference[] = []): Unmended {
  const { type, spec, live } = comparison;
  const isChanging = (path: Path): boolean => changing.some((difference) => overlaps(difference.path, path));
  const causes: string[] = [];
  const differences: Difference[] = [];
  for (const outage of type.outages(live).filter((one) => isUnwanted(comparison, one))) {
    const { path, state, value } = outage;
    if (isChanging(path)) causes.push(`it is ${state}`);
    else if (!isDeclared(spec, path) || outage.kind === "expired") {
      causes.push(`it is ${state}, and stays so until someone changes ${formatPath(path)}`);
      differences.push({ path, field: formatPath(path), before: value });
    }
  }
  for (const { path, value } of type.watched.flatMap((pattern) => findAll(live.body, pattern))) {
    if (isEmpty(value) || valueAt(spec.body, path) !== undefined || isChanging(path) || isIgnored(comparison, path))
      continue;
    causes.push(`someone added ${formatPath(path)}, which is kept until it is declared or ignored`);
    differences.push({ path, field: formatPath(path), before: value });
  }
  return { causes, differences };
}

/** The outages of which the declaration says nothing. */
export function undeclaredOutages(comparison: Comparison): Outage[] {
  const { type, spec, live } = comparison;
  return type.outages(live).filter(({ path }) => !isDeclared(spec, path) && !isIgnored(comparison, path));
}

/** Whether a resource that is made stopped has been seen running, since it was last declared stopped. */
export function hasRun(comparison: Comparison): boolean {
  const { type, spec, applied, live } = comparison;
  if (!type.startsStopped) return false;
  const stop = type.outages(live).find(({ kind }) => kind === "stopped");
  return stop === undefined || (!isDeclared(spec, stop.path) && hadRun(type, applied));
}

function hadRun(type: ResourceType, applied: Applied | undefined): boolean {
  if (applied?.baseline === undefined || applied.hasRun) return applied?.hasRun === true;
  return type.outages({ state: "present", body: applied.baseline }).every(({ kind }) => kind !== "stopped");
}

function isUnwanted(comparison: Comparison, { kind, path }: Outage): boolean {
  // Leaving a date to others does not make its passing harmless.
  if (kind === "expired") return true;
  if (isIgnored(comparison, path)) return false;
  return kind !== "stopped" || isDeclared(comparison.spec, path) || hadRun(comparison.type, comparison.applied);
}

function isDeclared({ body }: Spec, path: Path): boolean {
  return valueAt(body, path) != null;
}

function isIgnored(comparison: Comparison, path: Path): boolean {
  if (!comparison.spec.ignoreChanges?.length) return false;
  return path.reduce((place, step) => place.child(step), placesOf(comparison).root()).is(Mark.ignored);
}
