// Follows long-running operations, woken by the durable timer.
import { POLL_PHASE } from "../shared/engine/endpoint/phases/poll.ts";
import { onSignals } from "./queue-triggers.ts";

onSignals(POLL_PHASE);
