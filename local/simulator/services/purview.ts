import type { JsonObject } from "../../../shared/core/json.ts";
import { identity } from "../identity.ts";
import { ok, Refusal, type SimulatedCall, type Service } from "../protocol.ts";
import { router } from "../router.ts";
import {
  asObject,
  asObjects,
  asText,
  guidPattern,
  hexId,
  isoTime,
  mapObjects,
  objectsIn,
  withDefaults,
} from "../values.ts";
import {
  bodiesOf,
  find,
  keep,
  lookUp,
  plainRoutes,
  showPrivateEndpoint,
  stateOf,
  type PlainType,
  type PlainWrite,
} from "./plain-types.ts";

const ACCOUNT_VERSION = /^2019-11-01-preview$/;
const SCAN_VERSIONS = /^(2023-09-01|2022-0[27]-01-preview|2018-12-01-preview)$/;

const accountOf = ({ host }: SimulatedCall): string => host.slice(0, host.indexOf("."));

function collectionsNamedIn(value: JsonObject): string[] {
  return [...objectsIn(value)].flatMap(
    ({ collection, parentCollection }) => asText(asObject(collection ?? parentCollection).referenceName) || [],
  );
}

function requireCollections(call: SimulatedCall, body: JsonObject): void {
  const unknown = collectionsNamedIn(body).find((name) => !lookUp(call, collections, name));
  if (unknown) throw new Refusal(400, "InvalidRequest", `The collection '${unknown}' does not exist.`);
}

function usersOf(call: SimulatedCall, type: PlainType, collection: string): JsonObject[] {
  return bodiesOf(call, type.path).filter((body) =>
    collectionsNamedIn(body).some((name) => name.toLowerCase() === collection.toLowerCase()),
  );
}

const collections: PlainType = {
  path: "/account/collections/:name",
  noun: "Collection",
  versions: ACCOUNT_VERSION,
  ignoresCase: true,
  provisions: true,
  accept({ call, body, name, old }) {
    requireCollections(call, body);
    const now = isoTime(call.now);
    const created = { createdBy: identity.objectId, createdByType: "Application", createdAt: now };
    const parentCollection = withDefaults(body.parentCollection, {
      type: "CollectionReference",
      referenceName: accountOf(call),
    });
    return {
      ...withDefaults(body, { friendlyName: name }),
      name,
      ...(name.toLowerCase() !== accountOf(call) && { parentCollection }),
      systemData: { ...created, ...asObject(old?.systemData), lastModifiedBy: identity.objectId, lastModifiedAt: now },
    };
  },
  show: (row, call) => ({ ...row.body, collectionProvisioningState: stateOf(row, call, "Creating") }),
  beforeDelete(call, name) {
    if (
      name.toLowerCase() === accountOf(call) ||
      [collections, dataSources, scans].some((type) => usersOf(call, type, name).length > 0)
    ) {
      throw new Refusal(
        409,
        "Conflict",
        `The collection '${name}' cannot be deleted: it is the root, or is referenced by other resources.`,
      );
    }
  },
};

const ruleConfigs: PlainType = {
  path: "/account/resourceSetRuleConfigs/defaultResourceSetRuleConfig",
  noun: "ResourceSetRuleConfig",
  versions: ACCOUNT_VERSION,
  deleted: 200,
  accept({ call, body }) {
    const config: JsonObject = { ...body, name: "defaultResourceSetRuleConfig" };
    if (body.advancedResourceSet)
      config.advancedResourceSet = { ...asObject(body.advancedResourceSet), modifiedAt: isoTime(call.now) };
    if (body.pathPatternConfig) {
      const bookkeeping = {
        lastUpdatedTimestamp: call.now,
        modifiedBy: "AzureDataCatalog",
        version: call.contents.counter("rules"),
      };
      config.pathPatternConfig = { ...asObject(body.pathPatternConfig), ...bookkeeping };
    }
    return config;
  },
};

/** A type of the scanning API. `added` gives what the service puts among its properties. */
function scanType(
  path: string,
  noun: string,
  more: Partial<PlainType> = {},
  added?: (write: PlainWrite) => JsonObject,
): PlainType {
  return {
    path: `/scan/${path}`,
    noun,
    versions: SCAN_VERSIONS,
    ignoresCase: true,
    created: 201,
    accept(write) {
      const { call, body } = write;
      requireCollections(call, body);
      const id = decodeURIComponent(call.path.slice("/scan/".length));
      return {
        ...body,
        id,
        name: id.slice(id.lastIndexOf("/") + 1),
        properties: { ...asObject(body.properties), ...added?.(write) },
      };
    },
    ...more,
  };
}

