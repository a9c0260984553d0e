// What the plan key is told of a resource. A secret is never compared with what the caller declares: it is masked
// first, and its place counts as not known until apply. So no part of the verdict can depend on whether a guess is right.
import { sameJson, valueAt, type Json, type JsonObject, type Path } from "../../../core/json.ts";
import { resolve } from "../../../language/resolve/resolve.ts";
import { sourceOf } from "../../../language/resolve/source.ts";
import { EXTERNAL_TRIGGER } from "../../../language/resolve/spec.ts";
import type { Catalogue, Present } from "../../../model/driver.ts";
import type { Verdict } from "../../../model/plan.ts";
import type { Declaration, Output, Spec } from "../../../model/stack.ts";
import { forMasking, unitePaths, type Applied } from "../../../planning/decide/applied.ts";
import { planResource, type ResourceFacts } from "../../../planning/decide/plan-resource.ts";
import { mask, secretOutputPaths, secretPathsOf } from "../../../planning/secrets/mask.ts";
import type { Inventory } from "../inventory.ts";
import { LOOKUPS } from "../state.ts";

/** Undefined where there is nothing to withhold. `recorded` is the declaration that was last applied. */
export function withheldVerdict(facts: ResourceFacts, recorded: Declaration | undefined): Verdict | undefined {
  const { applied, live } = facts;
  if (applied !== undefined && recorded !== undefined) return ofManaged(facts, applied, recorded);
  return live.state === "present" ? ofUnmanaged(facts) : undefined;
}

/** What the stack last looked up under this key, if that was the very same read. The plan key may make no other. */
export function appliedLookup(inventory: Inventory, catalogue: Catalogue, key: string, spec: Spec): Output | undefined {
  const lookup = inventory.state.get(LOOKUPS, key);
  if (lookup === undefined) return undefined;
  const earlier = resolve(lookup.declaration, inventory, catalogue);
  // Comparing a secret in its headers or query would test a guess.
  if (earlier.kind !== "resolved" || earlier.spec.secretTexts !== undefined) return undefined;
  const readOf = ({ address, exports, headers, query }: Spec): Json =>
    [address, exports, headers?.read, query?.read] as Json;
  return sameJson(readOf(spec), readOf({ ...earlier.spec, address: lookup.address })) ? lookup.output : undefined;
}

/** Judged by its existence alone. */
function ofUnmanaged(facts: ResourceFacts): Verdict {
  const spec = { ...facts.spec, body: {}, unknownPaths: undefined };
  const { verdict, decision } = planResource({ ...facts, spec, live: { state: "present", body: {} } });
  if (verdict.action === "conflict") return verdict;
  const { diff } = planResource({ ...facts, live: { state: "absent" } }).verdict;
  if (decision.requests !== "none") return { ...verdict, diff };
  const reason = "Already exists; the plan key does not see what it holds, so it may be changed or replaced to match";
  return { ...verdict, reason, diff };
}

function ofManaged(facts: ResourceFacts, applied: Applied, recorded: Declaration): Verdict | undefined {
  const { type, spec, live } = facts;
  const marks = forMasking(applied);
  const secretsIn = (body: JsonObject | undefined): Path[] =>
    filled(body, secretOutputPaths(type, marks, body ?? {}, undefined, facts.secrets));
  const masked = (body: JsonObject): JsonObject => mask(body, secretsIn(body)) as JsonObject;
  const inLive = live.state === "present" ? secretsIn(live.body) : [];
  const inDeclared = secretsIn(applied.spec.body);
  const inRecord = inDeclared.length > 0 || holdsOtherSecrets(applied.spec, recorded);
  if (!inRecord && inLive.length === 0) return undefined;

  const closed = [...inLive, ...secretsIn(applied.baseline), ...inDeclared];
  // Only places are looked for in the caller's body: testing its text against a secret would answer a guess.
  const declared = filled(spec.body, [...secretPathsOf(type, marks, spec.body), ...closed]);
  const { verdict, decision } = planResource({
    ...facts,
    spec: {
      ...(inRecord ? withOpenTriggers(spec, applied.spec) : spec),
      unknownPaths: unitePaths(spec.unknownPaths, declared),
    },
    applied: {
      ...applied,
      spec: { ...applied.spec, body: masked(applied.spec.body), secretTexts: undefined },
      baseline: applied.baseline && masked(applied.baseline),
      otherSecrets: unitePaths(applied.otherSecrets, closed),
    },
    live: live.state === "present" ? withMasks(live, masked) : live,
  });
  if (verdict.action === "conflict") return verdict;
  const note = "secrets are compared only at apply, which writes nothing if all is equal";
  if (decision.requests !== "none")
    return verdict.action === "update" && declared.length > 0
      ? { ...verdict, reason: `${verdict.reason}; ${note}` }
      : verdict;
  if (!inRecord) return undefined;
  // Whether even its record changes would tell whether the secrets in it were guessed.
  const open = withOpenTriggers(spec, applied.spec).unknownTriggers;
  const replacement = open ? `; it may be replaced, depending on ${open.join(", ")} (not known until apply)` : "";
  return {
    action: "record",
    reason: `Trimtab's record of it may change, since that holds secrets${replacement}`,
    diff: [],
  };
}

function filled(body: JsonObject | undefined, paths: Path[]): Path[] {
  return paths.filter((path) => valueAt(body, path) != null);
}

/** The service's words for a failure may quote a secret. */
function withMasks(live: Present, masked: (body: JsonObject) => JsonObject): Present {
  const failed = live.failed && "only the full key is shown why";
  return { ...live, body: masked(live.body), inEffect: live.inEffect && masked(live.inEffect), raw: undefined, failed };
}

/** In its headers, triggers or conditions. */
function holdsOtherSecrets(spec: Spec, recorded: Declaration): boolean {
  return (
    spec.secretTexts !== undefined ||
    (sourceOf(recorded)?.bindings.some(({ secretPaths }) => secretPaths !== undefined) ?? false)
  );
}

/** The record does not say which of its triggers came from a secret, so none is compared. */
function withOpenTriggers(spec: Spec, earlier: Spec): Spec {
  const compared = Object.keys(spec.triggers ?? {}).filter((name) => Object.hasOwn(earlier.triggers ?? {}, name));
  if (spec.externalTrigger !== undefined && earlier.externalTrigger !== undefined) compared.push(EXTERNAL_TRIGGER);
  if (compared.length === 0) return spec;
  const unknownTriggers = [...(spec.unknownTriggers ?? []), ...compared];
  return { ...spec, triggers: undefined, externalTrigger: undefined, unknownTriggers };
}
