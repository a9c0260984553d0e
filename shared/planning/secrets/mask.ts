// Where the secrets are, and how values are shown without them.
import {
  formatPath,
  isObject,
  member,
  sameJson,
  valueAt,
  type Json,
  type JsonObject,
  type Path,
} from "../../core/json.ts";
import type { Address, Difference, ResourceType } from "../../model/driver.ts";
import type { FieldDiff } from "../../model/plan.ts";
import type { Output, Spec } from "../../model/stack.ts";
import { parseJsonText, withPlainNumbers, writeJsonText } from "../compare/json-text.ts";
import { ANY_SECRET, Mark, FieldMarkIndex, type FieldMarks } from "../compare/field-marks.ts";
import { childrenOf, isMask, isScalar } from "../compare/values.ts";
import { credentialsIn, isCredential, isPlainSetting, secretByName } from "../../core/secrets/credentials.ts";
import { NO_SECRETS, Scrubber, SENSITIVE } from "../../core/secrets/scrubber.ts";
import { DISTINCTIVE_LENGTH } from "../../core/secrets/spellings.ts";

export { SENSITIVE };

const UNKNOWN = "(known after apply)";
const LONGEST_SHOWN = 2000;
/** Of a value that changes, the part that differs may be anywhere, so a reader needs all of both sides. */
const LONGEST_COMPARED = 200_000;
const ALL_SECRET = new FieldMarkIndex().paths(Mark.secret, [[]]).root();
const LABELS = new Set<string | number>(["type", "@odata.type", "kind", "contentType", "referenceName", "secretName"]);
const SETTINGS_MAPS = /^environment_?variables$|headers$/i;
const UNMARKED = new FieldMarkIndex().root();
/** One name in a field's path: quoted in brackets, or plain. An index is none. */
const FIELD_NAME = /"(?:[^"\\]|\\.)*"|(?<=^|\.)[^.[\]"]+/g;

type Detector = (text: string) => boolean;

/**
 * The secret places in a declared or live body, and those that hold a secret of `stack`. A string with a secret
 * somewhere in it is secret as a whole.
 */
export function secretPathsOf(type: ResourceType, spec: Spec, value: JsonObject, stack = NO_SECRETS): Path[] {
  return findSecrets(value, secretMarks(type, [spec], [value]).root(), stack.holds);
}

/** The places in any value that hold a secret which the scrubber knows, or one that its name or shape gives away. */
export function echoPaths(value: Json, { holds }: Pick<Scrubber, "holds">): Path[] {
  return findSecrets(value, UNMARKED, holds);
}

/** The secret places in a service's own answer, whose shape may differ from that of the body, `live`. */
export function secretOutputPaths(
  type: ResourceType,
  spec: Spec,
  answer: JsonObject,
  live?: JsonObject,
  stack = NO_SECRETS,
): Path[] {
  const places = secretMarks(type, [spec], [answer]);
  const own = scrubberOf(secretTexts(places.root(), [spec], [live]));
  const holdsSecret: Detector = (text) => own.holds(text) || (!isInAddress(text, spec.address) && stack.holds(text));
  return findSecrets(answer, places.patterns(Mark.secret, type.secretOutputs).root(), holdsSecret);
}

/** Addresses are shown anyway, and an output that became secret by chance could no longer go into one. */
export function isInAddress(text: string, { id, name }: Address): boolean {
  return text === name || id.includes(text);
}

/** Every secret text in a declaration, in a body that its resource has held, and in a service's answer about it. */
export function secretsOfResource(
  type: ResourceType | undefined,
  spec: Spec,
  { live, answer }: { live?: JsonObject; answer?: JsonObject } = {},
): string[] {
  const places = type ? secretMarks(type, [spec], [live]) : new FieldMarkIndex().sensitive(spec);
  const texts = secretTexts(places.root(), [spec], [live]);
  const inAnswer = answer
    ? secretTexts(places.patterns(Mark.secret, type?.secretOutputs ?? []).root(), [], [answer])
    : [];
  for (const text of inAnswer) texts.add(text);
  if (texts.size === 0) return [];
  const secrets = withParts(texts);
  const marked = new Set(spec.secretTexts);
  const settings = [spec.body, live].flatMap(plainSettingsIn).filter((text) => !marked.has(text));
  const harmless = new Set([...[spec.body, live].flatMap(labelsIn), ...settings]);
  return secrets.filter((secret) => !harmless.has(secret));
}

/** These stay masked where they are, but a model's name among them must not be masked all over the stack. */
function plainSettingsIn(value: Json | undefined): string[] {
  return childrenOf(value).flatMap(([step, child]) => {
    if (!SETTINGS_MAPS.test(String(step))) return plainSettingsIn(child);
    return childrenOf(child).flatMap(([name, text]) =>
      typeof text === "string" && isPlainSetting(String(name), text) ? [text] : [],
    );
  });
}

