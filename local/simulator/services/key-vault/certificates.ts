import { X509Certificate } from "node:crypto";
import type { JsonObject } from "../../../../shared/core/json.ts";
import type { SortedTable } from "../../contents.ts";
import { objectBody, ok, Refusal, retryAfter, type SimulatedCall, type SimulatedReply } from "../../protocol.ts";
import type { Routes } from "../../router.ts";
import { asList, asObject, asText, hexId, pick } from "../../values.ts";
import { fillPolicy, importedPolicy } from "./certificate-policy.ts";
import { keyContent, keys } from "./keys.ts";
import * as vault from "./objects.ts";
import { secrets } from "./secrets.ts";
import { issue, materialOf, openImport, PKCS12, type CertificateMaterial } from "./x509.ts";

/** A certificate's one pending operation, which stays readable after it has ended. */
interface Operation {
  requestId: string;
  issuer: JsonObject;
  csr: string;
  status: "inProgress" | "completed" | "failed" | "cancelled";
  cancelling: boolean;
  doomed: boolean;
  /** Null while it waits for a merge. */
  dueAt: number | null;
  version: vault.Version;
  material: CertificateMaterial;
}

const operationsOf = (call: SimulatedCall): SortedTable<Operation> => call.contents.table("certificate operations");

const certificates: vault.VaultObjectKind = {
  collection: "certificates",
  noun: "Certificate",
  bundle(call, object, version) {
    const link = (collection: string, last = version.id): string => vault.urlOf(call, collection, object.name, last);
    return {
      id: link("certificates"),
      ...(version.content.cer ? { kid: link("keys"), sid: link("secrets"), ...version.content } : {}),
      ...vault.metadata(call, object, version),
      policy: policyOf(call, object),
      ...(operationsOf(call).has(vault.keyOf(object.name)) && { pending: { id: link("certificates", "pending") } }),
    };
  },
  summary: (call, _object, { content }) =>
    content.cer || call.query.get("includePending") === "true" ? pick(content, "x5t") : undefined,
  cascade(call, { name, deletion, recoveredAt }, purged) {
    const key = vault.keyOf(name);
    operationsOf(call).delete(key);
    for (const table of [vault.tableOf(call, keys), vault.tableOf(call, secrets)]) {
      const companion = table.get(key);
      if (!companion?.managed) continue;
      if (purged) table.delete(key);
      else Object.assign(companion, { deletion, recoveredAt });
    }
  },
};

function policyOf(call: SimulatedCall, { name, policy }: vault.StoredVaultObject): JsonObject {
  return { id: vault.urlOf(call, "certificates", name, "policy"), ...policy };
}

/** Completes a version, and gives the key and the secret of the same name a version to match. */
function publish(
  call: SimulatedCall,
  object: vault.StoredVaultObject,
  version: vault.Version,
  material: CertificateMaterial,
): void {
  version.content = { x5t: material.x5t, cer: material.cer };
  Object.assign(version.attributes, { nbf: material.notBefore, exp: material.notAfter });
  object.versions = object.versions.filter(({ id }) => id !== version.id);
  vault.addVersion(call, certificates, object, version);
  const companions: [vault.VaultObjectKind, JsonObject][] = [
    [keys, keyContent(material.publicKey, material.publicKey)],
    [secrets, { value: material.secret, ...asObject(object.policy?.secret_props) }],
  ];
  for (const [kind, content] of companions) {
    const companion = vault.tableOf(call, kind).get(vault.keyOf(object.name)) ?? { name: object.name, versions: [] };
    companion.managed = true;
    vault.addVersion(call, kind, companion, { ...version, content });
  }
}

export function finishIssuing(call: SimulatedCall): void {
  for (const [key, operation] of operationsOf(call)) {
    if (operation.status !== "inProgress" || (operation.dueAt ?? Infinity) > call.now) continue;
    operation.status = operation.cancelling ? "cancelled" : operation.doomed ? "failed" : "completed";
    const object = vault.tableOf(call, certificates).get(key);
    if (object && operation.status === "completed") publish(call, object, operation.version, operation.material);
    call.contents.changed = true;
  }
}

