// Which stack owns each resource of an endpoint.
import type { Path } from "../../core/json.ts";
import { collection } from "../../storage/state.ts";

export interface Owner {
  stack: string;
  /** So that whoever looks the resource up treats them as secret too. */
  secretPaths?: Path[];
}

/** By identity. */
export const OWNERS = collection<Owner>("owner");
