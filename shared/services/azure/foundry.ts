import type { JsonObject } from "../../core/json.ts";
import { InputError } from "../../core/problems.ts";
import type { Call, Difference, Present, DriverAnswer, WriteRequest } from "../../model/driver.ts";
import { only, textOf, without } from "../../core/field-patterns.ts";
import { mergePatchFor, touches } from "../rest/patches.ts";
import { pending } from "../rest/polling.ts";
import type { Toolkit, TypeLogic } from "../toolkit.ts";
import { family } from "./azure-type.ts";

const VERSIONED = ["definition", "description", "metadata", "blueprint_reference"];
const DECLARABLE = [...VERSIONED, "digital_worker_type"];
const ROUTING = ["agent_endpoint", "agent_card"];
const UNVERSIONED = ["name", "state", ...ROUTING];
const SECRETS = ["tools.*.authorization", "tools.*.headers.*", "environment_variables.*"].map(
  (name) => `definition.${name}`,
);
const PREVIEW_KINDS = new Map([
  ["hosted", "HostedAgents"],
  ["workflow", "WorkflowAgents"],
  ["external", "ExternalAgents"],
  ["voice", "VoiceAgents"],
]);

/** Preview features must be asked for by name. The user's own header, if any, takes the place of this one. */
function featuresFor(body: JsonObject): Record<string, string> {
  const kind = PREVIEW_KINDS.get(textOf(body, ["definition", "kind"]) ?? "");
  const features = [
    kind ?? [],
    ROUTING.some((name) => name in body) ? "AgentEndpoints" : [],
    body.digital_worker_type ? "DigitalWorker" : [],
  ].flat();
  return features.length > 0 ? { "foundry-features": features.map((name) => `${name}=V1Preview`).join(",") } : {};
}

function needsVersion(live: Present, differences: Difference[]): boolean {
  return live.failed !== undefined || differences.some(({ path }) => !UNVERSIONED.includes(String(path[0])));
}

/** The service gives each agent a blueprint of its own, named after it, which no other agent could be made with. */
function hasOwnBlueprint({ body }: Present): boolean {
  const guid = textOf(body, ["versions", "latest", "agent_guid"]) ?? "";
  const own = `${textOf(body, ["name"]) ?? ""}-${guid.slice(0, 5)}`;
  return textOf(body, ["blueprint_reference", "blueprint_id"]) === own;
}

function toDeclaration(live: Present): JsonObject {
  const declared = only(live.body, live.body.state === "disabled" ? [...DECLARABLE, "state"] : DECLARABLE);
  return hasOwnBlueprint(live) ? without(declared, ["blueprint_reference"]) : declared;
}

