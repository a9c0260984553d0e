// Deletes and purges.
import { QUEUES } from "../shared/core/names.ts";
import { onSignals } from "./app.ts";

onSignals("delete", QUEUES.delete);
