// Bodies that both the lifecycles and the probes send. None of them runs anything or costs anything by the hour.
import { variableOf } from "./endpoints.ts";
import type { LiveService } from "./service.ts";

export const certificatePolicy = { issuer: { name: "Self" }, x509_props: { subject: "CN=trimtab.example" } };

export const indexNamed = (name: string) => ({ name, fields: [{ name: "id", type: "Edm.String", key: true }] });

export const agentDefinition = ({ surroundings }: LiveService) => ({
  kind: "prompt",
  model: surroundings.environment[variableOf("FOUNDRY_MODEL")] ?? "gpt-4o-mini",
  instructions: "one",
});

export const pipelineNamed = (name: string) => ({
  name,
  properties: { activities: [{ name: "wait", type: "Wait", typeProperties: { waitTimeInSeconds: 1 } }] },
});

/** It would first fire in 2099. */
export const triggerFor = (pipeline: string) => ({
  properties: {
    type: "ScheduleTrigger",
    typeProperties: {
      recurrence: { frequency: "Month", interval: 12, startTime: "2099-01-01T00:00:00Z", timeZone: "UTC" },
    },
    pipelines: [{ pipelineReference: { type: "PipelineReference", referenceName: pipeline } }],
  },
});
