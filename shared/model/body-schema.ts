// What a body may hold, for services that drop an unknown member without a word.
import { z } from "zod";
import type { PathPattern } from "../core/field-patterns.ts";
import type { JsonObject, Path } from "../core/json.ts";
import type { ReportProblem } from "../core/problems.ts";
import { nearest } from "../core/suggestions.ts";

/** A body as it is declared. What is not known until apply holds null. */
export interface DraftBody {
  /** Undefined while it is not known. */
  name: string | undefined;
  body: JsonObject;
  isKnown(path: Path): boolean;
  /** Whether anything at or inside this place is secret, and so must not be quoted. */
  holdsSecret(path: Path): boolean;
}

export interface BodySchema {
  /** The members of every API version. */
  members: z.ZodObject;
  /** Members that older API versions lack, each with the first version that has it. */
  added?: { place: PathPattern; since: string }[];
  /** Places that the service takes in seconds since 1970, and that may be declared in ISO 8601. */
  dates?: PathPattern[];
  /** Checks what depends on the name or on several members. */
  check?(draft: DraftBody, reportProblem: ReportProblem): void;
  /** For editors: what the body holds when the resource's arguments fit the JSON Schema `when`. */
  cases?: { name: string; when: JsonObject; members: z.ZodObject }[];
}

export const UNKNOWN_MEMBER = "is not a known member";

/** What Microsoft's SDKs, the portal and Terraform call some members, too differently for spelling to find them. */
const OTHER_NAMES: [RegExp, string][] = [
  [/^(expir|not_?after)/i, "exp"],
  [/^(not_?before|activat)/i, "nbf"],
  [/^password$/i, "pwd"],
  [/^curve/i, "crv"],
  [/^key_?type$/i, "kty"],
  [/^enabled$/i, "enabled"],
];

function nameMeant(name: string, known: string[]): string | undefined {
  const ownName = OTHER_NAMES.find(([other]) => other.test(name))?.[1];
  return known.find((one) => one.split(".").at(-1) === ownName) ?? nearest(name, known);
}

export const nearestNote = (name: string | undefined): string =>
  name === undefined ? "" : `; the nearest known name is "${name}"`;

type Shape = Record<string, z.ZodType>;

/**
 * A map with no other members. Those that only the service sets are let through, so that its answer can be pasted in.
 * A message leaves the unknown name to its path, which is cut short inside a secret.
 */
export function members(optional: Shape, more: { required?: Shape; setByService?: string[] } = {}): z.ZodObject {
  const { required = {}, setByService = [] } = more;
  const attributes = optional.attributes instanceof z.ZodObject ? Object.keys(optional.attributes.shape) : [];
  const known = [...Object.keys({ ...required, ...optional }), ...attributes.map((name) => `attributes.${name}`)];
  const shape = {
    ...required,
    ...Object.fromEntries(Object.entries(optional).map(([name, member]) => [name, member.nullish()])),
    ...Object.fromEntries(setByService.map((name) => [name, z.unknown().optional().describe("Set by the service")])),
  };
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? issue.keys.map((name) => `${UNKNOWN_MEMBER}${nearestNote(nameMeant(name, known))}`).join("\n")
        : undefined,
  });
}

export function oneOf(...names: [string, ...string[]]): z.ZodType {
  return z.enum(names, {
    error: ({ input }) =>
      typeof input === "string"
        ? `must be one of: ${names.join(", ")}${nearestNote(nearest(input, names))}`
        : undefined,
  });
}

/** A map of the author's own names to text. */
export const textMap = z.record(z.string(), z.string().nullable());

export const isoDate = z.union([z.iso.date(), z.iso.datetime({ offset: true, local: true })]);
