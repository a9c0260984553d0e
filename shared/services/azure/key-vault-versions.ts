// Reading and changing the current version of a secret, key or certificate.
import { isObject, valueAt, type JsonObject } from "../../core/json.ts";
import { ServiceError } from "../contract.ts";
import type { Call, Difference, Observation, Present, Progress, WriteRequest } from "../contract.ts";
import { only, textOf } from "../field-patterns.ts";
import { objectIn } from "../rest/listing.ts";
import { touches } from "../rest/patches.ts";
import { ABSENT } from "../rest/rest-driver.ts";
import type { Toolkit } from "../toolkit.ts";
import type { Send } from "../transport.ts";

export function hasCode(error: unknown, ...codes: string[]): error is ServiceError {
  return error instanceof ServiceError && codes.includes(error.details.code ?? "");
}

/** The last step of an id such as `https://v.vault.azure.net/secrets/name/version`. */
export function withVersion(live: Present, idField: string[]): Present {
  return { ...live, version: textOf(live.raw ?? live.body, idField)?.split("/")[5] };
}

/** A PATCH cannot be relied on to clear a date, whereas a new version starts without one. */
export function clearsDate(body: JsonObject, live: Present, differences: Difference[]): boolean {
  return ["exp", "nbf"].some(
    (date) =>
      valueAt(live.body, ["attributes", date]) &&
      !valueAt(body, ["attributes", date]) &&
      differences.some(({ path }) => path[0] === "attributes" && (path[1] ?? date) === date),
  );
}

/** A PATCH keeps what it omits, so a member that is no longer declared is sent as its default. */
export function amendment({ body, differences }: WriteRequest, members: string[]): JsonObject {
  const patch = only(body, members);
  if (touches(differences, "tags")) patch.tags ??= {};
  if (touches(differences, "contentType")) patch.contentType ??= "";
  if (differences.some(({ path }) => path[0] === "attributes" && (path[1] ?? "enabled") === "enabled")) {
    const attributes = isObject(patch.attributes) ? patch.attributes : {};
    patch.attributes = { ...attributes, enabled: attributes.enabled ?? true };
  }
  return patch;
}

/** A disabled secret or key cannot be read, but its versions can be listed, and the current one is the newest disabled. */
export async function readCurrent(
  { send, rest, definition }: Toolkit,
  call: Call,
  present: (raw: JsonObject) => Present,
  hiddenWhenDisabled: string[],
): Promise<Observation> {
  try {
    const answer = await send(call, { step: "read" });
    return answer.outcome === "absent" ? ABSENT : present(objectIn(call, answer));
  } catch (error) {
    if (!hasCode(error, "SecretDisabled", "KeyDisabled")) throw error;
    const disabled: JsonObject[] = [];
    for await (const { items } of rest.list(call, { path: `${definition.path}/versions` })) {
      disabled.push(...items.map(({ raw }) => raw).filter((raw) => valueAt(raw, ["attributes", "enabled"]) === false));
    }
    const time = (version: JsonObject, name: string): number => Number(valueAt(version, ["attributes", name]));
    const [newest] = disabled.sort(
      (a, b) => time(b, "created") - time(a, "created") || time(b, "updated") - time(a, "updated"),
    );
    if (!newest) throw new ServiceError("busy", error.message, error.details);
    return { ...present(newest), unreadable: hiddenWhenDisabled.map((name) => [name]) };
  }
}

export async function patchCurrent(send: Send, call: Call, live: Present, body: JsonObject): Promise<Progress> {
  // Two disabled versions can be made in one second, so one that was only taken for the current is not named.
  const version = live.unreadable ? undefined : live.version;
  const path = `${call.address.id.slice(call.address.parent.length)}/${version === undefined ? "" : "{id}"}`;
  const answer = await send(call, { step: "update", method: "PATCH", path, values: { id: version }, body });
  if (answer.outcome === "absent") throw new ServiceError("stale", `${call.address.id} was deleted meanwhile`);
  return { kind: "done", version };
}
