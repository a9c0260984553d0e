// A key's rotation policy, and the dates that it gives to new versions.
import { isObject, member, sameJson, valueAt, type Json, type JsonObject } from "../../core/json.ts";
import { DAY, MINUTE, SECOND } from "../../core/time.ts";
import type { Call, Present } from "../../model/driver.ts";
import { findAll, textOf } from "../../core/field-patterns.ts";
import { ignoreRefusal } from "../rest/listing.ts";
import { ABSENT } from "../rest/rest-driver.ts";
import type { Toolkit, TypeLogic } from "../toolkit.ts";
import type { Send } from "../http/transport.ts";

const DEFAULT_ACTION = { trigger: { timeBeforeExpiry: "P30D" }, action: { type: "Notify" } };

/** The vault adds its default action to a policy that has no Notify, so that action is left out on both sides. */
function withoutDefaultAction(policy: JsonObject): JsonObject {
  if (!Array.isArray(policy.lifetimeActions)) return policy;
  const respell = (entry: Json): Json => {
    const type = textOf(entry, ["action", "type"]);
    const trigger = member(entry, "trigger");
    if (!isObject(entry) || type === undefined || !isObject(trigger)) return entry;
    return {
      ...entry,
      trigger: Object.fromEntries(Object.entries(trigger).filter(([, value]) => value !== null)),
      action: { type: type.charAt(0).toUpperCase() + type.slice(1).toLowerCase() },
    };
  };
  return {
    ...policy,
    lifetimeActions: policy.lifetimeActions.map(respell).filter((one) => !sameJson(one, DEFAULT_ACTION)),
  };
}

export function rotationPolicies({ rest }: Toolkit): TypeLogic {
  return {
    prepare: (_, body) => withoutDefaultAction(body),
    toBody: withoutDefaultAction,
    async read(call) {
      const live = await rest.read(call);
      if (live.state !== "present") return live;
      // Every key answers with a policy, so one that nobody has set counts as absent.
      const set = [
        ["attributes", "created"],
        ["attributes", "expiryTime"],
        ["lifetimeActions", 0],
      ];
      return set.some((path) => valueAt(live.body, path)) ? live : ABSENT;
    },
  };
}

/** No source says whether the vault counts by the calendar or in months of 30 days, so there are two answers. */
function endsOf(start: number, duration: string): number[] {
  const [matched, years = 0, months = 0, days = 0] = /^P(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)D)?$/.exec(duration) ?? [];
  if (!matched) return [];
  const date = new Date(start);
  const byCalendar = date.setUTCMonth(date.getUTCMonth() + Number(years) * 12 + Number(months));
  const byDays = start + (Number(years) * 365 + Number(months) * 30) * DAY;
  return [byCalendar, byDays].map((end) => end + Number(days) * DAY);
}

/** Whether the current version expires as a rotation would have it: after the policy's `expiryTime`, or else never. */
export async function isDatedByRotation(send: Send, call: Call, key: Present): Promise<boolean> {
  const answer = await send(call, { step: "read", path: "/keys/{name}/rotationpolicy" }).catch(ignoreRefusal);
  const policy = isObject(answer?.body) ? answer.body : {};
  const lifetime = textOf(policy, ["attributes", "expiryTime"]);
  const expiry = valueAt(key.body, ["attributes", "exp"]);
  if (typeof expiry !== "number") {
    const actions = findAll(withoutDefaultAction(policy), ["lifetimeActions", "*", "action", "type"]);
    return lifetime === undefined && actions.some(({ value }) => value === "Rotate");
  }
  const created = Number(valueAt(key.body, ["attributes", "created"]));
  return endsOf(created * SECOND, lifetime ?? "").some((end) => Math.abs(end - expiry * SECOND) < MINUTE);
}
