import { SECOND } from "../../core/time.ts";
import { runIdOfRequest, takeDirectRequest, type IntakeDependencies } from "../../engine/commands/intake.ts";
import { cancelRun, followRun, type FollowDependencies } from "../../engine/commands/runs.ts";
import type { Run } from "../../model/run.ts";
import { messageBody } from "../bodies.ts";
import { HttpError } from "../http.ts";
import { followQuery, type FollowQuery } from "../inputs.ts";
import { accepted, defineRoute, ok, type Accepted } from "../route.ts";

const LONGEST_WAIT_SECONDS = 20;

export function acceptedRun(run: Run): Accepted<Run> {
  return accepted(run, `/api/runs/${run.id}`);
}

async function follow(parts: FollowDependencies, id: string, query: FollowQuery, what = "run"): Promise<Run> {
  const { wait = 0, after } = query;
  const found = await followRun(parts, id, Math.min(wait, LONGEST_WAIT_SECONDS) * SECOND, after);
  if (found === undefined) throw new HttpError(404, `There is no such ${what}. Outcomes are kept for 30 days.`);
  return found;
}

export const run = defineRoute({
  operationId: "getRun",
  summary: "A run",
  method: "GET",
  path: "api/runs/{id}",
  role: "reader",
  query: followQuery,
  answers: { ok: "Run" },
  handle: async (parts: FollowDependencies, { params, query }) => ok(await follow(parts, params.id, query)),
});

export const cancel = defineRoute({
  operationId: "cancel",
  summary: "Cancel a run",
  method: "POST",
  path: "api/runs/{id}/cancel",
  role: "operator",
  query: followQuery,
  answers: { accepted: "Run" },
  async handle(parts: FollowDependencies, { params, query }) {
    await cancelRun(parts, params.id);
    return acceptedRun(await follow(parts, params.id, query));
  },
});

export const submitRequest = defineRoute({
  operationId: "request",
  summary: "Change one resource",
  method: "POST",
  path: "api/requests",
  role: "operator",
  body: messageBody,
  answers: { accepted: "Run" },
  async handle(parts: IntakeDependencies, { body }) {
    const queued = await takeDirectRequest(parts, body);
    return accepted(queued, `/api/requests/${encodeURIComponent(queued.request_id ?? "")}`);
  },
});

export const requestOutcome = defineRoute({
  operationId: "getRequest",
  summary: "A message's outcome",
  method: "GET",
  path: "api/requests/{request_id}",
  role: "reader",
  query: followQuery,
  answers: { ok: "Run" },
  handle: async (parts: FollowDependencies, { params, query }) =>
    ok(await follow(parts, runIdOfRequest(params.request_id), query, "request, or it is still in the queue")),
});