/** A secret map has such members too, as `type: SecureString`, and they stand in every other body. */
function labelsIn(value: Json | undefined): string[] {
  return childrenOf(value).flatMap(([step, child]) =>
    typeof child === "string" && LABELS.has(step) ? [child] : labelsIn(child),
  );
}

export function secretsOfOutput({ value, secretPaths = [] }: Output): string[] {
  return secretsOfValues(secretPaths.map((path) => valueAt(value, path)));
}

/** Every text in values that are secret as a whole. */
export function secretsOfValues(values: (Json | undefined)[]): string[] {
  return withParts(values.flatMap(textsIn));
}

export function mask(value: Json, paths: Path[]): Json {
  const hide = (part: Json, place: FieldMarks): Json => {
    if (!place.touches(Mark.secret)) return part;
    if (place.is(Mark.secret) || typeof part === "string") return SENSITIVE;
    return mapChildren(part, (child, step) => hide(child, place.child(step)));
  };
  return paths.length === 0 ? value : hide(value, new FieldMarkIndex().paths(Mark.secret, paths).root());
}

/** The path of a field that only the caller has written. */
export function cleanField(field: string, given: Scrubber): string {
  return given.holds(field) ? given.clean(field) : field;
}

/** The path of a field that a service has. A name is masked whole, so that guessing at part of it changes nothing. */
export function maskField(field: string, holdsSecret: Detector): string {
  const path = field.replace(FIELD_NAME, (name) => (holdsSecret(unquoted(name)) ? SENSITIVE : name));
  return holdsSecret(path) ? SENSITIVE : path;
}

/** A reason names fields too. It loses the names that `diff`, which shows those `fields`, has masked. */
export function withFieldsMasked(reason: string, fields: string[], diff: FieldDiff[]): string {
  const hidden = fields.flatMap((field, i) => {
    const path = diff[i]?.path ?? field;
    if (path === field) return [];
    const shown = new Set(path.match(FIELD_NAME));
    return (field.match(FIELD_NAME) ?? []).filter((name) => !shown.has(name)).map(unquoted);
  });
  return hidden.sort((a, b) => b.length - a.length).reduce((text, name) => text.replaceAll(name, SENSITIVE), reason);
}

function unquoted(name: string): string {
  return name.startsWith('"') ? name.slice(1, -1) : name;
}

/** `specs` is the new declaration, then the last applied one. `stack` knows the secrets of the other resources. */
export function showDifferences(
  type: ResourceType,
  specs: Spec[],
  differences: Difference[],
  stack = NO_SECRETS,
): FieldDiff[] {
  if (differences.length === 0) return [];
  const lives = differences.map(({ path, before = null }) =>
    sameJson(path, ["value"]) ? { value: before } : undefined,
  );
  const root = secretMarks(type, specs, lives).paths(Mark.unknown, specs[0]?.unknownPaths).root();
  const ofResource = scrubberOf(secretTexts(root, specs));
  const holdsAnySecret: Detector = (text) => ofResource.holds(text) || stack.holds(text);
  // What the caller wrote is never tested against a secret they did not give: the mask would tell them they had hit it.
  const own = specs.length > 1 ? scrubberOf(secretTexts(root, specs.slice(0, 1))) : ofResource;

  return differences.map(({ path, field, before, after }) => {
    let place = root;
    let declared: Json | undefined = specs[0]?.body;
    // Where items were paired by position, nothing says which named item the live value belongs to.
    let mayBeSecret = false;
    for (const [i, step] of path.entries()) {
      declared = member(declared, step);
      mayBeSecret ||= place.followsNames() && field.includes(formatPath([step]));
      place = place.child(step, i === path.length - 1 ? (after ?? before) : declared);
    }
    const diff: FieldDiff = { path: before === undefined ? cleanField(field, own) : maskField(field, holdsAnySecret) };
    const placeOf = (value: Json): FieldMarks => (isCredential(path.at(-1), value) ? ALL_SECRET : place);
    const show = (value: Json, at: FieldMarks, isDeclared: boolean): Json => {
      const holdsSecret = isDeclared ? own.holds : holdsAnySecret;
      if (isDeclared && at.is(Mark.unknown)) return UNKNOWN;
      if (!at.is(ANY_SECRET) && !isScalar(value) && !hasSecretKey(value, holdsSecret)) {
        return mapChildren(value, (child, step) => show(child, placeOfChild(at, step, child), isDeclared));
      }
      if (findSecrets(value, at, holdsSecret).length === 0) return value;
      diff.sensitive = true;
      const inner = at.is(ANY_SECRET) ? undefined : parseJsonText(value);
      const masked = inner && show(inner, at, isDeclared);
      const text = masked === undefined || sameJson(masked, inner) ? SENSITIVE : writeJsonText(masked);
      return holdsSecret(text) ? SENSITIVE : text;
    };
    const longest = before === undefined || after === undefined ? LONGEST_SHOWN : LONGEST_COMPARED;
    if (before !== undefined)
      diff.before = shorten(show(before, mayBeSecret ? ALL_SECRET : placeOf(before), false), longest);
    if (after === undefined) return diff;
    if (place.touches(Mark.unknown)) diff.unknown = true;
    if (!diff.unknown || !(place.is(Mark.unknown) || isScalar(after)))
      diff.after = shorten(show(after, placeOf(after), true), longest);
    return diff;
  });
}

