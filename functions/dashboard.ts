// Static files only. They hold no data, so they need no key.
import { join } from "node:path";
import { app } from "@azure/functions";
import { dashboardFile } from "../shared/api/dashboard-files.ts";

const folder = join(import.meta.dirname, "dashboard");

for (const [name, route] of Object.entries({ home: "/", dashboard: "dashboard/{file}" })) {
  app.http(name, {
    route,
    methods: ["GET"],
    authLevel: "anonymous",
    handler: ({ params }) => dashboardFile(folder, params.file ?? "index.html"),
  });
}
