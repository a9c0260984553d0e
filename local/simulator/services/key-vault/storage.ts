import type { JsonObject } from "../../../../shared/core/json.ts";
import type { SortedTable } from "../../contents.ts";
import { objectBody, ok, Refusal, type SimulatedCall, type SimulatedReply } from "../../protocol.ts";
import type { Routes } from "../../router.ts";
import { pick } from "../../values.ts";
import * as vault from "./objects.ts";

const ACCOUNT_MEMBERS = ["activeKeyName", "autoRegenerateKey", "regenerationPeriod"];
const SAS_MEMBERS = ["templateUri", "sasType", "validityPeriod"];

/** Accounts and SAS definitions have no versions, so each is kept as an object with exactly one. */
const accounts: vault.VaultObjectKind = {
  collection: "storage",
  noun: "StorageAccount",
  bundle: (call, object, version) => ({
    id: vault.urlOf(call, "storage", object.name),
    ...version.content,
    ...vault.metadata(call, object, version),
  }),
  summary: (_call, _object, { content }) => pick(content, "resourceId"),
  cascade(call, { name }, purged) {
    if (purged) definitionsOf(call).deleteUnder(`${vault.keyOf(name)}/`);
  },
};

const definitionsOf = (call: SimulatedCall): SortedTable<vault.StoredVaultObject> => call.contents.table("sas");

function checkedBody(call: SimulatedCall, name: string, required: string[]): JsonObject {
  const body = objectBody(call, "BadParameter");
  if (name.includes("-")) throw vault.badParameter(`The request URI contains an invalid name: ${name}`);
  const missing = required.find((member) => (body[member] ?? null) === null);
  if (missing) throw vault.badParameter(`Property ${missing} is required.`);
  return body;
}

function patch(call: SimulatedCall, version: vault.Version, members: string[]): void {
  const body = objectBody(call, "BadParameter");
  Object.assign(vault.amend(call, version, body, ["enabled"]).content, pick(body, ...members));
}

function readAccount(call: SimulatedCall, name: string): SimulatedReply {
  return ok(accounts.bundle(call, ...vault.find(call, accounts, name)));
}

function definitionKey(call: SimulatedCall, account: string, name: string): string {
  return `${vault.keyOf(vault.find(call, accounts, account)[0].name)}/${vault.keyOf(name)}`;
}

function findDefinition(call: SimulatedCall, account: string, name: string): [vault.StoredVaultObject, vault.Version] {
  const object = definitionsOf(call).get(definitionKey(call, account, name));
  const wantsDeleted = call.path.toLowerCase().startsWith("/deleted");
  if (!object?.versions[0] || wantsDeleted !== Boolean(object.deletion)) {
    throw new Refusal(404, "SasDefinitionNotFound", `SAS definition not found: ${name}`);
  }
  return [object, object.versions[0]];
}

function showDefinition(
  call: SimulatedCall,
  account: string,
  object: vault.StoredVaultObject,
  version: vault.Version,
): JsonObject {
  return {
    ...(object.deletion && { recoveryId: vault.urlOf(call, "deletedstorage", account, "sas", object.name) }),
    id: vault.urlOf(call, "storage", account, "sas", object.name),
    sid: vault.urlOf(call, "secrets", `${account}-${object.name}`),
    ...version.content,
    ...vault.metadata(call, object, version),
  };
}

function readDefinition(call: SimulatedCall, account: string, name: string): SimulatedReply {
  return ok(showDefinition(call, account, ...findDefinition(call, account, name)));
}

function toggleDeletion(call: SimulatedCall, account: string, name: string): SimulatedReply {
  const [object, version] = findDefinition(call, account, name);
  object.deletion = object.deletion ? undefined : { at: call.now, doneAt: call.now };
  return ok(showDefinition(call, account, object, version));
}

export const storageRoutes: Routes = {
  ...vault.commonRoutes(accounts),
  "/storage/:name": {
    GET: readAccount,
    PUT(call, name) {
      const body = checkedBody(call, name, ["resourceId", "activeKeyName", "autoRegenerateKey"]);
      const version = vault.newVersion(call, body, pick(body, "resourceId", ...ACCOUNT_MEMBERS), ["enabled"]);
      vault.addVersion(call, accounts, { ...vault.writable(call, accounts, name), versions: [] }, version);
      return readAccount(call, name);
    },
    PATCH(call, name) {
      patch(call, vault.find(call, accounts, name)[1], ACCOUNT_MEMBERS);
      return readAccount(call, name);
    },
    DELETE: (call, name) => vault.softDelete(call, accounts, name),
  },
  "/storage/:account/sas": {
    GET(call, account) {
      vault.find(call, accounts, account);
      const item = (object: vault.StoredVaultObject): JsonObject | undefined =>
        object.deletion || !object.versions[0]
          ? undefined
          : pick(showDefinition(call, account, object, object.versions[0]), "id", "sid", "attributes", "tags");
      return vault.vaultList(call, definitionsOf(call), item, `${vault.keyOf(account)}/`);
    },
  },
  "/storage/:account/sas/:name": {
    GET: readDefinition,
    PUT(call, account, name) {
      const body = checkedBody(call, name, SAS_MEMBERS);
      const versions = [vault.newVersion(call, body, pick(body, ...SAS_MEMBERS), ["enabled"])];
      definitionsOf(call).set(definitionKey(call, account, name), { name, versions });
      return readDefinition(call, account, name);
    },
    PATCH(call, account, name) {
      patch(call, findDefinition(call, account, name)[1], SAS_MEMBERS);
      return readDefinition(call, account, name);
    },
    DELETE: toggleDeletion,
  },
  "/deletedstorage/:account/sas/:name": { GET: readDefinition },
  "/deletedstorage/:account/sas/:name/recover": { POST: toggleDeletion },
};
