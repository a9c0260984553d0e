// The ways in which a service may give a value back without having changed its meaning.
import { isObject, member, parseJson, type Json } from "../../core/json.ts";
import { credentialsIn } from "../../core/secrets/credentials.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../core/time.ts";
import { isEmpty, isMask, isScalar } from "./values.ts";

const INSTANT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:[\d:.]+)(Z|[+-]\d\d:\d\d)?)?$/;
const DURATION = /^P(?=.)(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)W)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?)?$/;
const DECIMAL = /^-?[\d.]{1,15}$/;
const MASK_INSIDE = /\*{3,}|<redacted>/i;

/** Letter case, spacing, a closing slash, the form of a number, time or duration, or a wrapping list or map. */
export function isRespelling(sent: Json, held: Json | undefined): boolean {
  if (held === undefined || held === null) return isEmpty(sent);
  if (isScalar(sent) && isScalar(held)) return plainSpelling(sent) === plainSpelling(held);
  if (Array.isArray(sent) && Array.isArray(held)) return sent.length === held.length && holdsAll(held, sent);
  if (isObject(sent) && isObject(held)) {
    return Object.entries(sent).every(([key, value]) => isRespelling(value, member(held, key)));
  }
  const inHeld = contentOf(held);
  if (inHeld !== undefined && isRespelling(sent, inHeld)) return true;
  const inSent = contentOf(sent);
  if (inSent !== undefined) return isRespelling(inSent, held);
  const parsed = typeof sent === "string" ? parseJson(sent) : undefined;
  return parsed !== undefined && !isScalar(parsed) && isRespelling(parsed, held);
}

/** Whether `held` is `sent` with its secret parts masked or taken out. */
export function isRedaction(sent: Json, held: Json | undefined): boolean {
  if (isMask(held)) return true;
  if (isObject(sent) && isObject(held)) {
    return Object.entries(sent).every(([key, value]) => {
      const part = member(held, key);
      return isRedaction(value, part) || plainSpelling(value) === plainSpelling(part ?? null);
    });
  }
  if (typeof sent !== "string" || typeof held !== "string") return false;
  if (MASK_INSIDE.test(held)) return held.split(MASK_INSIDE).every((part) => sent.includes(part));
  // A connection string may come back without its password, and with its other settings in any order.
  const settings = sent.split(";").filter((setting) => setting.trim() !== "");
  const open = settings.filter((setting) => credentialsIn(setting).length === 0);
  const hasLostCredentials = open.length < settings.length && credentialsIn(held).length === 0;
  const valuesOf = (parts: string[]): string[] => parts.map((part) => part.slice(part.indexOf("=") + 1));
  return hasLostCredentials && holdsAll(valuesOf(held.split(";")), valuesOf(open));
}

/** Whether `held` has all of `sent` and more, as when a service completes an address or adds an item of its own. */
export function isCompletion(sent: Json, held: Json | undefined): boolean {
  if (Array.isArray(sent)) return Array.isArray(held) && holdsAll(held, sent);
  if (typeof sent !== "string" || typeof held !== "string") return false;
  const wordsOf = (text: string): string => ` ${(text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join(" ")} `;
  return held.length > sent.length && wordsOf(held).includes(wordsOf(sent));
}

export function holdsAll(list: Json[], items: Json[]): boolean {
  const held = new Set(list.map(plainSpelling));
  return items.every((item) => held.has(plainSpelling(item)));
}

/** The one thing that a list or map holds. */
function contentOf(value: Json): Json | undefined {
  const parts = typeof value === "object" ? Object.values(value ?? {}).filter((part) => !isEmpty(part)) : [];
  return parts.length === 1 ? parts[0] : undefined;
}

function plainSpelling(value: Json): string {
  if (typeof value !== "string") return JSON.stringify(value);
  const text = value.trim();
  if (DECIMAL.test(text) && !Number.isNaN(Number(text))) return String(Number(text));
  return instantIn(text) ?? durationIn(text) ?? text.toLowerCase().replace(/\s+|\/$/g, "");
}

function instantIn(text: string): string | undefined {
  const [, date, time = "00:00", zone = "Z"] = INSTANT.exec(text) ?? [];
  const instant = date === undefined ? NaN : Date.parse(`${date}T${time}${zone}`);
  return Number.isNaN(instant) ? undefined : `@${String(instant)}`;
}

/** Months have no fixed length, so they are counted apart. */
function durationIn(text: string): string | undefined {
  const [matched, years = 0, months = 0, weeks = 0, days = 0, hours = 0, minutes = 0, seconds = 0] =
    DURATION.exec(text) ?? [];
  if (matched === undefined) return undefined;
  const clock = Number(hours) * HOUR + Number(minutes) * MINUTE + Number(seconds) * SECOND;
  const length = (Number(weeks) * 7 + Number(days)) * DAY + clock;
  return `${String(Number(years) * 12 + Number(months))} months ${String(length)}`;
}
