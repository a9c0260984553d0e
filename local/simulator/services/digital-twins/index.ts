import { ok, Refusal, requireVersion, type Service } from "../../protocol.ts";
import { router } from "../../router.ts";
import { isoTime } from "../../values.ts";
import { find, plainRoutes, stateOf, type PlainType } from "../plain-types.ts";
import { modelRoutes } from "./models.ts";
import { twinRoutes } from "./twins.ts";

const eventRoutes: PlainType = {
  path: "/eventroutes/:id",
  noun: "EventRoute",
  created: 204,
  updated: 204,
  deletedIfAbsent: 404,
  accept({ body, name }) {
    if (!body.endpointName)
      throw new Refusal(400, "EventRouteEndpointInvalid", "The endpoint does not exist or is not active.");
    if (!body.filter) throw new Refusal(400, "EventRouteFilterInvalid", "The event route filter is invalid.");
    return { id: name, endpointName: body.endpointName, filter: body.filter };
  },
};

const importJobs: PlainType = {
  path: "/jobs/imports/:id",
  noun: "ImportJob",
  required: ["inputBlobUri", "outputBlobUri"],
  created: 201,
  deletedIfAbsent: 404,
  provisions: true,
  accept({ call, body, name, old }) {
    if (old) throw new Refusal(400, "ValidationFailed", `An import job with the id ${name} already exists.`);
    return {
      ...body,
      id: name,
      createdDateTime: isoTime(call.now),
      purgeDateTime: isoTime(call.now + 30 * 86_400_000),
    };
  },
  show(row, call) {
    const status = stateOf(row, call, "running", "succeeded", "failed");
    const error = status === "failed" ? { code: "ImportFailed", message: "The input could not be imported." } : null;
    return { status, error, ...row.body };
  },
  receipt: ({ body }) => ({ ...body, status: "notstarted" }),
};

const route = router({
  ...modelRoutes,
  ...twinRoutes,
  ...plainRoutes([eventRoutes, importJobs]),
  "/jobs/imports/:id/cancel": {
    POST(call, id) {
      const job = find(call, importJobs, id);
      if (call.now >= job.readyAt) throw new Refusal(400, "ValidationFailed", "The import job has already ended.");
      job.body = { ...job.body, status: "cancelled" };
      return ok({ ...job.body, status: "cancelling" });
    },
  },
});

export const digitalTwins: Service = {
  audiences: { ".digitaltwins.azure.net": ["https://digitaltwins.azure.net"] },
  serve(call) {
    requireVersion(call, /^(2020-10-31|2022-05-31|2023-06-30|2023-10-31)$/);
    return route(call);
  },
};
