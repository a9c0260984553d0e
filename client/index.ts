export { TrimtabClient, type WaitOptions } from "./client.ts";
export { enqueue, type QueueAccount, type ResourceMessage } from "./enqueue.ts";
export { TrimtabError, type Connection } from "./transport.ts";
export type { DiscoverInput, DriftInput, RestoreInput, RunOptions } from "../shared/api/inputs.ts";
export type {
  Action,
  Change,
  Diagnosis,
  Discovery,
  FieldDiff,
  Health,
  Plan,
  PlanList,
  Problem,
  Resource,
  Run,
  RunList,
  RunResource,
  StackExport,
  StackList,
  StackState,
} from "../shared/api/views.ts";
export type { Json, JsonObject } from "../shared/core/json.ts";
