// Where the secrets are, and how values are shown without them.
import type { FieldDiff } from "../api/views.ts";
import { formatPath, isObject, member, sameJson, type Json, type JsonObject, type Path } from "../core/json.ts";
import type { Difference, ResourceType } from "../services/contract.ts";
import type { Spec } from "../stack/model.ts";
import { echoDetector, removeEchoes, SENSITIVE } from "./echoes.ts";
import { parseJsonText, withPlainNumbers, writeJsonText } from "./json-text.ts";
import { ANY_SECRET, Mark, PlaceMap, type Place } from "./places.ts";
import { childrenOf, isScalar } from "./values.ts";

export { SENSITIVE };

const UNKNOWN = "(known after apply)";
const LONGEST_SHOWN = 2000;
const ALL_SECRET = new PlaceMap().paths(Mark.secret, [[]]).root();

type Detector = (text: string) => boolean;

/** The secret places in a declared or live body. A string with a secret somewhere in its JSON is secret as a whole. */
export function secretPathsOf(type: ResourceType, spec: Spec, value: JsonObject): Path[] {
  return findSecrets(value, secretPlaces(type, [spec]).root());
}

/** The secret places in a service's own answer, whose shape may differ from that of the body, `live`. */
export function secretOutputPaths(type: ResourceType, spec: Spec, answer: JsonObject, live?: JsonObject): Path[] {
  const places = secretPlaces(type, [spec]);
  const holdsSecret = echoDetector(secretTexts(places.root(), [spec], live));
  return findSecrets(answer, places.patterns(Mark.secret, type.secretOutputs).root(), holdsSecret);
}

export function mask(value: Json, paths: Path[]): Json {
  const hide = (part: Json, place: Place): Json => {
    if (!place.touches(Mark.secret)) return part;
    if (place.is(Mark.secret) || typeof part === "string") return SENSITIVE;
    return mapChildren(part, (child, step) => hide(child, place.child(step)));
  };
  return paths.length === 0 ? value : hide(value, new PlaceMap().paths(Mark.secret, paths).root());
}

/** `specs` is the new declaration, then the last applied one. */
export function showDifferences(type: ResourceType, specs: Spec[], differences: Difference[]): FieldDiff[] {
  if (differences.length === 0) return [];
  const root = secretPlaces(type, specs).paths(Mark.unknown, specs[0]?.unknownPaths).root();
  const holdsAnySecret = echoDetector(secretTexts(root, specs));
  // What the caller wrote is never tested against an earlier secret: the masking would tell them when they had hit it.
  const own = specs.slice(0, 1);
  const holdsOwnSecret = specs.length > 1 ? echoDetector(secretTexts(root, own)) : holdsAnySecret;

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
    const [inField, authors] = after === undefined ? [holdsAnySecret, specs] : [holdsOwnSecret, own];
    const diff: FieldDiff = { path: inField(field) ? scrub(field, type, authors) : field };
    const show = (value: Json, at: Place, isDeclared: boolean): Json => {
      const holdsSecret = isDeclared ? holdsOwnSecret : holdsAnySecret;
      if (isDeclared && at.is(Mark.unknown)) return UNKNOWN;
      if (!at.is(ANY_SECRET) && !isScalar(value) && !hasSecretKey(value, holdsSecret)) {
        return mapChildren(value, (child, step) => show(child, at.child(step, child), isDeclared));
      }
      if (findSecrets(value, at, holdsSecret).length === 0) return value;
      diff.sensitive = true;
      const inner = at.is(ANY_SECRET) ? undefined : parseJsonText(value);
      const masked = inner && show(inner, at, isDeclared);
      const text = masked === undefined || sameJson(masked, inner) ? SENSITIVE : writeJsonText(masked);
      return holdsSecret(text) ? SENSITIVE : text;
    };
    if (before !== undefined) diff.before = shorten(show(before, mayBeSecret ? ALL_SECRET : place, false));
    if (after === undefined) return diff;
    if (place.touches(Mark.unknown)) diff.unknown = true;
    if (!diff.unknown || !(place.is(Mark.unknown) || isScalar(after))) diff.after = shorten(show(after, place, true));
    return diff;
  });
}

/** Removes the secrets of these declarations, and of the live body, from an error or a log line. */
export function scrub(text: string, type: ResourceType, specs: Spec[], live?: JsonObject): string {
  const root = secretPlaces(type, specs).patterns(Mark.secret, type.secretOutputs).root();
  const secrets = secretTexts(root, specs, live);
  // A service may quote one member of a secret that is itself JSON.
  const members = [...secrets].flatMap((secret) => textsIn(withPlainNumbers(parseJsonText(secret) ?? null)));
  return removeEchoes(text, [...secrets, ...members]);
}

function secretPlaces(type: ResourceType, specs: Spec[]): PlaceMap {
  const places = new PlaceMap();
  for (const spec of specs) places.patterns(Mark.secret, type.rules(spec.address, spec.body).secret).sensitive(spec);
  return places;
}

function findSecrets(value: Json, place: Place, holdsSecret?: Detector, path: Path = []): Path[] {
  if (place.is(ANY_SECRET)) return [path];
  if (!holdsSecret && !place.leadsTo(ANY_SECRET)) return [];
  if (!isScalar(value)) {
    if (holdsSecret && hasSecretKey(value, holdsSecret)) return [path];
    return childrenOf(value).flatMap(([step, child]) =>
      findSecrets(child, place.child(step, child), holdsSecret, [...path, step]),
    );
  }
  if (typeof value === "number") return holdsSecret?.(String(value)) ? [path] : [];
  if (typeof value !== "string") return [];
  if (place.leadsTo(Mark.sensitive) || holdsSecret?.(value)) return [path];
  const inner = place.leadsTo(Mark.secret) ? parseJsonText(value) : undefined;
  return inner && findSecrets(inner, place).length > 0 ? [path] : [];
}

function hasSecretKey(value: Json, holdsSecret: Detector): boolean {
  return isObject(value) && Object.keys(value).some(holdsSecret);
}

function secretTexts(root: Place, specs: Spec[], live?: JsonObject): Set<string> {
  const texts = new Set(specs.flatMap((spec) => spec.secretTexts ?? []));
  const collect = (value: Json | undefined, place: Place): void => {
    if (place.is(ANY_SECRET)) for (const text of textsIn(withPlainNumbers(value ?? null))) texts.add(text);
    else if (place.leadsTo(ANY_SECRET)) {
      for (const [step, child] of childrenOf(parseJsonText(value) ?? value)) collect(child, place.child(step, child));
    }
  };
  for (const spec of specs) collect(spec.body, root);
  collect(live, root);
  return texts;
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

function shorten(value: Json): Json {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  if (text.length <= LONGEST_SHOWN) return value;
  return `${text.slice(0, LONGEST_SHOWN)}… (${String(text.length - LONGEST_SHOWN)} more characters)`;
}
