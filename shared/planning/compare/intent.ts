// Reading a resource back after a write: is it ours, and what did the service do to it?
import { sameJson, type JsonObject } from "../../core/json.ts";
import type { Observation, Present, ResourceType } from "../../model/driver.ts";
import type { Spec } from "../../model/stack.ts";
import type { Applied } from "../decide/applied.ts";
import { compare, type Finding } from "./compare.ts";
import { ANY_SECRET, Mark } from "./field-marks.ts";
import { isCompletion, isRedaction, isRespelling } from "./respelling.ts";
import { isEmpty, isMask } from "./values.ts";

interface Written {
  type: ResourceType;
  spec: Spec;
  /** What was sent. */
  body: JsonObject;
  live: Present;
  /** Where given, what the service is already known to do to unchanged fields is allowed for. */
  applied?: Applied | undefined;
}

/** After a lost reply or a crash: is `live` what our write of `body` over `before` would have left? */
export function matchesIntent(written: Written & { before: Observation }): boolean {
  const { before, live } = written;
  // Some versions move only with new content, so an equal one alone does not show that nothing was written.
  const sameVersion = before.state === "present" && before.version !== undefined && before.version === live.version;
  if (sameVersion && sameJson(before.body, live.body)) return false;
  const found = readableFindings(written);
  if (found.length === 0) return true;
  const anyCase: Spec = { ...written.spec, ignoreCasing: true };
  if (!readableFindings({ ...written, spec: anyCase }).every(isServiceHabit)) return false;

  // Differences that the service is known to make prove nothing, so something must also have moved towards what we sent.
  const start: Present = before.state === "present" ? before : { state: "present", body: {} };
  const earlier = new Map(
    readableFindings({ ...written, live: start }).map(({ difference }) => [difference.field, difference]),
  );
  const remaining = new Map(found.map(({ difference }) => [difference.field, difference.before]));
  return [...earlier].some(([field, { before: was }]) => {
    const now = remaining.get(field);
    return !remaining.has(field) || (!isEmpty(now) && !sameJson(now, was));
  });
}

/** Notes, free of values, on declared fields that the read-back lacks or holds differently. */
export function alterations(written: Omit<Written, "applied">): string[] {
  return readableFindings({ ...written, applied: undefined }).flatMap(({ difference: { field, before, after } }) => {
    if (isEmpty(after) || isMask(before)) return [];
    return [`The service ${isEmpty(before) ? "dropped" : "altered"} ${field}.`];
  });
}

function readableFindings({ type, spec, body, live, applied }: Written): Finding[] {
  const findings = compare({ type, spec: { ...spec, body }, applied, live });
  return findings.filter(({ place }) => !place.is(Mark.writeOnly | Mark.unreadable));
}

/** Whether services are known to do this to what they are sent: hide, drop, add, fill in or respell. */
function isServiceHabit({ difference: { path, before: live, after: sent }, place, inText }: Finding): boolean {
  if (isMask(live)) return true;
  if (sent === undefined || sent === null) return !inText;
  if (live === undefined || live === null) return !inText && typeof path.at(-1) === "string";
  if (isRedaction(sent, live)) return true;
  const hasMoreItems = Array.isArray(sent) && sent.length > 0 && isCompletion(sent, live);
  return !place.is(ANY_SECRET) && (hasMoreItems || isRespelling(sent, live));
}
