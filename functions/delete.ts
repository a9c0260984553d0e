// Deletes and purges.
import { DELETE_PHASE } from "../shared/engine/endpoint/phases/delete.ts";
import { onSignals } from "./queue-triggers.ts";

onSignals(DELETE_PHASE);