function timestamps({ call, old }: PlainWrite): JsonObject {
  return { createdAt: asObject(old?.properties).createdAt ?? isoTime(call.now), lastModifiedAt: isoTime(call.now) };
}

function respellTrigger(write: PlainWrite): JsonObject {
  const { recurrence, ...rest } = withDefaults(write.body.properties, {
    recurrenceInterval: null,
    scanLevel: null,
    lastScheduled: null,
  });
  const filled = withDefaults(recurrence, { startTime: null, endTime: null, timeZone: null, schedule: null });
  for (const time of ["startTime", "endTime"])
    if (filled[time]) filled[time] = asText(filled[time]).replace(".000Z", "Z");
  return { ...rest, recurrence: recurrence ? filled : null, ...timestamps(write) };
}

const needsKind = { required: ["kind"] };
const dataSources = scanType("datasources/:source", "DataSource", needsKind, timestamps);
const scans = scanType("datasources/:source/scans/:scan", "Scan", needsKind, timestamps);
const runtimes = scanType("integrationruntimes/:name", "IntegrationRuntime", needsKind);

const workflows: PlainType = {
  path: "/workflow/workflows/:id",
  noun: "Workflow",
  versions: /^(2023-10-01|2022-05-01)-preview$/,
  required: ["name", "triggers", "isEnabled", "description"],
  ignoresCase: true,
  accept({ call, body, name, old }) {
    if (!guidPattern.test(name)) throw new Refusal(400, "BadRequest", "The workflow's id must be a GUID.");
    const now = isoTime(call.now);
    const audit = {
      createdTime: old?.createdTime ?? now,
      createdBy: identity.objectId,
      lastUpdateTime: now,
      updatedBy: identity.objectId,
    };
    const actionDag = mapObjects(body.actionDag ?? {}, (part) =>
      part.type && part.runAfter ? withDefaults(part, { runtimeConfiguration: {} }) : part,
    );
    return { ...body, id: name, triggers: asObjects(body.triggers), actionDag, ...audit };
  },
};

const route = router({
  ...plainRoutes([
    collections,
    ruleConfigs,
    workflows,
    dataSources,
    scans,
    runtimes,
    scanType("datasources/:source/scans/:scan/triggers/default", "Trigger", { list: false }, respellTrigger),
    scanType("azureKeyVaults/:name", "AzureKeyVault"),
    scanType("credentials/:name", "Credential", needsKind),
    scanType("classificationrules/:name", "ClassificationRule", needsKind, (write) => ({
      version: Number(asObject(write.old?.properties).version ?? 0) + 1,
      classificationAction: "Keep",
      ...timestamps(write),
    })),
    scanType("managedvirtualnetworks/:network", "ManagedVNet_", {
      verbs: ["GET", "PUT"],
      // Reported as missing for a while after a successful PUT.
      show: (row, call) => (call.now < row.readyAt ? undefined : row.body),
    }),
    scanType("managedvirtualnetworks/:network/managedprivateendpoints/:name", "ManagedPrivateEndpoint", {
      required: ["properties"],
      provisions: true,
      show: showPrivateEndpoint,
    }),
  ]),
  "/account/collections/:name/getChildCollectionNames": {
    GET(call, name) {
      find(call, collections, name);
      const value = usersOf(call, collections, name).map((child) => ({
        name: child.name ?? null,
        friendlyName: child.friendlyName ?? null,
      }));
      return ok({ value, count: value.length });
    },
  },
  "/scan/integrationruntimes/:name/listAuthKeys": {
    POST(call, name) {
      find(call, runtimes, name);
      return ok({ authKey1: `IR@${hexId()}`, authKey2: `IR@${hexId()}` });
    },
  },
  "/workflow/workflows/:id/validate": { POST: () => ok({ value: [] }) },
});

export const purview: Service = {
  audiences: {
    ".purview.azure.com": ["https://purview.azure.net"],
    ".purview.azure.us": ["https://purview.azure.us", "https://purview.azure.net"],
    ".purview.azure.cn": ["https://purview.azure.cn"],
  },
  seed(call) {
    const name = accountOf(call);
    keep(call, collections, [name], { name, friendlyName: name }).readyAt = 0;
  },
  // The account API is also reached without its base path.
  serve: (call) =>
    route(
      call,
      call.path
        .replace(/^(?=\/(collections|resourceSetRuleConfigs)\b)/i, "/account")
        .replace(/:(listAuthKeys)$/, "/$1"),
    ),
};
