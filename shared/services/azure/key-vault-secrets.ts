import { valueAt, type JsonObject } from "../../core/json.ts";
import { ServiceError, type Call, type Observation, type Present } from "../contract.ts";
import { objectIn } from "../rest/listing.ts";
import { touches, withKept } from "../rest/patches.ts";
import { ABSENT } from "../rest/rest-driver.ts";
import type { Toolkit, TypeLogic } from "../toolkit.ts";
import { amendment, clearsDate, hasCode, patchVersion, vaultObject, withVersion } from "./key-vault-objects.ts";

export function secrets(toolkit: Toolkit): TypeLogic {
  const { send, rest } = toolkit;
  const present = (raw: JsonObject): Present => withVersion(rest.present(raw), ["id"]);

  /** A disabled secret cannot be read, but its versions can be listed, and the current one is the newest disabled. */
  async function describeDisabled(call: Call, refusal: ServiceError): Promise<Observation> {
    const time = (version: JsonObject, name: string): number => Number(valueAt(version, ["attributes", name]));
    const disabled: JsonObject[] = [];
    for await (const { items } of rest.list(call, { path: "/secrets/{name}/versions" })) {
      disabled.push(...items.map(({ raw }) => raw).filter((raw) => valueAt(raw, ["attributes", "enabled"]) === false));
    }
    const [newest] = disabled.sort(
      (a, b) => time(b, "created") - time(a, "created") || time(b, "updated") - time(a, "updated"),
    );
    if (!newest) throw new ServiceError("busy", refusal.message, refusal.details);
    return { ...present(newest), unreadable: [["value"]] };
  }

  return {
    toDeclaration: ({ body }) => (body.managed ? undefined : body),
    ...vaultObject(toolkit, {
      async get(call) {
        try {
          const answer = await send(call, { step: "read" });
          return answer.outcome === "absent" ? ABSENT : present(objectIn(call, answer));
        } catch (error) {
          if (hasCode(error, "SecretDisabled")) return describeDisabled(call, error);
          throw error;
        }
      },
      lacks: (body) => ("value" in body ? undefined : "It does not exist, and a new secret needs a value"),
      needsVersion: (body, live, differences) =>
        touches(differences, "value") || (!live.unreadable && clearsDate(body, live, differences)),
      async addVersion(call, request) {
        const body = withKept(request, ["value", "contentType", "tags"]);
        if (typeof body.value !== "string") {
          throw new ServiceError("refused", "a new version of a secret needs a value", {
            next: "Set sensitive_body.value.",
          });
        }
        const answer = await send(call, { step: "create", method: "PUT", body, rate: "create" });
        const live = present(objectIn(call, answer));
        const readable = valueAt(live.body, ["attributes", "enabled"]) !== false;
        return { kind: "done", version: live.version, ...(readable && { live }) };
      },
      // Two disabled versions can be made in one second, so the one that we took for current is not named.
      amend: (call, request) =>
        patchVersion(
          send,
          call,
          request.live.unreadable ? undefined : request.live.version,
          amendment(request, ["contentType", "tags", "attributes"]),
        ),
    }),
  };
}
