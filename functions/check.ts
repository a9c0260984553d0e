// The existence check, and the read before any write is repeated.
import { QUEUES } from "../shared/core/names.ts";
import { onSignals } from "./app.ts";

onSignals("check", QUEUES.check);
