import { createHash, randomBytes } from "node:crypto";
import type { Json, JsonObject } from "../../../shared/core/json.ts";
import { apiVersion, commonError, namesTag, ok, Refusal, type SimulatedCall, type Service } from "../protocol.ts";
import { router } from "../router.ts";
import { asList, asObject, asObjects, asText, hexId, isoTime, mapObjects, omit, withDefaults } from "../values.ts";
import { bodiesOf, find, lookUp, plainRoutes, type PlainType, type PlainWrite } from "./plain-types.ts";

const PREVIEW = /^2022-10-31-preview$/;
const NO_PATCH = ["GET", "PUT", "DELETE"];

interface Traits extends Partial<PlainType> {
  etag?: boolean;
  /** The specification describes its PUT as creating only. */
  createOnly?: boolean;
  /** The member that carries the id. */
  id?: string | null;
}

function define(path: string, { etag, createOnly, id = "id", ...type }: Traits = {}): PlainType {
  return {
    path: `/api/${path}`,
    noun: "",
    versions: /^(2022-07-31|2022-10-31-preview)$/,
    verbs: ["GET", "PUT", "PATCH", "DELETE"],
    deletedIfAbsent: 404,
    ...type,
    accept(write) {
      const { call, name, old } = write;
      if (old && createOnly && call.method === "PUT") throw new Refusal(409, "Conflict", `'${name}' already exists.`);
      const match = call.method === "PATCH" && PREVIEW.test(apiVersion(call)) ? call.headers["if-match"] : undefined;
      if (etag && match !== undefined && !namesTag(match, asText(old?.etag))) {
        throw new Refusal(412, "PreconditionFailed", "The ETag does not match.");
      }
      return {
        ...(type.accept?.(write) ?? write.body),
        ...(id && { [id]: name }),
        ...(etag && { etag: `"${hexId()}"` }),
      };
    },
  };
}

function requireAll(call: SimulatedCall, type: PlainType, ids: (Json | undefined)[]): void {
  const unknown = ids.find((id) => id && !lookUp(call, type, asText(id)));
  if (unknown) throw new Refusal(422, "InvalidBody", `'${asText(unknown)}' does not exist.`);
}

function refuseIfUsed(
  call: SimulatedCall,
  name: string,
  types: PlainType[],
  uses: (body: JsonObject) => boolean,
): void {
  if (!types.some((type) => bodiesOf(call, type.path).some(uses))) return;
  throw new Refusal(409, "Conflict", `'${name}' cannot be deleted while it is in use.`);
}

function checkId({ name }: PlainWrite): void {
  if (!/^[\w-]{1,48}$/.test(name)) throw new Refusal(422, "InvalidBody", `The id '${name}' is not valid.`);
}

/** A certificate is never read back, only its thumbprint. */
function thumbprints(body: JsonObject): JsonObject {
  return asObject(
    mapObjects(body, (part) => {
      if (typeof part.certificate !== "string") return part;
      const der = Buffer.from(part.certificate.replace(/-----[A-Z ]+-----/g, ""), "base64");
      return {
        ...omit(part, "certificate"),
        info: { sha1Thumbprint: createHash("sha1").update(der).digest("hex").toUpperCase() },
      };
    }),
  );
}

function masked(body: JsonObject, holder: string): JsonObject {
  if (!body[holder]) return body;
  const secret = { ...asObject(body[holder]) };
  for (const name of ["connectionString", "clientSecret", "value"]) if (secret[name]) secret[name] = "*****";
  return { ...body, [holder]: secret };
}

const healthy = { status: "healthy", errors: [] };

const organizations: PlainType = define("organizations/:id", {
  accept(write) {
    checkId(write);
    requireAll(write.call, organizations, [write.body.parent]);
    return write.body;
  },
  beforeDelete(call, name) {
    refuseIfUsed(call, name, [organizations, devices, users, dashboards, deviceGroups, scheduledJobs], (body) =>
      [body.parent, ...asList(body.organizations), ...asObjects(body.roles).map((role) => role.organization)].includes(
        name,
      ),
    );
  },
});

const users = define("users/:id", {
  required: ["type", "roles"],
  accept(write) {
    checkId(write);
    return write.body;
  },
});

const deviceGroups = define("deviceGroups/:id", { etag: true, required: ["displayName", "filter"] });
const dashboards = define("dashboards/:id", {
  versions: PREVIEW,
  etag: true,
  required: ["displayName"],
  accept: ({ body }) => ({ ...withDefaults(body, { favorite: false }), personal: false }),
});

