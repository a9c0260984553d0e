import pLimit from "p-limit";
import { exportStack, joinBackupParts, keepBackupPart, openBackup } from "../../engine/commands/backup.ts";
import { listPlans, openInventory } from "../../engine/commands/plans.ts";
import { newSubmission, submitRun } from "../../engine/commands/runs.ts";
import { lockHolders } from "../../engine/locks/locks-actor.ts";
import { ACTORS } from "../../engine/runtime/behaviour.ts";
import type { Inventory } from "../../engine/stack/inventory.ts";
import { stackScrubber } from "../../engine/stack/secrets.ts";
import type { StackHead } from "../../engine/stack/stack-actor.ts";
import { RUNS } from "../../engine/stack/state.ts";
import {
  changingIn,
  listRuns,
  showResource,
  showResourceSummary,
  showStackSummary,
  stackOutputs,
} from "../../engine/stack/views.ts";
import { isStackName } from "../../language/names.ts";
import { driftInput } from "../../model/options.ts";
import type { Run } from "../../model/run.ts";
import type { Resource, StackList, StackState } from "../../model/status.ts";
import {
  accepted,
  documentOrNothing,
  HttpError,
  largeJsonOf,
  reply,
  validated,
  type ApiRequest,
  type Route,
} from "../http.ts";
import {
  outputsQuery,
  resourceQuery,
  restoreInput,
  restorePartInput,
  type OutputsQuery,
  type ResourceQuery,
} from "../inputs.ts";

const LISTED_RUNS = 100;

function stackNamed({ name }: ApiRequest): string {
  if (isStackName(name)) return name;
  throw new HttpError(404, "That is not the name of a stack.");
}

async function bookOf(request: ApiRequest): Promise<Inventory> {
  const book = await openInventory(request.engine, stackNamed(request));
  if (book.meta.generation > 0) return book;
  throw new HttpError(404, `There is no stack called ${book.name}.`);
}

function reading<Query>(
  path: string,
  answer: (book: Inventory, request: ApiRequest<Query>) => unknown,
  query?: Route<Query>["query"],
): Route<Query> {
  return {
    method: "GET",
    path: `api/stacks/{stack}${path}`,
    needs: "reader",
    query,
    answer: async (request) => reply(await answer(await bookOf(request), request)),
  };
}

export const stacks: Route = {
  method: "GET",
  path: "api/stacks",
  needs: "reader",
  async answer({ engine: { directory, partitions } }) {
    const heads = await pLimit(32).map(await directory.actors(ACTORS.stack("")), (actor) => partitions.head(actor));
    const summaries = heads.map(({ summary }) => summary as StackHead | undefined);
    return reply({
      stacks: summaries.flatMap((summary) => (summary?.exists ? [summary.view] : [])),
    } satisfies StackList);
  },
};

export const stack = reading("", (book, { engine }): StackState => {
  const secrets = stackScrubber(book, engine.catalogue);
  const changing = changingIn(book);
  const resources = book.entries().map((entry) => showResourceSummary(book, entry, changing, secrets));
  return { ...showStackSummary(book), resources, outputs: stackOutputs(book, false, secrets).outputs };
});

async function resourceIn(book: Inventory, { engine, query: { key } }: ApiRequest<ResourceQuery>): Promise<Resource> {
  const entry = book.under(key) ?? book.allUnder(key)[0];
  if (entry === undefined) throw new HttpError(404, `The stack ${book.name} has no resource with that key.`);
  const holders = entry.applied?.spec.locks ? lockHolders((await engine.partitions.snapshot(ACTORS.locks)).state) : [];
  const held = [...holders].filter(([, run]) => book.state.get(RUNS, run) !== undefined).map(([lock]) => lock);
  return showResource(book, engine.catalogue, entry, changingIn(book), new Set(held));
}

export const resource = reading("/resource", resourceIn, resourceQuery);

function outputsOf(
  book: Inventory,
  { engine, query: { reveal = false }, role }: ApiRequest<OutputsQuery>,
): Pick<Run, "outputs"> {
  if (reveal && role !== "operator") throw new HttpError(403, "The plan key cannot reveal secrets.");
  return { outputs: stackOutputs(book, reveal, stackScrubber(book, engine.catalogue)).outputs };
}

export const outputs = reading("/outputs", outputsOf, outputsQuery);

export const stackRuns = reading("/runs", (book) => ({ runs: listRuns(book, LISTED_RUNS) }));

export const stackPlans: Route = {
  method: "GET",
  path: "api/stacks/{stack}/plans",
  needs: "reader",
  answer: async (request) => reply({ plans: await listPlans(request.engine, stackNamed(request)) }),
};

export const exportState: Route = {
  ...reading("/export", (book, { engine }) => exportStack(engine, book)),
  needs: "operator",
};

export const restoreState: Route = {
  method: "POST",
  path: "api/stacks/{stack}/restore",
  needs: "operator",
  async answer(request) {
    const { engine } = request;
    const name = stackNamed(request);
    const { parts = [], sealed } = validated(restoreInput, largeJsonOf(request));
    const backup = openBackup(engine, name, (await joinBackupParts(engine, name, parts)) + sealed);
    const run = await submitRun(engine, name, newSubmission(), { kind: "restore", backup });
    return accepted(run, `/api/runs/${run.id}`);
  },
};

export const restorePart: Route = {
  method: "POST",
  path: "api/stacks/{stack}/restore/parts",
  needs: "operator",
  async answer(request) {
    const { sealed } = validated(restorePartInput, largeJsonOf(request));
    return reply({ id: await keepBackupPart(request.engine, stackNamed(request), sealed) });
  },
};

export const drift: Route = {
  method: "POST",
  path: "api/stacks/{stack}/drift",
  needs: "operator",
  async answer(request) {
    const input = validated(driftInput, documentOrNothing(request));
    const { name } = await bookOf(request);
    const run = await submitRun(request.engine, name, newSubmission(), {
      ...input,
      kind: input.repair ? "repair" : "drift",
    });
    return accepted(run, `/api/runs/${run.id}`);
  },
};
