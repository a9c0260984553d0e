import { exportStack, joinBackupParts, keepBackupPart, openBackup } from "../../engine/commands/backup.ts";
import { listPlans } from "../../engine/commands/plans.ts";
import { newSubmission, submitRun } from "../../engine/commands/runs.ts";
import {
  existingStack,
  listStacks,
  readOutputs,
  readResource,
  readRuns,
  readStack,
} from "../../engine/commands/stack-queries.ts";
import { isStackName } from "../../language/names.ts";
import { driftInput } from "../../model/options.ts";
import type { StackList } from "../../model/status.ts";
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

function stackNamed({ name }: ApiRequest): string {
  if (isStackName(name)) return name;
  throw new HttpError(404, "That is not the name of a stack.");
}

function reading<Query>(
  path: string,
  answer: (request: ApiRequest<Query>, stack: string) => Promise<unknown>,
  query?: Route<Query>["query"],
): Route<Query> {
  return {
    method: "GET",
    path: `api/stacks/{stack}${path}`,
    needs: "reader",
    query,
    answer: async (request) => reply(await answer(request, stackNamed(request))),
  };
}

export const stacks: Route = {
  method: "GET",
  path: "api/stacks",
  needs: "reader",
  answer: async ({ engine }) => reply({ stacks: await listStacks(engine) } satisfies StackList),
};

export const stack = reading("", ({ engine }, name) => readStack(engine, name));

export const resource = reading<ResourceQuery>(
  "/resource",
  ({ engine, query }, name) => readResource(engine, name, query.key),
  resourceQuery,
);

export const outputs = reading<OutputsQuery>(
  "/outputs",
  async ({ engine, query: { reveal = false }, role }, name) => {
    if (reveal && role !== "operator") throw new HttpError(403, "The plan key cannot reveal secrets.");
    return { outputs: await readOutputs(engine, name, reveal) };
  },
  outputsQuery,
);

export const stackRuns = reading("/runs", async ({ engine }, name) => ({ runs: await readRuns(engine, name) }));

export const stackPlans: Route = {
  method: "GET",
  path: "api/stacks/{stack}/plans",
  needs: "reader",
  answer: async (request) => reply({ plans: await listPlans(request.engine, stackNamed(request)) }),
};

export const exportState: Route = {
  ...reading("/export", ({ engine }, name) => exportStack(engine, name)),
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
    const run = await submitRun(engine, name, newSubmission(engine.clock), { kind: "restore", backup });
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
    const { name } = await existingStack(request.engine, stackNamed(request));
    const run = await submitRun(request.engine, name, newSubmission(request.engine.clock), {
      ...input,
      kind: input.repair ? "repair" : "drift",
    });
    return accepted(run, `/api/runs/${run.id}`);
  },
};
