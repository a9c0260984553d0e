import type { JsonObject } from "../../core/json.ts";
import { only, textOf } from "../field-patterns.ts";
import { mergePatchFor, touches, withKept } from "../rest/patches.ts";
import { pending } from "../rest/polling.ts";
import type { Toolkit, TypeLogic } from "../toolkit.ts";
import { family } from "./azure-type.ts";

const VERSIONED = ["definition", "description", "metadata", "blueprint_reference"];
const ROUTING = ["agent_endpoint", "agent_card"];
const SECRETS = ["tools.*.authorization", "tools.*.headers.*", "environment_variables.*"].map(
  (name) => `definition.${name}`,
);
const PREVIEW_KINDS = new Map([
  ["hosted", "HostedAgents"],
  ["workflow", "WorkflowAgents"],
  ["external", "ExternalAgents"],
]);

/** Preview features must be asked for by name. The user's own header, if any, takes the place of this one. */
function featuresFor(body: JsonObject): Record<string, string> {
  const kind = PREVIEW_KINDS.get(textOf(body, ["definition", "kind"]) ?? "");
  const features = [kind ?? [], ROUTING.some((name) => name in body) ? "AgentEndpoints" : []].flat();
  return features.length > 0 ? { "foundry-features": features.map((name) => `${name}=V1Preview`).join(",") } : {};
}

function agents({ rest, send, definition }: Toolkit): TypeLogic {
  return {
    toDeclaration: ({ body }) => only(body, VERSIONED),
    cost: (_address, _body, live, differences) =>
      live.state === "present" && (live.failed ?? touches(differences, ...VERSIONED))
        ? { note: "adds a new version" }
        : {},
    async write(plain, request) {
      const { body, live, differences } = request;
      const call = { ...plain, headers: { ...featuresFor(body), ...plain.headers } };
      if (live.state === "present" && touches(differences, ...ROUTING)) {
        const patch = only(mergePatchFor(body, live.body, differences), ROUTING);
        const headers = {
          "content-type": "application/merge-patch+json",
          "foundry-features": "AgentEndpoints=V1Preview",
        };
        await send(call, { step: "update", method: "PATCH", headers, body: patch });
        if (!touches(differences, ...VERSIONED)) return { kind: "done" };
      }
      if (live.state !== "present" || touches(differences, "definition")) return rest.write(call, request);

      // An update makes no version of an unchanged definition, and so may drop a new description or leave a failure.
      const content = only(withKept(request, definition.fields.kept), VERSIONED);
      const answer = await send(call, {
        step: "create",
        method: "POST",
        path: "/agents/{name}/versions",
        body: content,
      });
      const ready = (textOf(answer.body, ["status"]) ?? "active") === "active";
      return ready
        ? { kind: "done", version: textOf(answer.body, ["version"]) }
        : pending({ goal: "written", link: null }, answer);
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
  auth: { kind: "entra", audience: "https://ai.azure.com", role: "Azure AI User" },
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
    update: { method: "POST", omit: ["name", ...ROUTING] },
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
      read_only: ["object", "id", "versions", "instance_identity", "blueprint"],
      closed: ["definition.environment_variables"],
      text: ["description", "metadata.*", "definition.environment_variables.*"],
      kept: ["description", "metadata"],
    },
    notes: "Compared with its latest version. A change adds one; its number is `versions.latest.version`.",
    driver: agents,
  }),
];
