// Creates and updates.
import { QUEUES } from "../shared/core/names.ts";
import { onSignals } from "./app.ts";

onSignals("put", QUEUES.put);
