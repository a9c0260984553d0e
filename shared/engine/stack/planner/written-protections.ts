// What the file in hand says about deleting each of a stack's resources, also those that it no longer declares.
import { defaultsName } from "../../../language/compile/protections.ts";
import { protectionOfRequest } from "../../../language/compile/request.ts";
import type { Address, Catalogue } from "../../../model/driver.ts";
import type { Declaration, Protection } from "../../../model/stack.ts";
import { withProtection } from "../../../planning/decide/destruction.ts";
import type { ApplyInstruction } from "../active-run.ts";
import { addressOf, type Inventory } from "../inventory.ts";
import { FILE, SOLE_KEY } from "../state.ts";
import type { Planner } from "./planner.ts";
import { protectionOfSpec, type ProtectionOf } from "./rules.ts";

export function writtenProtections(
  { inventory, catalogue }: { inventory: Inventory; catalogue: Catalogue },
  instruction: ApplyInstruction,
  planner: Planner,
): ProtectionOf {
  const listed = new Map(instruction.stack?.protections ?? instruction.protections);
  const lastFile = inventory.state.get(FILE, SOLE_KEY)?.context;

  /** Only what is new counts, or a resource that had lifted the defaults' protection could never be dropped. */
  function newlyByDefault({ type, apiVersion }: Address): Protection | undefined {
    const now = listed.get(defaultsName(type));
    const before = now && protectionOfRequest({ resource: { type: `${type}@${apiVersion}` } }, lastFile, catalogue);
    if (now === undefined || before === undefined) return undefined;
    return {
      preventDestroy: before.preventDestroy ? undefined : now.preventDestroy,
      onDelete: now.onDelete === before.onDelete ? undefined : now.onDelete,
    };
  }

  let byKey: Map<string, Declaration> | undefined;
  return (entry) => {
    const { key, group = key } = entry.declaration;
    const address = addressOf(entry);
    byKey ??= new Map(instruction.stack?.declarations.map((declaration) => [declaration.key, declaration]));
    const declaration = byKey.get(planner.claims.get(address.identity) ?? key);
    const spec = declaration && planner.earlySpec(declaration);
    const own =
      listed.get(address.identity) ?? (spec && protectionOfSpec(spec)) ?? listed.get(key) ?? listed.get(group);
    if (own !== undefined) return own;
    const added = newlyByDefault(address);
    return added && entry.applied && withProtection(protectionOfSpec(entry.applied.spec), added);
  };
}
