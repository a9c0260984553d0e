// Turns a stack's state into answers of the API. This is where its secrets are masked.
import type { Json, JsonObject } from "../../core/json.ts";
import { iso } from "../../core/time.ts";
import { evaluateOutputs } from "../../language/resolve/outputs.ts";
import type { Catalogue } from "../../model/driver.ts";
import { actionSchema, type Action } from "../../model/plan.ts";
import { runResourceSchema, type Run, type RunSummary } from "../../model/run.ts";
import type { Scope } from "../../model/stack.ts";
import { resourceStatusSchema, type Resource, type ResourceSummary, type StackSummary } from "../../model/status.ts";
import { forMasking } from "../../planning/decide/applied.ts";
import { namesOf } from "../../planning/decide/levels.ts";
import { echoPaths, mask, maskField, secretPathsOf, SENSITIVE } from "../../planning/secrets/mask.ts";
import { scrubDiff, scrubFailure, scrubOutput } from "../../planning/secrets/scrubbed.ts";
import { NO_SECRETS, type Scrubber } from "../../planning/secrets/scrubber.ts";
import { addressOf, type Inventory } from "./inventory.ts";
import { stackScrubber } from "./secrets.ts";
import { FILE, isOver, itemsOf, ONLY, RECENT, RUNS, type ActiveRun, type Entry, type Submission } from "./state.ts";

const NOT_KNOWN = "(known after apply)";

function tally<K extends string>(keys: readonly K[], items: K[]): Record<K, number> {
  const counts = Object.fromEntries(keys.map((key) => [key, 0])) as Record<K, number>;
  for (const item of items) counts[item]++;
  return counts;
}

export function summarize(changes: { action: Action }[]): Record<Action, number> {
  return tally(
    actionSchema.options,
    changes.map((change) => change.action),
  );
}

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

export function stackOutputs(book: Inventory, reveal = false, secrets?: Scrubber): ReturnType<typeof showOutputs> {
  return showOutputs(book.state.get(FILE, ONLY)?.outputs ?? {}, book, reveal, secrets);
}

/** A run that no worker has seen yet. */
export function queuedRun(stack: string, kind: Run["kind"], submission: Submission): Run {
  return {
    id: submission.id,
    stack,
    kind,
    status: "queued",
    done: false,
    request_id: submission.requestId,
    plan_id: submission.planId,
    summary: summarize([]),
    counts: tally(runResourceSchema.shape.status.options, []),
    created_at: iso(submission.createdAt),
    revision: 0,
    resources: [],
    skipped: [],
    outputs: {},
  };
}

export function showRun(book: Inventory, run: ActiveRun): Run {
  const { ended } = run;
  const nodes = [...book.state.all(itemsOf(run.id)).values()];
  const counted = nodes.filter(({ aside, goal, view }) => !aside && (goal !== "lookup" || view.action !== "none"));
  const summary = summarize(counted.map(({ view }) => view));
  const open = new Set(nodes.flatMap((node) => (isOver(node) ? [] : namesOf(node.declaration))));
  const resources = nodes
    .filter(
      ({ goal, view }) =>
        goal !== "pass" && (view.action !== "none" || view.status !== "succeeded" || run.kind === "request"),
    )
    .map(({ view, declaration }) => {
      const awaited = view.status === "pending" ? declaration.dependsOn?.find((name) => open.has(name)) : undefined;
      return awaited === undefined ? view : { ...view, waiting: { reason: `Waiting for ${awaited}` } };
    });
  return {
    ...queuedRun(book.name, run.kind as Run["kind"], run),
    status: ended?.status ?? (run.started || run.survey ? "running" : "queued"),
    done: ended !== undefined,
    summary: { ...summary, none: summary.none + run.unchanged },
    counts: tally(
      runResourceSchema.shape.status.options,
      resources.map(({ status }) => status),
    ),
    error: ended?.error,
    ended_at: ended && iso(ended.at),
    revision: run.revision,
    resources,
    skipped: run.skipped,
    outputs: ended?.outputs ?? {},
  };
}

export function runSummaryOf(run: Run): RunSummary {
  const { id, stack, kind, status, done, request_id, plan_id, summary, counts, error, created_at, ended_at } = run;
  return { id, stack, kind, status, done, request_id, plan_id, summary, counts, error, created_at, ended_at };
}

