import { isObject, member, setMember, valueAt, type JsonObject } from "../../../../shared/core/json.ts";
import { Refusal, type SimulatedCall } from "../../protocol.ts";
import { asObject, asText } from "../../values.ts";

/** The part of JSON Patch that the service takes: add, replace and remove, on members of objects. */
export function applyPatch({ body }: SimulatedCall, target: JsonObject): JsonObject {
  if (!Array.isArray(body)) throw new Refusal(400, "JsonPatchInvalid", "The body must be a JSON Patch array.");
  const patched = structuredClone(target);
  for (const { op, path, value } of body.map(asObject)) {
    const [root, ...steps] = asText(path)
      .split("/")
      .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
    const name = steps.pop();
    const parent = valueAt(patched, steps);
    const invalid = new Refusal(400, "JsonPatchInvalid", `Cannot ${asText(op)} at '${asText(path)}'.`);
    if (root !== "" || name === undefined || !isObject(parent) || (op !== "add" && member(parent, name) === undefined))
      throw invalid;
    if (op === "remove") Reflect.deleteProperty(parent, name);
    else if ((op === "add" || op === "replace") && value !== undefined) setMember(parent, name, structuredClone(value));
    else throw invalid;
  }
  return patched;
}
