// Compares declarations with the services, level by level. Plan, apply and drift check all start here.
import { append } from "../../../core/collections.ts";
import { isSelected, type KeySelection } from "../../../core/glob.ts";
import { sameJson, type Json } from "../../../core/json.ts";
import { checkConditions } from "../../../language/resolve/conditions.ts";
import { resolve } from "../../../language/resolve/resolve.ts";
import { ServiceError, type Catalogue, type Observation, type ResourceType } from "../../../model/driver.ts";
import type { Change, Verdict } from "../../../model/plan.ts";
import type { Declaration, Exposed, Output, Protection, Resolution, Scope, Spec } from "../../../model/stack.ts";
import { unitePaths, type Applied } from "../../../planning/decide/applied.ts";
import { inLevels, namesOf } from "../../../planning/decide/levels.ts";
import { outputOf, planResource, remembered, type ResourceFacts } from "../../../planning/decide/plan-resource.ts";
import { secretPathsOf } from "../../../planning/secrets/mask.ts";
import type { Scrubber } from "../../../planning/secrets/scrubber.ts";
import { describeFailure } from "../../endpoint/on-error.ts";
import { storedDeclaration, type Inventory } from "../inventory.ts";
import { secretsOfStack, stackScrubber } from "../secrets.ts";
import type { Entry } from "../state.ts";
import type { KeyedRead, LiveReads } from "./live-reads.ts";
import { asReplacement, changeAt, checkKeyAndIdentity, refusal, type Consent } from "./rules.ts";
import { scrubSteps, secretsDeclaredIn, secretsReadIn } from "./scrub-plan.ts";
import { appliedLookup, withheldVerdict } from "./withheld.ts";

export interface PlanItem {
  declaration: Declaration;
  change: Change;
  /** What the full key would be told instead. Never shown; a saved plan goes stale by it. */
  withheld?: Verdict;
  spec?: Spec;
  seen?: Observation;
  /** Nothing is to be sent for it, nor for anything that it depends on. */
  settled?: boolean;
  /** What to remember if nothing is sent. */
  applied?: Applied;
  /** Of a lookup that has been read. */
  output?: Output;
  /** The entry that the step is about to remove. */
  removes?: Entry;
  /** Of a removal: what the file says about it, and why it may be an accident. */
  written?: Protection;
  doubt?: string;
  /** The entry that its key leaves behind, and how that read. */
  leaves?: { entry: Entry; seen?: Observation };
}

export interface PlannerOptions extends Consent {
  replacing?: KeySelection;
  hideSecrets?: boolean;
  withhold?: boolean;
  /** Of the file in hand. */
  sensitiveValues?: string[];
  /** A drift check: expressions see what is there now, not what an apply would leave. */
  checking?: boolean;
  /** Keys and identities that another run is changing. */
  busy?: { has(name: string): boolean };
}

const unknown = (reason: string): Verdict => ({ action: "unknown", reason, diff: [] });
const PENDING: Verdict = { action: "none", reason: "Read during apply", diff: [] };

export function hasUnknowns(spec: Spec): boolean {
  return spec.unknownPaths !== undefined || spec.unknownTriggers !== undefined || spec.incomplete === true;
}

export class Planner implements Scope {
  readonly hideSecrets: boolean | undefined;
  /** The first key to stand for each identity. */
  readonly claims = new Map<string, string>();
  readonly #book: Inventory;
  readonly #catalogue: Catalogue;
  readonly #reads: LiveReads;
  readonly #brief: PlannerOptions;
  readonly #secrets: Scrubber;
  readonly #levels: Declaration[][];
  readonly #exposed = new Map<string, Exposed>();
  readonly #groups = new Map<string, string[]>();
  readonly #early = new Map<Declaration, Resolution>();
  /** Names whose step is not settled; whose step will write; whose read failed. */
  readonly #unsettled = new Set<string>();
  readonly #changing = new Set<string>();
  readonly #unread = new Set<string>();

