// Checks a body against its type's schema, as far as it is known.
import { findAll, replaced } from "../../core/field-patterns.ts";
import { overlaps, startsWith, type JsonObject, type Path } from "../../core/json.ts";
import type { ReportProblem } from "../../core/problems.ts";
import { SECOND } from "../../core/time.ts";
import { isoDate, UNKNOWN_MEMBER, type BodySchema, type DraftBody } from "../../model/body-schema.ts";
import { validate } from "../validate.ts";

interface DeclaredBody {
  /** `<type>@<api-version>` */
  type: string;
  name: string | undefined;
  body: JsonObject;
  unknownPaths?: Path[];
  secretPaths?: Path[];
}

/** A time without a zone is in UTC, so that it means the same on every machine. */
function epochSeconds(date: string): number {
  const lacksZone = /T[\d:.]+$/.test(date);
  return Math.floor(Date.parse(lacksZone ? `${date}Z` : date) / SECOND);
}

export function withEpochSeconds({ dates = [] }: BodySchema, body: JsonObject): JsonObject {
  return dates
    .flatMap((place) => findAll(body, place))
    .reduce((converted, { path, value }) => {
      const { data: date } = isoDate.safeParse(value);
      return date === undefined ? converted : replaced(converted, path, epochSeconds(date));
    }, body);
}

/** Azure's numbered versions came after those dated 2016, and before every other dated one. */
function sortable(apiVersion: string): string {
  return /^\d+\./.test(apiVersion) ? `2017-${apiVersion}` : apiVersion;
}

export function checkBody(schema: BodySchema, declared: DeclaredBody, reportProblem: ReportProblem): void {
  const { type, name, body, unknownPaths = [], secretPaths = [] } = declared;
  const [, apiVersion = ""] = type.split("@");
  const draft: DraftBody = {
    name,
    body,
    isKnown: (path) => !unknownPaths.some((unknown) => startsWith(path, unknown)),
    holdsSecret: (path) => secretPaths.some((secret) => overlaps(path, secret)),
  };
  // A member's name is known even where its value is not.
  const unlessUnknown: ReportProblem = (path, message) => {
    if (draft.isKnown(path) || message.startsWith(UNKNOWN_MEMBER)) reportProblem(path, message);
  };
  validate(schema.members, body, unlessUnknown);
  schema.check?.(draft, unlessUnknown);
  for (const { place, since } of schema.added ?? []) {
    if (sortable(apiVersion) >= sortable(since)) continue;
    for (const { path, value } of findAll(body, place)) {
      if (value !== null || !draft.isKnown(path)) reportProblem(path, `needs API version ${since} or later in type`);
    }
  }
}

/** Whether a body that a service holds, or that was applied unchecked, can be declared with the check on. */
export function fitsSchema(schema: BodySchema | undefined, declared: DeclaredBody): boolean {
  let fits = true;
  if (schema) checkBody(schema, declared, () => (fits = false));
  return fits;
}
