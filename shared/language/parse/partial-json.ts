// `$json` gives no text until all of its argument is known, but a slip in the rest can be seen before that.
import { isObject, valueAt, type JsonObject, type Path } from "../../core/json.ts";
import { replaced } from "../../core/field-patterns.ts";
import type { EvaluationContext } from "../expressions/evaluate.ts";
import { attempt, directiveOf, render } from "../expressions/template.ts";
import { flatten, UNKNOWN, type FlatValue } from "../expressions/value.ts";

/** Mistakes in expressions were reported when the argument was read. */
const ignore = (): void => undefined;

/** The body with text for each `$json` that is partly known, in which null stands for the rest. For checking only. */
export function withJsonSketched(body: FlatValue, block: JsonObject, environment: EvaluationContext): FlatValue {
  const sketch: FlatValue = { ...body, unknownPaths: [], secretPaths: [...body.secretPaths] };
  for (const place of body.unknownPaths) {
    const template = valueAt(block.sensitive_body, place) ?? valueAt(block.body, place);
    const argument = isObject(template) && directiveOf(template) === "$json" ? template.$json : undefined;
    const inner =
      argument === undefined
        ? UNKNOWN
        : attempt(() => flatten(render(argument, environment, ignore), environment.budget), ignore);
    if (inner === UNKNOWN) {
      sketch.unknownPaths.push(place);
      continue;
    }
    const inside = (paths: Path[]): Path[] => paths.map((path) => [...place, ...path]);
    sketch.json = replaced(sketch.json, place, JSON.stringify(inner.json));
    sketch.unknownPaths.push(...inside(inner.unknownPaths));
    sketch.secretPaths.push(...inside(inner.secretPaths));
  }
  return sketch;
}
