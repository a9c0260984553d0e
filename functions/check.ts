// The existence check, and the read before any write is repeated.
import { CHECK_PHASE } from "../shared/engine/endpoint/phases/check.ts";
import { onSignals } from "./queue-triggers.ts";

onSignals(CHECK_PHASE);