function writable(call: SimulatedCall, name: string): vault.StoredVaultObject {
  const object = vault.writable(call, certificates, name);
  if (operationsOf(call).get(vault.keyOf(name))?.status === "inProgress") {
    throw new Refusal(
      409,
      "Forbidden",
      "A new key vault certificate can not be created or imported while a pending key vault certificate's status is inProgress.",
    );
  }
  if (
    [keys, secrets].some(
      (kind) =>
        vault.tableOf(call, kind).has(vault.keyOf(name)) && !vault.tableOf(call, kind).get(vault.keyOf(name))?.managed,
    )
  ) {
    throw new Refusal(409, "Conflict", `A key or secret with the name ${name} already exists in this key vault.`);
  }
  return object;
}

function operationBody(
  call: SimulatedCall,
  name: string,
  { issuer, csr, cancelling, status, requestId }: Operation,
): JsonObject {
  const outcomes: Record<Operation["status"], JsonObject> = {
    inProgress: { status_details: "Pending certificate created. Certificate request is in progress." },
    completed: { target: vault.urlOf(call, "certificates", name) },
    failed: { error: { code: "Certificate issuer error", message: "The issuer refused the certificate request." } },
    cancelled: {},
  };
  const id = vault.urlOf(call, "certificates", name, "pending");
  return { id, issuer, csr, cancellation_requested: cancelling, status, ...outcomes[status], request_id: requestId };
}

async function create(call: SimulatedCall, name: string): Promise<SimulatedReply> {
  const body = objectBody(call, "BadParameter");
  const policy = fillPolicy(call, body.policy, writable(call, name).policy);
  const issuer = asObject(policy.issuer);
  if (
    !["Self", "Unknown"].includes(asText(issuer.name)) &&
    !call.contents.table("issuers").has(asText(issuer.name).toLowerCase())
  ) {
    throw vault.badParameter(`Issuer ${asText(issuer.name)} not found.`);
  }
  const version = vault.newVersion(call, body, {}, ["enabled"]);
  const { material, csr } = await issue(policy, call.now);
  // Looked up again, because another request may have been served in the meantime.
  const object = Object.assign(writable(call, name), { policy });
  if (!object.versions.some(({ content }) => content.cer)) {
    const attributes = { ...version.attributes, enabled: false, nbf: material.notBefore, exp: material.notAfter };
    vault.addVersion(call, certificates, object, { ...version, attributes });
  }
  const operation: Operation = {
    requestId: hexId(),
    issuer,
    csr,
    status: "inProgress",
    cancelling: false,
    doomed: call.suffers("failed-operation"),
    dueAt: issuer.name === "Unknown" ? null : call.now + call.settings.operationMs,
    version,
    material,
  };
  operationsOf(call).set(vault.keyOf(name), operation);
  const body202 = operationBody(call, name, operation);
  const location = `${asText(body202.id)}?${call.query.toString()}&request_id=${operation.requestId}`;
  return { status: 202, headers: { location, ...retryAfter(call) }, body: body202 };
}

function importCertificate(call: SimulatedCall, name: string): SimulatedReply {
  const body = objectBody(call, "BadParameter");
  const object = writable(call, name);
  const { material, contentType } = openImport(asText(body.value), asText(body.pwd) || undefined);
  // PEM must be announced, and so must PFX once there is a policy (Azure/azure-sdk-for-js, issue 12309).
  const announced = body.policy ? asObject(asObject(body.policy).secret_props).contentType : PKCS12;
  if (announced !== contentType) {
    throw vault.badParameter("The certificate content can not be read as the policy's secret_props.contentType.");
  }
  const version = vault.newVersion(call, body, {}, ["enabled"]);
  object.policy = fillPolicy(call, importedPolicy(body.policy, material, contentType), object.policy);
  publish(call, object, version, material);
  return ok(certificates.bundle(call, object, version));
}

