// Creates and updates, and the steps that a driver takes before or after them.
import { PUT_PHASE } from "../shared/engine/endpoint/phases/put.ts";
import { onSignals } from "./queue-triggers.ts";

onSignals(PUT_PHASE);
