// Looks at, and changes, what the simulated services hold. None of this is counted or delayed.
import assert from "node:assert/strict";
import type { Simulator } from "../local/simulator/simulator.ts";
import type { Resource, Resources } from "./scenario.ts";

function urlOf({ type, parent_id, name }: Resource) {
  const [, collection, version] = /(\w+)@(.+)$/.exec(type)!;
  return `https://${parent_id}/${collection === "keyValues" ? "kv" : collection}/${encodeURIComponent(name)}?api-version=${version}`;
}

const contentOf = (resource: Resource) => ({ ...resource.body, ...resource.sensitive_body });

/** What `live` has in the places that `declared` names. */
function declaredPart(live: any, declared: any): unknown {
  if (live === null || typeof live !== "object" || typeof declared !== "object") return live;
  if (Array.isArray(live)) return live.map((item, i) => declaredPart(item, declared[i]));
  return Object.fromEntries(Object.keys(declared).map((name) => [name, declaredPart(live[name], declared[name])]));
}

export async function expectLive(simulator: Simulator, resources: Resources) {
  for (const resource of Object.values(resources)) {
    const { status, body } = await simulator.request("GET", urlOf(resource));
    assert.equal(status, 200, `${urlOf(resource)} answers ${status}.`);
    assert.deepEqual(declaredPart(body, contentOf(resource)), contentOf(resource));
  }
}

export async function expectGone(simulator: Simulator, resources: Resources) {
  for (const resource of Object.values(resources))
    assert.equal((await simulator.request("GET", urlOf(resource))).status, 404, `${urlOf(resource)} is still there.`);
}

export async function seed(simulator: Simulator, resources: Resource[]) {
  for (const resource of resources) {
    const { status, body } = await simulator.request("PUT", urlOf(resource), { body: contentOf(resource) });
    assert.ok(status < 300, `${urlOf(resource)} was refused: ${JSON.stringify(body)}`);
  }
}

/** Someone else changes the last of these resources: the value of a key or secret, or a field of an index. */
export function tamper(simulator: Simulator, resources: Resources) {
  const resource = Object.values(resources).at(-1)!;
  const { fields } = resource.body;
  const change = fields ? { fields: fields.with(-1, { ...fields.at(-1), retrievable: false }) } : { value: "tampered" };
  return seed(simulator, [{ ...resource, sensitive_body: change }]);
}