function shownRuns(book: Inventory): ActiveRun[] {
  return [...book.state.all(RUNS).values()].filter((run) => run.kind !== "plan" && (!run.scheduled || run.news));
}

const newestFirst = (a: RunSummary, b: RunSummary): number => b.created_at.localeCompare(a.created_at);

export function listRuns(book: Inventory, most: number): RunSummary[] {
  const active = shownRuns(book)
    .sort((a, b) => b.generation - a.generation)
    .slice(0, most);
  const all = new Map([
    ...book.state.all(RECENT),
    ...active.map((run) => [run.id, runSummaryOf(showRun(book, run))] as const),
  ]);
  return [...all.values()].sort(newestFirst).slice(0, most);
}

/** The identities that some run has yet to finish with. */
export function changingIn(book: Inventory): Set<string | undefined> {
  const changing = new Set<string | undefined>();
  for (const id of book.state.all(RUNS).keys()) {
    for (const node of book.state.all(itemsOf(id)).values()) {
      if (node.goal !== "lookup" && node.goal !== "pass" && !isOver(node)) changing.add(node.identity);
    }
  }
  return changing;
}

function statusOf(entry: Entry, changing: Set<string | undefined>): ResourceSummary["status"] {
  if (changing.has(addressOf(entry).identity)) return "changing";
  if (entry.error !== undefined || entry.retired || entry.applied === undefined) return "failed";
  return entry.drift?.status ?? "in_sync";
}

export function showStackSummary(book: Inventory): StackSummary {
  const changing = changingIn(book);
  const { lastSweep } = book.meta;
  return {
    stack: book.name,
    counts: tally(
      resourceStatusSchema.options,
      book.entries().map((entry) => statusOf(entry, changing)),
    ),
    last_sweep: lastSweep === undefined ? undefined : iso(lastSweep),
    last_run: listRuns(book, 1)[0],
  };
}

/** What was recorded is scrubbed again, since the stack may have gained a secret that it holds. */
export function showResourceSummary(
  book: Inventory,
  entry: Entry,
  changing: Set<string | undefined>,
  secrets: Scrubber,
): ResourceSummary {
  const { id, type, label } = addressOf(entry);
  const { key, dependsOn = [] } = entry.declaration;
  const named = entry.references?.flatMap((identity) => book.at(identity)?.declaration.key ?? []) ?? [];
  const drift = entry.drift && scrubDiff(entry.drift, { all: secrets, given: secrets });
  const trouble = entry.error?.message ?? drift?.reason;
  return {
    key,
    id,
    type,
    label,
    origin: entry.origin,
    status: statusOf(entry, changing),
    reason: (trouble && secrets.clean(trouble)) ?? (entry.retired ? "Replaced, and not yet removed" : undefined),
    drift: drift?.diff,
    depends_on: [...new Set([...dependsOn, ...named])],
  };
}

export function showResource(
  book: Inventory,
  catalogue: Catalogue,
  entry: Entry,
  changing: Set<string | undefined>,
  heldLocks: Set<string>,
  secrets = stackScrubber(book, catalogue),
): Resource {
  const { applied, drift } = entry;
  const type = applied && catalogue.find(applied.spec.address.type);
  const masked = (body: JsonObject | null | undefined): Json => {
    if (applied === undefined || body === null || body === undefined) return null;
    return type === undefined ? SENSITIVE : mask(body, secretPathsOf(type, forMasking(applied), body, secrets));
  };
  const output = applied && scrubOutput(applied.output, applied.spec.address, secrets);
  return {
    ...showResourceSummary(book, entry, changing, secrets),
    declared: masked(applied?.spec.body),
    live: masked(drift?.live === undefined ? applied?.baseline : drift.live),
    output: output ? mask(output.value, output.secretPaths ?? []) : {},
    on_drift: applied?.spec.repair ? "repair" : "report",
    locks: (applied?.spec.locks ?? []).map((name) => ({ name, held: heldLocks.has(name) })),
    error: entry.error && scrubFailure(entry.error, secrets),
    history: entry.history.map((item) => ({
      ...item,
      fields: item.fields.map((field) => maskField(field, secrets.holds)),
      error: item.error && secrets.clean(item.error),
    })),
  };
}
