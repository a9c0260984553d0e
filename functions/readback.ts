// The get after a put.
import { READBACK_PHASE } from "../shared/engine/endpoint/phases/readback.ts";
import { onSignals } from "./queue-triggers.ts";

onSignals(READBACK_PHASE);