const scheduledJobs = define("scheduledJobs/:id", {
  etag: true,
  required: ["group", "data", "schedule"],
  accept({ call, body }) {
    requireAll(call, deviceGroups, [body.group]);
    return { ...withDefaults(body, { enabled: true }), completed: false };
  },
});

const templates: PlainType = define("deviceTemplates/:id", {
  etag: true,
  createOnly: true,
  id: "@id",
  required: ["@type", "capabilityModel"],
  beforeDelete(call, name) {
    refuseIfUsed(call, name, [devices], (device) => device.template === name);
  },
});

const devices: PlainType = define("devices/:device", {
  etag: true,
  createOnly: true,
  accept({ call, body, name }) {
    requireAll(call, templates, [body.template]);
    requireAll(call, organizations, asList(body.organizations));
    return { ...withDefaults(body, { displayName: name, simulated: false, enabled: true }), provisioned: false };
  },
});

const destinations: PlainType = define("dataExport/destinations/:id", {
  versions: PREVIEW,
  required: ["displayName", "type"],
  show: ({ body }) => ({ ...masked(body, "authorization"), ...healthy }),
  beforeDelete(call, name) {
    refuseIfUsed(call, name, [dataExports], (body) => sendsTo(body, name));
  },
});

function sendsTo(dataExport: JsonObject, destination: string): boolean {
  return asObjects(dataExport.destinations).some(({ id }) => id === destination);
}

const dataExports = define("dataExport/exports/:id", {
  versions: PREVIEW,
  required: ["displayName", "enabled", "source"],
  accept({ call, body }) {
    requireAll(
      call,
      destinations,
      asObjects(body.destinations).map(({ id }) => id),
    );
    return { ...body, ...healthy };
  },
});

const newKey = (): string => randomBytes(32).toString("base64");

const route = router({
  ...plainRoutes([
    ...[organizations, users, deviceGroups, dashboards, scheduledJobs, templates, devices, destinations, dataExports],
    define("apiTokens/:id", {
      verbs: NO_PATCH,
      createOnly: true,
      required: ["roles"],
      accept: ({ call, body }) => ({ ...body, expiry: body.expiry ?? isoTime(call.now + 365 * 86_400_000) }),
      receipt: ({ body }) => ({
        ...body,
        token: `SharedAccessSignature sr=simulated&sig=${hexId()}&skn=${asText(body.id)}`,
      }),
    }),
    define("devices/:device/attestation", {
      id: null,
      list: false,
      required: ["type"],
      accept: ({ body }) => thumbprints(body),
    }),
    define("devices/:device/relationships/:id", {
      accept({ call, body, names: [source = ""] }) {
        requireAll(call, devices, [body.target]);
        return { ...body, source };
      },
    }),
    define("enrollmentGroups/:group", {
      etag: true,
      createOnly: true,
      required: ["displayName", "type", "attestation"],
      accept({ body }) {
        const attestation = thumbprints(asObject(body.attestation));
        if (attestation.type === "symmetricKey")
          attestation.symmetricKey ??= { primaryKey: newKey(), secondaryKey: newKey() };
        return { ...withDefaults(body, { enabled: true }), attestation, idScope: "0ne00000000" };
      },
    }),
    define("enrollmentGroups/:group/certificates/:entry", {
      verbs: NO_PATCH,
      etag: true,
      id: null,
      list: false,
      accept({ body, name }) {
        if (name !== "primary" && name !== "secondary")
          throw new Refusal(422, "InvalidBody", "The entry must be primary or secondary.");
        return thumbprints(withDefaults(body, { verified: false }));
      },
    }),
    define("deploymentManifests/:id", { versions: PREVIEW, etag: true, createOnly: true, required: ["data"] }),
    define("preview/continuousDataExports/:id", {
      versions: undefined,
      etag: true,
      required: ["endpoint", "enabled", "sources"],
      show: ({ body }) => masked(body, "endpoint"),
    }),
  ]),
  "/api/dataExport/destinations/:id/exports": {
    GET(call, id) {
      find(call, destinations, id);
      return ok({ value: bodiesOf(call, dataExports.path).filter((body) => sendsTo(body, id)) });
    },
  },
});

export const iotCentral: Service = {
  audiences: { ".azureiotcentral.com": ["https://apps.azureiotcentral.com"] },
  serve: route,
  admits: ({ headers }) => headers.authorization?.startsWith("SharedAccessSignature sr=") ?? false,
  rates: () => [{ name: "requests", allowance: 20, windowMs: 1000 }],
  error: (refusal) => ({ ...commonError(refusal), headers: { "x-ms-error-code": refusal.code } }),
};
