// Wakes a stack's actor (shared/engine/stack/stack-actor.ts), which plans runs and hands out the work that is ready.
// The watchdog's and the sweep's signals come here too.
import { QUEUES } from "../shared/core/names.ts";
import { onSignals } from "./queue-triggers.ts";

onSignals({ name: "advance", queue: QUEUES.advance });
