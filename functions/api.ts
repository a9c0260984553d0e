// One HTTP function for each route.
import { app } from "@azure/functions";
import { ROUTES } from "../shared/api/routes/index.ts";
import { serveRoute } from "../shared/api/serve-route.ts";
import { worker } from "./app.ts";

for (const [name, route] of Object.entries(ROUTES)) {
  app.http(name, {
    route: route.path,
    methods: [route.method],
    // Trimtab checks keys itself, since the host's own cannot tell a reader from an operator.
    authLevel: "anonymous",
    handler: (request) => serveRoute(worker, route, request),
  });
}