function agents({ rest, send }: Toolkit): TypeLogic {
  async function addVersion(call: Call, request: WriteRequest): Promise<DriverAnswer> {
    // An update takes no other members, and makes no version of an unchanged definition.
    const content = without(request.body, UNVERSIONED);
    const suitsUpdate = Object.keys(content).every((name) => VERSIONED.includes(name));
    if (suitsUpdate && touches(request.differences, "definition")) return rest.write(call, request);

    const answer = await send(call, { step: "create", method: "POST", path: "/agents/{name}/versions", body: content });
    const ready = (textOf(answer.body, ["status"]) ?? "active") === "active";
    return ready
      ? { kind: "done", version: textOf(answer.body, ["version"]) }
      : pending({ goal: "written", link: null }, answer);
  }

  async function update(call: Call, request: WriteRequest, live: Present): Promise<DriverAnswer> {
    const { body, differences } = request;
    // Only a create takes `state` in its body. Nothing is served that was not meant to be: disable first, enable last.
    const wanted = body.state ?? "enabled";
    const switches = touches(differences, "state") && wanted !== live.body.state;
    if (switches && wanted === "disabled") {
      await send(call, { step: "update", method: "POST", path: "/agents/{name}:disable" });
    }
    if (touches(differences, ...ROUTING)) {
      const patch = only(mergePatchFor(body, live.body, differences), ROUTING);
      const headers = {
        "content-type": "application/merge-patch+json",
        "foundry-features": "AgentEndpoints=V1Preview",
      };
      await send(call, { step: "update", method: "PATCH", headers, body: patch });
    }
    const progress: DriverAnswer = needsVersion(live, differences) ? await addVersion(call, request) : { kind: "done" };
    if (switches && wanted === "enabled") {
      await send(call, { step: "update", method: "POST", path: "/agents/{name}:enable" });
    }
    return progress;
  }

  return {
    toDeclaration,
    prepare(_, body) {
      const state = body.state ?? "enabled";
      if (state === "enabled" || state === "disabled") return body;
      throw new InputError([{ path: ["state"], message: 'must be "enabled" or "disabled"' }]);
    },
    rules: (_, body) => (body.draft === true ? { returned: [["draft"]] } : { readOnly: [["draft"]] }),
    cost(_, body, live, differences) {
      if (body.draft === true) {
        return {
          impossible: "A draft never becomes the latest version, so it cannot be kept in sync; leave out draft",
        };
      }
      return live.state === "present" && needsVersion(live, differences) ? { note: "adds a new version" } : {};
    },
    write(plain, request) {
      const call = { ...plain, headers: { ...featuresFor(request.body), ...plain.headers } };
      return request.live.state === "present" ? update(call, request, request.live) : rest.write(call, request);
    },
    remove(call, request) {
      const features = request.live.state === "present" ? featuresFor(only(request.live.body, VERSIONED)) : {};
      return rest.remove({ ...call, headers: { ...features, ...call.headers } }, request);
    },
  };
}

const define = family("Microsoft.Foundry", {
  service: "Foundry",
  api_version: "v1",
  hosts: [
    "*.services.ai.azure.com",
    { host: "*.services.ai.azure.us", audience: "https://ai.azure.us", cloud: "usgov" },
  ],
  auth: { kind: "entra", audience: "https://ai.azure.com", role: "Foundry User" },
});

export const FOUNDRY_TYPES = [
  define("agents", {
    parent: "/api/projects/{project}",
    path: "/agents/{name}",
    names: {
      pattern: "^[a-zA-Z0-9]([a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?$",
      rule: "be up to 63 letters, digits and hyphens, with no hyphen at either end",
      in_body: "name",
    },
    read: { shape: Object.fromEntries(VERSIONED.map((name) => [name, `versions.latest.${name}`])) },
    create: { method: "POST", path: "/agents" },
    update: { method: "POST", omit: UNVERSIONED },
    list: {
      path: "/agents",
      query: { limit: "100" },
      items: "data",
      next_token: { field: "last_id", parameter: "after", while: "has_more" },
      complete: true,
    },
    version_field: "versions.latest.version",
    polling: {
      style: "resource",
      status: "versions.latest.status",
      running: ["creating", "deleting"],
      gone: ["deleted"],
    },
    errors: {
      classes: [
        { status: 409, on: ["create", "update"], kind: "busy" },
        {
          status: 409,
          on: "delete",
          kind: "refused",
          next: 'It is in use. To end its sessions too, set delete_query_parameters: {force: ["true"]}.',
        },
      ],
    },
    fields: {
      secret: SECRETS,
      secret_outputs: SECRETS.map((name) => `versions.*.${name}`),
      read_only: [
        "object",
        "id",
        "versions",
        "instance_identity",
        "blueprint",
        "configuration_state",
        "state_source",
        "agent_endpoint.publish_approval_status",
      ],
      returned: ["digital_worker_type"],
      watched: ["definition.tools"],
      closed: ["definition.environment_variables"],
      text: ["description", "metadata.*", "definition.environment_variables.*"],
      kept: DECLARABLE,
    },
    service_defaults: [
      { field: "state", value: "enabled" },
      { field: "definition.temperature", value: 1 },
      { field: "definition.top_p", value: 1 },
      { field: "agent_endpoint" },
      { field: "blueprint_reference" },
    ],
    out_of_service: [{ field: "state", is: "disabled" }],
    holds_data: "its versions",
    notes: "Compared with its latest version. A change adds one; its number is `versions.latest.version`.",
    driver: agents,
  }),
];