  /** Works out every address that needs no read. */
  constructor(
    book: Inventory,
    catalogue: Catalogue,
    reads: LiveReads,
    declarations: Declaration[],
    brief: PlannerOptions,
  ) {
    this.#book = book;
    this.#catalogue = catalogue;
    this.#reads = reads;
    this.#brief = brief;
    this.#secrets = stackScrubber(book, catalogue);
    this.hideSecrets = brief.hideSecrets;
    this.#levels = inLevels(declarations);
    for (const { key, group } of declarations) if (group !== undefined) append(this.#groups, group, key);
    for (const declaration of this.#levels.flat()) {
      const resolution = this.#resolve(declaration);
      const address = resolution.kind === "resolved" ? resolution.spec.address : undefined;
      this.#early.set(declaration, resolution);
      this.#exposed.set(declaration.key, { address });
      if (address && !declaration.lookup) this.#claim(address.identity, declaration.key);
    }
  }

  get(key: string): Exposed | undefined {
    return this.#exposed.get(key) ?? this.#book.get(key);
  }

  members(group: string): string[] {
    return this.#brief.checking ? this.#book.members(group) : (this.#groups.get(group) ?? []);
  }

  /** Its spec as far as it is known before any read. */
  earlySpec(declaration: Declaration): Spec | undefined {
    const resolution = this.#early.get(declaration);
    return resolution?.kind === "resolved" ? resolution.spec : undefined;
  }

  /** `alongside` are further reads that can share list calls with these. */
  async run(chosen: (declaration: Declaration) => boolean, alongside: KeyedRead[] = []): Promise<PlanItem[]> {
    const levels = this.#levels.map((level) => level.filter(chosen));
    const independent = levels.flat().filter(({ lookup, dependsOn }) => !(lookup && dependsOn?.length));
    await this.#fetch(
      independent.map((declaration) => [declaration, this.#early.get(declaration) as Resolution]),
      alongside,
    );
    const steps: PlanItem[] = [];
    for (const level of levels) {
      const resolved = level.map((declaration): [Declaration, Resolution] => [declaration, this.#resolve(declaration)]);
      await this.#fetch(resolved.filter(([declaration]) => declaration.dependsOn !== undefined));
      for (const [declaration, resolution] of resolved) steps.push(this.#noted(this.#step(declaration, resolution)));
    }
    return scrubSteps(steps, () => this.#secretsMet(steps));
  }

  #secretsMet(steps: PlanItem[]): { given: string[]; read: string[] } {
    const { checking, sensitiveValues = [] } = this.#brief;
    // The plan key chooses what is read and which places count as secret, so it would learn from where those match.
    const read = this.hideSecrets ? [] : secretsReadIn(steps, this.#catalogue);
    // In a check no text is a caller's.
    if (checking) return { given: [...secretsOfStack(this.#book, this.#catalogue), ...read], read: [] };
    return { given: [...sensitiveValues, ...secretsDeclaredIn(steps, this.#catalogue)], read };
  }

  #resolve(declaration: Declaration): Resolution {
    return declaration.spec
      ? { kind: "resolved", spec: declaration.spec }
      : resolve(declaration, this, this.#catalogue);
  }

  #claim(identity: string, key: string): string {
    if (!this.claims.has(identity)) this.claims.set(identity, key);
    return this.claims.get(identity) ?? key;
  }

  #dependsOnAny({ dependsOn }: Declaration, names: Set<string>): string | undefined {
    return dependsOn?.find((name) => names.has(name));
  }

  /** Nothing where it cannot, or must not, be read until apply. */
  #readingOf(declaration: Declaration, resolution: Resolution): KeyedRead | undefined {
    if (resolution.kind !== "resolved") return undefined;
    const { spec } = resolution;
    const { key, lookup } = declaration;
    const type = this.#catalogue.find(spec.address.type);
    if (type === undefined || (lookup && (spec.incomplete || this.#dependsOnAny(declaration, this.#changing))))
      return undefined;
    if (lookup && this.#brief.withhold && !appliedLookup(this.#book, this.#catalogue, key, spec)) return undefined;
    const applied = this.#book.at(spec.address.identity)?.applied;
    // The plan key's own headers or query could ask for more than the stack reads, such as an earlier revision.
    const read = this.#brief.withhold && applied && !lookup ? { ...applied.spec, address: spec.address } : spec;
    return { key, type, spec: read, remoteId: applied?.remoteId, readOnly: lookup, awaited: !this.#brief.checking };
  }

  async #fetch(resolved: [Declaration, Resolution][], alongside: KeyedRead[] = []): Promise<void> {
    const readings = resolved.flatMap(([declaration, resolution]) => this.#readingOf(declaration, resolution) ?? []);
    const strangers = readings.filter(
      ({ spec, readOnly }) => readOnly ?? !this.#book.at(spec.address.identity)?.applied,
    );
    await this.#reads.fetch([...readings, ...alongside], new Set(strangers.map(({ spec }) => spec.address.endpoint)));
  }

  #noted(step: PlanItem): PlanItem {
    const { declaration, change, spec } = step;
    const known = step.output ?? step.applied?.output;
    const last = this.#brief.checking && change.action !== "unknown" ? this.#book.get(declaration.key) : undefined;
    this.#exposed.set(declaration.key, { address: spec?.address, output: known ?? last?.output });
    const settled = step.settled === true && this.#dependsOnAny(declaration, this.#unsettled) === undefined;
    for (const name of namesOf(declaration)) {
      if (!settled) this.#unsettled.add(name);
      if (known === undefined && !this.#brief.checking) this.#changing.add(name);
      if (change.action === "unknown") this.#unread.add(name);
    }
    return settled === step.settled ? step : { ...step, settled };
  }

  #step(declaration: Declaration, resolution: Resolution): PlanItem {
    const { key, lookup } = declaration;
    const blind = this.#dependsOnAny(declaration, this.#unread);
    const withoutAddress = (type: string, verdict: Verdict): PlanItem => ({
      declaration,
      change: { key, id: null, type, ...verdict },
    });
    if (resolution.kind === "invalid") {
      const type = this.#book.get(key)?.address?.type ?? "";
      return withoutAddress(type, this.#brief.checking ? unknown(resolution.message) : refusal(resolution.message));
    }
    if (resolution.kind === "deferred") {
      if (blind !== undefined || this.#brief.checking) {
        return withoutAddress(
          resolution.type,
          unknown(`It depends on ${blind ?? "something"}, which could not be read`),
        );
      }
      const action = this.#book.under(key) ? "update" : "create";
      const verdict = { action, reason: "Its address is not known until apply", diff: [] } satisfies Verdict;
      return withoutAddress(resolution.type, lookup ? PENDING : verdict);
    }
    const { spec } = resolution;
    const step = (verdict: Verdict): PlanItem => ({ declaration, spec, change: changeAt(key, spec.address, verdict) });
    if (blind !== undefined && hasUnknowns(spec))
      return step(unknown(`It depends on ${blind}, which could not be read`));
    if (this.#brief.checking && hasUnknowns(spec))
      return step(unknown("Something that it refers to has not been applied"));
    const precondition = checkConditions(declaration, "precondition", this);
    if (precondition.kind === "fails") return step(refusal(precondition.message));
    if (!this.#catalogue.find(spec.address.type)) return step(unknown(`Its type is no longer in TRIMTAB_TYPES`));
    const reading = this.#readingOf(declaration, resolution);
    if (reading === undefined) return step(PENDING);

    const live = this.#reads.result(reading);
    if (live.state === "failed") {
      return step(unknown(this.#whyUnread(live.error, reading)));
    }
    const result = lookup
      ? this.#lookupStep(declaration, spec, reading.type, live)
      : this.#resourceStep(declaration, spec, reading.type, live);
    const { verdict, ...rest } = result;
    return { ...step(verdict), ...rest, settled: rest.settled === true && precondition.kind === "holds" };
  }

  #whyUnread(error: unknown, { type, spec, readOnly }: KeyedRead): string {
    const earlier = this.#book.at(spec.address.identity)?.applied?.spec;
    // A service may echo the caller's own text, and scrubbing that would tell them when it matches a secret.
    if (this.hideSecrets && earlier && (earlier.secretTexts ?? secretPathsOf(type, earlier, earlier.body)).length > 0) {
      const cause = error instanceof ServiceError ? [error.kind, error.details.status].join(" ").trim() : "driver";
      return `It could not be read (${cause}). It holds secrets, so only the full key is shown the service's words`;
    }
    const { message, next } = describeFailure(error, type, earlier ? [spec, earlier] : [spec]);
    const told = next === undefined ? message : `${message} ${next}`;
    // The plan key's read of a managed resource is the stack's own, so the answer echoes nothing that the caller wrote.
    const mayEchoGuess = this.hideSecrets === true && !(this.#brief.withhold && earlier && !readOnly);
    return mayEchoGuess ? told : this.#secrets.clean(told);
  }

  #lookupStep(
    declaration: Declaration,
    spec: Spec,
    type: ResourceType,
    live: Observation,
  ): Partial<PlanItem> & { verdict: Verdict } {
    if (live.state !== "present") return { verdict: unknown("It does not exist") };
    const { address } = spec;
    const alsoSecret = this.#reads.owner(address.endpoint, address.identity)?.secretPaths;
    const read = outputOf(type, spec, live, { alsoSecret, secrets: this.#secrets });
    // The claim that marks a secret ends when its owner releases it.
    const last = this.#brief.withhold ? this.#book.get(declaration.key)?.output : undefined;
    const output = last ? { ...read, secretPaths: unitePaths(read.secretPaths, last.secretPaths) } : read;
    const postcondition = checkConditions(declaration, "postcondition", this, { address, output });
    if (postcondition.kind === "fails") return { verdict: unknown(postcondition.message) };
    return { verdict: { action: "none", reason: "Read", diff: [] }, output, settled: postcondition.kind === "holds" };
  }

  #resourceStep(
    declaration: Declaration,
    spec: Spec,
    type: ResourceType,
    live: Observation,
  ): Partial<PlanItem> & { verdict: Verdict } {
    const { address } = spec;
    const brief = this.#brief;
    const first = this.#claim(address.identity, declaration.key);
    if (first !== declaration.key) return { verdict: refusal(`${first} declares the same resource`) };
    const entry = this.#book.at(address.identity);
    const origin = brief.checking ? (this.#book.under(declaration.key)?.origin ?? "file") : "file";
    const isClaimed = (identity: string): boolean => this.claims.has(identity);
    const place = checkKeyAndIdentity(this.#book, this.#catalogue, { declaration, spec, origin, isClaimed }, brief);
    if (place && "refused" in place) return { verdict: place.refused };

    // Another run has sent its write and not yet recorded it. An apply waits for that, and then reads again.
    if (entry && !entry.applied && !entry.error && live.state === "present") {
      return {
        verdict: {
          action: "update",
          reason: "An unfinished run is making it; it is compared once that ends",
          diff: [],
        },
      };
    }

    const earlier = entry?.applied;
    const facts: ResourceFacts = {
      stack: this.#book.name,
      type,
      spec,
      applied: earlier,
      live,
      owner: earlier ? undefined : this.#reads.owner(address.endpoint, address.identity)?.stack,
      forceReplace: isSelected(brief.replacing, declaration),
      allowDataLoss: isSelected(brief.consented, declaration),
      repairing: brief.repairing,
      secrets: this.#secrets,
    };
    const { verdict, decision } = planResource(facts);
    const placed = (told: Verdict): Verdict => (place ? asReplacement(told, address, place.left, place.removal) : told);
    const leaves = place && { entry: place.left };
    const discreet = brief.withhold ? withheldVerdict(facts, entry?.declaration) : undefined;
    if (discreet) return { verdict: placed(discreet), withheld: placed(verdict), seen: live, leaves };

    const quiet = decision.requests === "none" && verdict.action !== "conflict";
    const applied =
      quiet || (brief.checking && earlier && live.state === "present")
        ? remembered(type, spec, earlier, live, this.#secrets)
        : undefined;
    const shown = placed(verdict);
    if (!quiet || applied === undefined) return { verdict: shown, seen: live, applied, leaves };

    const postcondition = checkConditions(declaration, "postcondition", this, { address, output: applied.output });
    if (postcondition.kind === "fails") return { verdict: refusal(postcondition.message), seen: live, applied };
    const contested = brief.busy?.has(address.identity) === true || brief.busy?.has(declaration.key) === true;
    // The endpoint must hear of a new claim or new secrets, and follow a write that nobody saw finish.
    const local =
      earlier !== undefined &&
      (earlier.baseline !== undefined || live.state !== "present") &&
      sameJson(earlier.spec.secretPaths, spec.secretPaths);
    const settled = local && !place && !contested && !hasUnknowns(spec) && postcondition.kind === "holds";
    const restated =
      shown.action === "none" && entry !== undefined && (!local || isRestated(entry, declaration, origin));
    const reason =
      entry?.declaration.key === declaration.key
        ? "Only Trimtab's record of it changes"
        : `Renamed from ${String(entry?.declaration.key)}`;
    return {
      verdict: restated ? { ...shown, action: "record", reason } : shown,
      seen: contested ? undefined : live,
      applied,
      settled,
      leaves,
    };
  }
}

function isRestated(entry: Entry, declaration: Declaration, origin: Entry["origin"]): boolean {
  const kept = entry.declaration as unknown as Json;
  return (
    entry.retired === true ||
    entry.origin !== origin ||
    !sameJson(kept, storedDeclaration(declaration).declaration as unknown as Json)
  );
}
