// A small stack for each service, taken through its life by Trimtab.
import { mergePatch } from "../../shared/core/json.ts";
import type { Run } from "../../shared/model/run.ts";
import type { Deployment } from "../support/deployment.ts";
import type { EndpointName } from "./endpoints.ts";
import { agentDefinition, certificatePolicy, indexNamed, pipelineNamed, triggerFor } from "./samples.ts";
import type { LiveService } from "./service.ts";
import { Disagreement, expectStatus, type Trial } from "./trial.ts";

interface Sample {
  type: string;
  /** The part of `parent_id` after the endpoint. */
  below?: string;
  /** Where it is read, if that is not `/<type>`. */
  collection?: string;
  version?: string;
  name: string;
  body: object;
  change?: object;
}

const tagged = { tags: { stage: "two" } };
const described = { description: "two" };
const inProperties = { properties: described };

/** What is named comes before what names it. */
// prettier-ignore
const STACKS: Partial<Record<EndpointName, (service: LiveService) => Sample[]>> = {
  APP_CONFIGURATION: (service) => [
    { type: "keyValues", collection: "/kv", name: service.named("key"), body: { value: "one" }, change: { value: "two" } },
    { type: "keyValues", collection: "/kv", name: `.appconfig.featureflag/${service.named("flag")}`, body: { value: { enabled: false } }, change: { value: { enabled: true } } },
  ],
  KEY_VAULT: (service) => [
    { type: "secrets", name: service.named("secret"), body: { value: "first value" }, change: { value: "second value" } },
    { type: "keys", name: service.named("key"), body: { kty: "EC", crv: "P-256" }, change: tagged },
    { type: "certificates", name: service.named("certificate"), body: { policy: certificatePolicy }, change: tagged },
  ],
  SEARCH: (service) => [
    { type: "synonymmaps", name: service.named("words"), body: { format: "solr", synonyms: "a, b" }, change: { synonyms: "a, c" } },
    { type: "indexes", name: service.named("goods"), body: indexNamed(service.named("goods")), change: described },
    { type: "aliases", name: service.named("current"), body: { indexes: [service.named("goods")] } },
  ],
  FOUNDRY: (service) => [
    { type: "agents", name: service.named("agent"), body: { definition: agentDefinition(service) }, change: { definition: { instructions: "two" } } },
  ],
  SYNAPSE: (service) => [
    { type: "pipelines", name: service.named("wait"), body: pipelineNamed(service.named("wait")), change: inProperties },
    { type: "triggers", name: service.named("yearly"), body: triggerFor(service.named("wait")), change: inProperties },
  ],
  PURVIEW: (service) => [
    { type: "Account/collections", collection: "/account/collections", version: "2019-11-01-preview", name: service.named("sales"), body: { description: "one" }, change: described },
    {
      type: "Scanning/classificationrules", below: "/scan", collection: "/scan/classificationrules", name: service.named("rule"), change: inProperties,
      body: { kind: "Custom", properties: { classificationName: "MICROSOFT.PERSONAL.EMAIL", columnPatterns: [{ kind: "Regex", pattern: `^${service.named("column")}$` }] } },
    },
  ],
  DIGITAL_TWINS(service) {
    const model = `dtmi:${service.surroundings.prefix}:Room;1`;
    const contents = [{ "@type": "Property", name: "floor", schema: "integer" }];
    return [
      { type: "models", name: model, body: { "@id": model, "@type": "Interface", "@context": "dtmi:dtdl:context;2", contents } },
      { type: "digitaltwins", name: service.named("hall"), body: { $metadata: { $model: model }, floor: 1 }, change: { floor: 2 } },
    ];
  },
  IOT_CENTRAL: (service) => [
    { type: "organizations", collection: "/api/organizations", name: service.named("plant"), body: { displayName: "one" }, change: { displayName: "two" } },
    { type: "devices", collection: "/api/devices", name: service.named("pump"), body: { organizations: [service.named("plant")] }, change: { displayName: "two" } },
  ],
  DEVICE_UPDATE: (service) => [
    { type: "groups", collection: "/management/groups", version: "2021-06-01-preview", name: service.named("fleet"), body: { tags: [service.named("one")] }, change: { tags: [service.named("two")] } },
  ],
};

const pathOf = ({ type, collection = `/${type}`, name }: Sample) => `${collection}/${encodeURIComponent(name)}`;

export function lifecyclesOn(trimtab: Deployment): Trial[] {
  return Object.entries(STACKS).map(([endpoint, samplesFor]) => ({
    endpoint: endpoint as EndpointName,
    belief: "a stack is created, updated and destroyed, and has nothing left to do after each apply",
    run: (service) => live(trimtab, service, samplesFor(service)),
  }));
}

async function live(trimtab: Deployment, service: LiveService, samples: Sample[]): Promise<void> {
  const { endpoint, surroundings } = service;
  const stack = service.named(endpoint.name);
  const declare = (bodyOf: (sample: Sample) => unknown) => {
    const resources = samples.map((sample, i) => {
      const type = `${endpoint.family}/${sample.type}@${sample.version ?? endpoint.version}`;
      return [
        `resource_${i}`,
        { type, parent_id: endpoint.base + (sample.below ?? ""), name: sample.name, body: bodyOf(sample) },
      ];
    });
    return { stack, resources: Object.fromEntries(resources) };
  };

  async function apply(stage: string, document: object): Promise<void> {
    let run = await trimtab.begin(document);
    try {
      while (!run.done) {
        surroundings.signal.throwIfAborted();
        run = await trimtab.get<Run>(`/api/runs/${run.id}?wait=2`);
      }
    } finally {
      // Nothing may be written once the clean-up has begun.
      if (!run.done) await trimtab.kill();
    }
    if (run.status === "succeeded") return;
    const errors = [...run.resources, run].flatMap(({ error }) => error?.message ?? []);
    throw new Disagreement(`The ${stage} ended as ${run.status}: ${errors.join(" ")}`);
  }

  async function settle(stage: string, document: object): Promise<void> {
    await apply(stage, document);
    const open = (await trimtab.plan(document)).changes.filter(({ action }) => action !== "none");
    if (open.length > 0)
      throw new Disagreement(`After the ${stage}: ${open.map(({ id, reason }) => `${id}: ${reason}`).join("; ")}`);
    for (const sample of samples)
      expectStatus(await service.call("GET", pathOf(sample), { version: sample.version }), 200);
  }

  for (const sample of samples) service.removeLater(pathOf(sample), sample.version);
  await settle(
    "create",
    declare(({ body }) => body),
  );
  await settle(
    "update",
    declare(({ body, change = {} }) => mergePatch(body as any, change as any)),
  );
  await apply("destroy", { stack, destroy: true });
  for (const sample of samples)
    expectStatus(await service.call("GET", pathOf(sample), { version: sample.version }), 404);
}
