import { SECOND } from "../../core/time.ts";
import { ReusedRequestId, runIdOfRequest, takeDirectRequest } from "../../engine/commands/intake.ts";
import { cancelRun, followRun } from "../../engine/commands/runs.ts";
import type { Run } from "../../model/run.ts";
import {
  accepted,
  documentOf,
  documentOrNothing,
  HttpError,
  reply,
  validated,
  type ApiRequest,
  type Route,
} from "../http.ts";
import { followQuery, noInput, type FollowQuery } from "../inputs.ts";

const LONGEST_WAIT_SECONDS = 20;

async function follow({ engine, query }: ApiRequest<FollowQuery>, id: string, what: string): Promise<Run> {
  const { wait = 0, after } = query;
  const found = await followRun(engine, id, Math.min(wait, LONGEST_WAIT_SECONDS) * SECOND, after);
  if (found === undefined) throw new HttpError(404, `There is no such ${what}. Outcomes are kept for 30 days.`);
  return found;
}

export const run: Route<FollowQuery> = {
  method: "GET",
  path: "api/runs/{id}",
  needs: "reader",
  query: followQuery,
  answer: async (request) => reply(await follow(request, request.name, "run")),
};

export const cancel: Route<FollowQuery> = {
  method: "POST",
  path: "api/runs/{id}/cancel",
  needs: "operator",
  query: followQuery,
  async answer(request) {
    validated(noInput, documentOrNothing(request));
    await cancelRun(request.engine, request.name);
    const found = await follow(request, request.name, "run");
    return accepted(found, `/api/runs/${found.id}`);
  },
};

export const requestOutcome: Route<FollowQuery> = {
  method: "GET",
  path: "api/requests/{id}",
  needs: "reader",
  query: followQuery,
  answer: async (request) =>
    reply(await follow(request, runIdOfRequest(request.name), "request, or it is still in the queue")),
};

export const submitRequest: Route = {
  method: "POST",
  path: "api/requests",
  needs: "operator",
  async answer(request) {
    try {
      const view = await takeDirectRequest(request.engine, documentOf(request));
      return accepted(view, `/api/requests/${encodeURIComponent(view.request_id ?? "")}`);
    } catch (error) {
      if (error instanceof ReusedRequestId) throw new HttpError(409, error.message);
      throw error;
    }
  },
};