/** Removes the secrets of these declarations, and of the live body, from an error or a log line. */
export function scrub(text: string, type: ResourceType, specs: Spec[], live?: JsonObject): string {
  const root = secretMarks(type, specs, [live]).patterns(Mark.secret, type.secretOutputs).root();
  const secrets = secretTexts(root, specs, [live]);
  // A service may quote one member of a secret that is itself JSON.
  return scrubberOf([...secrets, ...[...secrets].flatMap(membersOf)]).clean(text);
}

function scrubberOf(secrets: Iterable<string>): Scrubber {
  return new Scrubber("resource", () => secrets);
}

function secretMarks(type: ResourceType, specs: Spec[], lives: (JsonObject | undefined)[]): FieldMarkIndex {
  const places = new FieldMarkIndex();
  for (const spec of specs) places.patterns(Mark.secret, type.rules(spec.address, spec.body).secret).sensitive(spec);
  const name = specs[0]?.address.name;
  for (const { body } of specs) places.paths(Mark.secret, secretByName(name, body));
  for (const live of lives) places.paths(Mark.secret, secretByName(name, live));
  return places;
}

function placeOfChild(place: FieldMarks, step: string | number, child: Json): FieldMarks {
  return isCredential(step, child) ? ALL_SECRET : place.child(step, child);
}

function findSecrets(value: Json, place: FieldMarks, holdsSecret: Detector, path: Path = []): Path[] {
  if (place.is(ANY_SECRET)) return [path];
  if (!isScalar(value)) {
    if (hasSecretKey(value, holdsSecret)) return [path];
    return childrenOf(value).flatMap(([step, child]) =>
      findSecrets(child, placeOfChild(place, step, child), holdsSecret, [...path, step]),
    );
  }
  if (typeof value === "number") return holdsSecret(String(value)) ? [path] : [];
  if (typeof value !== "string") return [];
  if (place.leadsTo(Mark.sensitive) || holdsSecret(value)) return [path];
  const inner = place.leadsTo(Mark.secret) ? parseJsonText(value) : undefined;
  return inner && findSecrets(inner, place, holdsSecret).length > 0 ? [path] : [];
}

function hasSecretKey(value: Json, holdsSecret: Detector): boolean {
  return isObject(value) && Object.keys(value).some(holdsSecret);
}

function secretTexts(root: FieldMarks, specs: Spec[], bodies: (Json | undefined)[] = []): Set<string> {
  const texts = new Set<string>();
  for (const spec of specs) for (const text of spec.secretTexts ?? []) texts.add(text);
  const collect = (value: Json | undefined, place: FieldMarks): void => {
    if (place.is(ANY_SECRET)) {
      for (const text of textsIn(withPlainNumbers(value ?? null))) texts.add(text);
      return;
    }
    if (typeof value === "string") for (const credential of credentialsIn(value)) texts.add(credential);
    const inner = place.leadsTo(ANY_SECRET) ? parseJsonText(value) : undefined;
    for (const [step, child] of childrenOf(inner ?? value)) {
      // These have no text, and are most of what a service fills in.
      if (child !== null && typeof child !== "boolean") collect(child, placeOfChild(place, step, child));
    }
  };
  for (const { body } of specs) collect(body, root);
  for (const body of bodies) collect(body, root);
  return texts;
}

/** People copy the password out of a connection string, and a difference names one member of a JSON text. */
function withParts(secrets: Iterable<string>): string[] {
  const parts = [...secrets].flatMap((secret) => [
    secret,
    secret.trim(),
    ...credentialsIn(secret),
    ...membersOf(secret).filter(({ length }) => length >= DISTINCTIVE_LENGTH),
  ]);
  return [...new Set(parts)].filter((part) => part !== "" && !isMask(part));
}

function membersOf(secret: string): string[] {
  return textsIn(withPlainNumbers(parseJsonText(secret) ?? null));
}

function textsIn(value: Json | undefined): string[] {
  if (typeof value === "string" || typeof value === "number") return [String(value)];
  return childrenOf(value).flatMap(([, child]) => textsIn(child));
}

function mapChildren(value: Json, change: (child: Json, step: string | number) => Json): Json {
  if (Array.isArray(value)) return value.map(change);
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, change(child, key)]));
}

function shorten(value: Json, longest: number): Json {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  if (text.length <= longest) return value;
  return `${text.slice(0, longest)}… (${String(text.length - longest)} more characters)`;
}
