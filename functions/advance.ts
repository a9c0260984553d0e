// Plans runs, starts what is ready, and takes the watchdog's and the sweep's messages.
import { QUEUES } from "../shared/core/names.ts";
import { onSignals } from "./app.ts";

onSignals("advance", QUEUES.advance);
