// The timer that starts a drift check of every stack, and the housekeeping.
import { app } from "@azure/functions";
import { sweep } from "../shared/engine/commands/signals.ts";
import { worker } from "./app.ts";

app.timer("sweep", { schedule: "%TRIMTAB_SWEEP_SCHEDULE%", handler: async () => sweep(await worker.engine()) });
