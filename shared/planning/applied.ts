import type { JsonObject } from "../core/json.ts";
import type { Output, Spec } from "../stack/model.ts";

/** What Trimtab remembers of a resource that it manages. */
export interface Applied {
  /** The declaration as last applied. */
  spec: Spec;
  /** The read-back of our own write, in write shape. Missing when a write was accepted but never seen to finish. */
  baseline?: JsonObject;
  /** The ETag or version that goes with the baseline. */
  version?: string;
  remoteId?: string;
  /** Members that only the write's answer had. */
  once?: JsonObject;
  output: Output;
  /** Its create failed and left something behind, which the next apply replaces. */
  broken?: boolean;
}
