import { messageOf } from "../../core/problems.ts";
import { ServiceError, type Observation, type ResourceType } from "../../model/driver.ts";
import type { Failure } from "../../model/run.ts";
import type { Spec } from "../../model/stack.ts";
import { scrub } from "../../planning/secrets/mask.ts";

const LONGEST_MESSAGE = 2000;

/** What the operator is told of a failed call, without the secrets of these specs or of `live`. */
export function describeFailure(error: unknown, type: ResourceType, specs: Spec[], live?: Observation): Failure {
  const clean = (text: string): string =>
    scrub(text, type, specs, live?.state === "present" ? live.body : undefined).slice(0, LONGEST_MESSAGE);
  if (!(error instanceof ServiceError)) {
    return { message: clean(`The driver of ${type.name} failed: ${messageOf(error)}`), code: "DriverError" };
  }
  const { code, next } = error.details;
  return { message: clean(error.message), code: code ? clean(code) : error.kind, next: next && clean(next) };
}
