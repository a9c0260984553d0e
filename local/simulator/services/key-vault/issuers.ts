import type { JsonObject } from "../../../../shared/core/json.ts";
import type { SortedTable } from "../../contents.ts";
import { objectBody, ok, Refusal, type SimulatedCall, type SimulatedReply } from "../../protocol.ts";
import type { Routes } from "../../router.ts";
import { asObject, asObjects, asText, omit, pick, unixTime } from "../../values.ts";
import { badParameter, keyOf, urlOf, vaultList } from "./objects.ts";

const issuersOf = (call: SimulatedCall): SortedTable<JsonObject> => call.contents.table("issuers");
const contactsOf = (call: SimulatedCall): SortedTable<JsonObject[]> => call.contents.table("contacts");

function findIssuer(call: SimulatedCall, name: string): JsonObject {
  const issuer = issuersOf(call).get(keyOf(name));
  if (!issuer) throw new Refusal(404, "CertificateIssuerNotFound", "Issuer not found");
  return issuer;
}

function show(call: SimulatedCall, issuer: JsonObject): JsonObject {
  return { id: urlOf(call, "certificates", "issuers", asText(issuer.name)), ...omit(issuer, "name") };
}

function saveIssuer(call: SimulatedCall, name: string): SimulatedReply {
  const body = { ...(call.method === "PATCH" && findIssuer(call, name)), ...objectBody(call, "BadParameter") };
  if (!body.provider) throw badParameter("Property provider is required.");
  const updated = unixTime(call.now);
  const created = asObject(issuersOf(call).get(keyOf(name))?.attributes).created ?? updated;
  const issuer = {
    name,
    provider: body.provider,
    credentials: pick(asObject(body.credentials), "account_id"),
    org_details: { zip: 0, ...asObject(body.org_details) },
    attributes: { enabled: asObject(body.attributes).enabled ?? true, created, updated },
  };
  issuersOf(call).set(keyOf(name), issuer);
  return ok(show(call, issuer));
}

function readContacts(call: SimulatedCall): SimulatedReply {
  const contacts = contactsOf(call).get("contacts");
  if (!contacts) throw new Refusal(404, "ContactsNotFound", "Contacts not found");
  return ok({ id: urlOf(call, "certificates", "contacts"), contacts });
}

/** These come before the certificates' routes, which would take `issuers` and `contacts` for names. */
export const issuerRoutes: Routes = {
  "/certificates/issuers": {
    GET: (call) => vaultList(call, issuersOf(call), (issuer) => pick(show(call, issuer), "id", "provider")),
  },
  "/certificates/issuers/:name": {
    GET: (call, name) => ok(show(call, findIssuer(call, name))),
    PUT: saveIssuer,
    PATCH: saveIssuer,
    DELETE(call, name) {
      const issuer = findIssuer(call, name);
      issuersOf(call).delete(keyOf(name));
      return ok(show(call, issuer));
    },
  },
  "/certificates/contacts": {
    GET: readContacts,
    PUT(call) {
      const contacts = asObjects(objectBody(call, "BadParameter").contacts);
      if (contacts.length === 0) throw badParameter("Property contacts is required.");
      contactsOf(call).set("contacts", contacts);
      return readContacts(call);
    },
    DELETE(call) {
      const reply = readContacts(call);
      contactsOf(call).delete("contacts");
      return reply;
    },
  },
};
