// The resources whose lives the fault schedules play.
import assert from "node:assert/strict";
import type { Simulator } from "../../local/simulator/simulator.ts";
import { dataset, index, key, secret, urls } from "../engine/stacks.ts";

export interface Scenario {
  declare: (host: string, name: string, value: string, trigger: number) => object;
  url: (host: string, name: string) => string;
  body: (name: string, value: string) => object;
  valueIn: (body: any) => string;
  /** Replaced by a new name; otherwise by a trigger, in place. */
  renames?: boolean;
  byMessage?: boolean;
  /** Asserts what else a read must show. */
  check?: (body: any, value: string) => void;
  /** Where it keeps versions. `restart` says that a replacement begins them anew. */
  versions?: { list: (host: string, name: string) => string; member: string; restart?: boolean };
  /** What someone else does once it is made. */
  afterCreate?: (simulator: Simulator, url: string) => Promise<void>;
  /** Someone else's change, where a PUT does not do. */
  tamper?: (simulator: Simulator, url: string, body: object) => Promise<unknown>;
}

const triggered = (trigger: number) => ({ replace_triggers_external_values: trigger });
const keys = {
  url: urls.key,
  body: (_: string, value: string) => ({ value }),
  valueIn: (body: any) => body.value,
};
const secrets = { ...keys, url: urls.secret, versions: { list: urls.versions, member: "value" } };

/** Someone else's call, followed to its end. */
async function carryOut(simulator: Simulator, method: string, url: string, body?: object) {
  const { status } = await simulator.request(method, url, { body });
  assert.ok(status < 300, `${method} ${url} answered ${status}`);
  simulator.advance(5000);
}

const below = (url: string, path: string) => url.replace("?", `/${path}?`);
const triggerBody = (_: string, description: string) => ({ properties: { type: "ScheduleTrigger", description } });

/** Each change is a stop, a write or delete, and a start. */
const startedTrigger: Scenario = {
  declare: (host, name, value, n) => ({
    type: "Microsoft.Synapse/workspaces/triggers@2020-12-01",
    parent_id: `${host}.dev.azuresynapse.net`,
    name,
    body: triggerBody(name, value),
    ...triggered(n),
  }),
  url: (host, name) => `https://${host}.dev.azuresynapse.net/triggers/${name}?api-version=2020-12-01`,
  body: triggerBody,
  valueIn: (body) => body.properties.description,
  check: (body, value) => assert.equal(body.properties.runtimeState, value === "one" ? "Stopped" : "Started"),
  afterCreate: (simulator, url) => carryOut(simulator, "POST", below(url, "start")),
  async tamper(simulator, url, body) {
    await carryOut(simulator, "POST", below(url, "stop"));
    await carryOut(simulator, "PUT", url, body);
    await carryOut(simulator, "POST", below(url, "start"));
  },
};

const agentBody = (_: string, value: string) => ({
  definition: { kind: "prompt", model: "m", instructions: value },
  agent_card: { version: "1", description: value, skills: [] },
  state: value === "one" ? "enabled" : "disabled",
});
const agentUrl = (host: string, name: string) =>
  `https://${host}.services.ai.azure.com/api/projects/shop/agents/${name}?api-version=v1`;

/** Its update is three calls: it is disabled, its card is patched, and it gets a version. */
const agent: Scenario = {
  declare: (host, name, value, n) => ({
    type: "Microsoft.Foundry/agents@v1",
    parent_id: `${host}.services.ai.azure.com/api/projects/shop`,
    name,
    body: agentBody(name, value),
    ...triggered(n),
  }),
  url: agentUrl,
  body: agentBody,
  valueIn: (body) => body.versions.latest.definition.instructions,
  check: (body, value) =>
    assert.deepEqual([body.state, body.agent_card.description], [agentBody("", value).state, value]),
  versions: { list: (host, name) => below(agentUrl(host, name), "versions"), member: "data", restart: true },
  tamper: (simulator, url, body) => carryOut(simulator, "POST", url, body),
};

export const SCENARIOS: Scenario[] = [
  startedTrigger,
  agent,
  { ...keys, declare: (host, name, value, n) => key(host, name, value, { locks: ["a", "b"], ...triggered(n) }) },
  { ...secrets, declare: (host, name, value) => secret(host, name, value, { on_delete: "purge" }), renames: true },
  { ...secrets, declare: (host, name, value, n) => secret(host, name, value, triggered(n)), byMessage: true },
  {
    declare: (host, name, value, n) => dataset(host, name, value, triggered(n)),
    url: urls.dataset,
    body: (_, value) => dataset("", "", value).body,
    valueIn: (body) => body.properties.description,
  },
  {
    declare: (host, name, value, n) => ({ ...index(host, name), body: indexBody(name, value), ...triggered(n) }),
    url: urls.index,
    body: indexBody,
    valueIn: (body) => body.corsOptions.allowedOrigins[0],
  },
  { ...keys, declare: (host, name, value) => key(host, name, value), renames: true, byMessage: true },
];

function indexBody(name: string, value: string) {
  return { name, ...index("", "").body, corsOptions: { allowedOrigins: [value] } };
}

export function tamperWith(scenario: Scenario, simulator: Simulator, host: string, name: string) {
  const [url, body] = [scenario.url(host, name), scenario.body(name, "tampered")];
  return scenario.tamper?.(simulator, url, body) ?? carryOut(simulator, "PUT", url, body);
}
