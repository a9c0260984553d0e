import { valueAt, type JsonObject } from "../../core/json.ts";
import { ServiceError, type Present } from "../contract.ts";
import { objectIn } from "../rest/listing.ts";
import { touches, withKept } from "../rest/patches.ts";
import type { Toolkit, TypeLogic } from "../toolkit.ts";
import { vaultObject } from "./key-vault-objects.ts";
import { amendment, clearsDate, patchCurrent, readCurrent, withVersion } from "./key-vault-versions.ts";

export function secrets(toolkit: Toolkit): TypeLogic {
  const { send, rest } = toolkit;
  const present = (raw: JsonObject): Present => withVersion(rest.present(raw), ["id"]);

  return {
    toDeclaration: ({ body }) => (body.managed ? undefined : body),
    ...vaultObject(toolkit, {
      get: (call) => readCurrent(toolkit, call, present, ["value"]),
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
      amend: (call, request) =>
        patchCurrent(send, call, request.live, amendment(request, ["contentType", "tags", "attributes"])),
    }),
  };
}
