// A stack's outputs, as callers are told of them.
import type { Json, JsonObject } from "../../../core/json.ts";
import { evaluateOutputs } from "../../../language/resolve/outputs.ts";
import type { Scope } from "../../../model/stack.ts";
import { echoPaths } from "../../../planning/secrets/mask.ts";
import { NO_SECRETS, SENSITIVE, type Scrubber } from "../../../core/secrets/scrubber.ts";
import type { Inventory } from "../inventory.ts";
import { FILE, SOLE_KEY } from "../state.ts";

const NOT_KNOWN = "(known after apply)";

export function showOutputs(
  templates: JsonObject,
  scope: Scope,
  reveal = false,
  secrets = NO_SECRETS,
): { outputs: JsonObject; problems: string[] } {
  const problems: string[] = [];
  const outputs = evaluateOutputs(templates, scope, (value) => echoPaths(value, secrets).length > 0);
  const shown = Object.entries(outputs).map(([name, output]): [string, Json] => {
    if (output.kind === "known") return [name, output.sensitive && !reveal ? SENSITIVE : output.value];
    if (output.kind === "invalid") problems.push(`Output ${name}: ${output.message}`);
    return [name, NOT_KNOWN];
  });
  return { outputs: Object.fromEntries(shown), problems };
}

export function stackOutputs(inventory: Inventory, reveal = false, secrets?: Scrubber): ReturnType<typeof showOutputs> {
  return showOutputs(inventory.state.get(FILE, SOLE_KEY)?.outputs ?? {}, inventory, reveal, secrets);
}
