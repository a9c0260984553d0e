// Follows long-running operations, woken by the durable timer.
import { QUEUES } from "../shared/core/names.ts";
import { onSignals } from "./app.ts";

onSignals("poll", QUEUES.poll);
