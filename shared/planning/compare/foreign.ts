// Which undeclared members are someone else's. Once the baseline has them, it cannot tell them from the service's own.
import { isObject, member, sameJson, valueAt, type Json, type Path } from "../../core/json.ts";
import { unitePaths } from "../decide/applied.ts";
import { placesOf, type Comparison } from "./compare.ts";
import { ANY_SECRET, Mark, type FieldMarks } from "./field-marks.ts";
import { isEmpty } from "./values.ts";

/** Members of declared maps that have been set since the baseline was read, and those noted earlier that remain. */
export function foreignMembersIn(comparison: Comparison): Path[] | undefined {
  const { spec, applied, live } = comparison;
  if (applied?.baseline === undefined) return undefined;
  const { baseline, foreign } = applied;
  if (foreign === undefined && sameJson(live.body, baseline)) return undefined;

  const isUndeclared = (path: Path): boolean =>
    valueAt(spec.body, path) === undefined && !isEmpty(valueAt(live.body, path));
  const setIn = (previous: Json | undefined, path: Path, place: FieldMarks): Path[] => {
    const held = valueAt(live.body, path);
    if (place.is(Mark.readOnly | Mark.closed | ANY_SECRET) || !isObject(previous) || !isObject(held)) return [];
    return Object.entries(held).flatMap(([key, value]) => {
      const inner = [...path, key];
      if (member(previous, key) !== undefined) return setIn(member(previous, key), inner, place.child(key));
      // The body itself is never removed, so its own members need no note.
      const matters = path.length > 0 && !place.child(key).is(Mark.readOnly);
      return matters && !sameJson(value, valueAt(baseline, inner)) ? [inner] : [];
    });
  };
  const added = setIn(applied.spec.body, [], placesOf(comparison).root());
  return unitePaths(foreign?.filter(isUndeclared), added.filter(isUndeclared));
}
