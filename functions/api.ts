import { app } from "@azure/functions";
import * as estate from "../shared/api/routes/estate.ts";
import * as plans from "../shared/api/routes/plans.ts";
import * as runs from "../shared/api/routes/runs.ts";
import * as stacks from "../shared/api/routes/stacks.ts";
import { health } from "../shared/api/serve-route.ts";
import { onHttp, worker } from "./app.ts";

onHttp({ ...plans, ...runs, ...stacks, ...estate });

app.http("health", { route: "api/health", methods: ["GET"], authLevel: "anonymous", handler: () => health(worker) });
