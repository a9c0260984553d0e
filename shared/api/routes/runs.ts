import { maySeeSecretsOfStack } from "../../access/reach.ts";
import { SECOND } from "../../core/time.ts";
import { takeDirectRequest, type IntakeDependencies } from "../../engine/commands/intake.ts";
import { findRunIdOfRequest } from "../../engine/commands/request-ids.ts";
import { rereadRun, type RereadDependencies } from "../../engine/commands/rereading.ts";
import { cancelRun, followRunWithInventory, type FollowDependencies } from "../../engine/commands/runs.ts";
import type { VettingDependencies } from "../../engine/commands/vetting.ts";
import { audit, type AuditDependencies } from "../../engine/history/audit.ts";
import type { Needs } from "../../engine/parts.ts";
import type { Caller } from "../../model/grant.ts";
import type { Run } from "../../model/run.ts";
import { askerOf } from "../asker.ts";
import { messageBody } from "../bodies.ts";
import { HttpError } from "../http.ts";
import { followQuery, requestQuery, type FollowQuery } from "../inputs.ts";
import { accepted, defineRoute, ok, type Accepted } from "../route.ts";

const LONGEST_WAIT_SECONDS = 20;

export function acceptedRun(run: Run): Accepted<Run> {
  return accepted(run, `/api/runs/${run.id}`);
}

type Dependencies = FollowDependencies & RereadDependencies & Needs<"directory">;

interface Asked {
  query: FollowQuery;
  caller: Caller;
}

async function follow(parts: Dependencies, id: string, { query, caller }: Asked, what = "run"): Promise<Run> {
  const { wait = 0, after } = query;
  const found = await followRunWithInventory(parts, id, Math.min(wait, LONGEST_WAIT_SECONDS) * SECOND, after);
  if (found === undefined) throw new HttpError(404, `There is no such ${what}. Outcomes are kept for 30 days.`);
  return rereadRun(parts, found, { maySeeSecrets: maySeeSecretsOfStack(caller, found.run.stack) });
}

async function followRequest(parts: Dependencies, requestId: string, asked: Asked): Promise<Run> {
  return follow(parts, await findRunIdOfRequest(parts, requestId), asked, "request, or it is still in the queue");
}

/** Azure decodes a path and tidies its slashes before it is routed, so some ids would arrive as others. */
function survivesInPath(id: string): boolean {
  return !id.includes("\\") && id.split("/").every((segment) => !["", ".", ".."].includes(segment));
}

export const run = defineRoute({
  operationId: "getRun",
  summary: "A run",
  method: "GET",
  path: "api/runs/{id}",
  role: "read",
  query: followQuery,
  answers: { ok: "Run" },
  handle: async (parts: Dependencies, { params, ...asked }) => ok(await follow(parts, params.id, asked)),
});

export const cancel = defineRoute({
  operationId: "cancel",
  summary: "Cancel a run",
  method: "POST",
  path: "api/runs/{id}/cancel",
  role: "apply",
  query: followQuery,
  answers: { accepted: "Run" },
  async handle(parts: Dependencies & VettingDependencies & AuditDependencies, { params, ...asked }) {
    const found = await cancelRun(parts, params.id);
    if (found?.done === false)
      await audit(parts, found.stack, { kind: "cancel", ...askerOf(asked.caller), run_id: found.id });
    return acceptedRun(await follow(parts, params.id, asked));
  },
});

export const submitRequest = defineRoute({
  operationId: "request",
  summary: "Change one resource",
  method: "POST",
  path: "api/requests",
  role: "apply",
  body: messageBody,
  answers: { accepted: "Run" },
  async handle(parts: IntakeDependencies, { body, caller }) {
    const queued = await takeDirectRequest(parts, body, askerOf(caller));
    const { request_id: id = "" } = queued;
    return survivesInPath(id) ? accepted(queued, `/api/requests/${encodeURIComponent(id)}`) : acceptedRun(queued);
  },
});

export const requestOutcome = defineRoute({
  operationId: "getRequest",
  summary: "A message's outcome",
  method: "GET",
  path: "api/requests/{*request_id}",
  role: "read",
  query: followQuery,
  answers: { ok: "Run" },
  handle: async (parts: Dependencies, { params, ...asked }) => ok(await followRequest(parts, params.request_id, asked)),
});

export const findRequest = defineRoute({
  operationId: "findRequest",
  summary: "A message's outcome, whatever characters its id has",
  method: "GET",
  path: "api/requests",
  role: "read",
  query: requestQuery,
  answers: { ok: "Run" },
  handle: async (parts: Dependencies, asked) => ok(await followRequest(parts, asked.query.request_id, asked)),
});
