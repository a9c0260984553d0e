// What the worker does when the host starts it and when the host stops it.
import { setFlagsFromString } from "node:v8";
import { app } from "@azure/functions";
import { messageOf } from "../shared/core/problems.ts";
import { worker } from "./app.ts";

// Left to itself V8 lets the heap grow to four times what is alive, which a large stack turns into half a gigabyte.
setFlagsFromString("--heap-growing-percent=50");

// Makes the queues, which the host's triggers do not. A failure here must not stop the app: health and doctor report it.
app.hook.appStart(async () => {
  try {
    await (await worker.engine()).ready();
  } catch (error) {
    worker.log("error", "start.failed", { error: messageOf(error) });
  }
});

app.hook.appTerminate(() => worker.drain());
