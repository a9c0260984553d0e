// Routes about the deployment and what it can reach, rather than about one stack.
import { discoverResources } from "../../engine/commands/discovery.ts";
import { diagnose } from "../../engine/commands/doctor.ts";
import { ServiceError } from "../../model/driver.ts";
import { discoverInput } from "../../model/options.ts";
import { documentOf, HttpError, reply, validated, type Route } from "../http.ts";

export const types: Route = {
  method: "GET",
  path: "api/types",
  needs: "reader",
  answer: ({ engine }) => reply({ types: engine.catalogue.describe() }),
};

export const doctor: Route = {
  method: "GET",
  path: "api/doctor",
  needs: "reader",
  beforeReady: true,
  answer: async ({ engine }) => reply(await diagnose(engine)),
};

export const discover: Route = {
  method: "POST",
  path: "api/discover",
  needs: "operator",
  async answer(request) {
    try {
      return reply(await discoverResources(request.engine, validated(discoverInput, documentOf(request))));
    } catch (error) {
      if (!(error instanceof ServiceError)) throw error;
      throw new HttpError(502, [error.message, error.details.next].join(" ").trim());
    }
  },
};
