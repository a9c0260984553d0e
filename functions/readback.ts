// The get after a put.
import { QUEUES } from "../shared/core/names.ts";
import { onSignals } from "./app.ts";

onSignals("readback", QUEUES.readback);