function operationOf(call: SimulatedCall, name: string): Operation {
  const operation = operationsOf(call).get(vault.keyOf(name));
  if (operation && (call.query.get("request_id") ?? operation.requestId) === operation.requestId) return operation;
  throw new Refusal(404, "PendingCertificateNotFound", `Pending certificate not found: ${name}`);
}

function merge(call: SimulatedCall, name: string): SimulatedReply {
  const body = objectBody(call, "BadParameter");
  const operation = operationOf(call, name);
  if (operation.status !== "inProgress") throw vault.badParameter("The pending certificate is no longer in progress.");
  const [object] = vault.find(call, certificates, name);
  let signed: X509Certificate;
  try {
    signed = new X509Certificate(Buffer.from(asText(asList(body.x5c)[0]), "base64"));
  } catch {
    throw vault.badParameter("Property x5c has an invalid value.");
  }
  publish(
    call,
    object,
    vault.amend(call, operation.version, body, ["enabled"]),
    materialOf(signed, operation.material.secret),
  );
  operation.status = "completed";
  return { status: 201, body: certificates.bundle(call, object, operation.version) };
}

function read(call: SimulatedCall, name: string, versionId = ""): SimulatedReply {
  return ok(certificates.bundle(call, ...vault.find(call, certificates, name, versionId)));
}

function update(call: SimulatedCall, name: string, versionId = ""): SimulatedReply {
  const body = objectBody(call, "BadParameter");
  const [object, version] = vault.find(call, certificates, name, versionId);
  const policy = body.policy ? fillPolicy(call, body.policy, object.policy) : object.policy;
  vault.amend(call, version, body, ["enabled"]);
  object.policy = policy;
  for (const kind of [keys, secrets]) {
    const companion = vault
      .tableOf(call, kind)
      .get(vault.keyOf(name))
      ?.versions.find(({ id }) => id === version.id);
    if (companion) vault.amend(call, companion, body, ["enabled"]);
  }
  return ok(certificates.bundle(call, object, version));
}

export const certificateRoutes: Routes = {
  ...vault.commonRoutes(certificates),
  "/certificates/:name": {
    GET: read,
    PATCH: update,
    DELETE: (call, name) => vault.softDelete(call, certificates, name),
  },
  "/certificates/:name/create": { POST: create },
  "/certificates/:name/import": { POST: importCertificate },
  "/certificates/:name/versions": { GET: (call, name) => vault.listVersions(call, certificates, name) },
  "/certificates/:name/policy": {
    GET: (call, name) => ok(policyOf(call, vault.find(call, certificates, name)[0])),
    PATCH(call, name) {
      const [object] = vault.find(call, certificates, name);
      object.policy = fillPolicy(call, objectBody(call, "BadParameter"), object.policy);
      return ok(policyOf(call, object));
    },
  },
  "/certificates/:name/pending": {
    GET(call, name) {
      const operation = operationOf(call, name);
      return ok(operationBody(call, name, operation), operation.status === "inProgress" ? retryAfter(call) : {});
    },
    PATCH(call, name) {
      const operation = operationOf(call, name);
      operation.cancelling = objectBody(call, "BadParameter").cancellation_requested === true;
      if (operation.cancelling) operation.dueAt ??= call.now + call.settings.operationMs;
      return ok(operationBody(call, name, operation));
    },
    DELETE(call, name) {
      const operation = operationOf(call, name);
      operationsOf(call).delete(vault.keyOf(name));
      return ok(operationBody(call, name, operation));
    },
  },
  "/certificates/:name/pending/merge": { POST: merge },
  "/certificates/:name/:version": { GET: read, PATCH: update },
};
