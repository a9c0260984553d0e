// `npm run test:live`: holds Trimtab and the simulator's guesses to the services that the environment names.
import { DefaultAzureCredential } from "@azure/identity";
import { messageOf } from "../../shared/core/problems.ts";
import setUp from "../support/global-setup.ts";
import { readEndpoints, type Endpoint } from "./endpoints.ts";
import { runLive } from "./run.ts";

function endpointsOrExit(): Endpoint[] {
  try {
    return readEndpoints(process.env);
  } catch (error) {
    console.error(messageOf(error));
    return process.exit(2);
  }
}

// First of all, so that a run without an endpoint never signs in.
const endpoints = endpointsOrExit();
const interruption = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"]) {
  process.on(signal, () => {
    console.error("Interrupted. Removing what this run made…");
    interruption.abort();
  });
}

const tearDown = await setUp();
const agrees = await runLive({
  endpoints,
  environment: process.env,
  credential: new DefaultAzureCredential(),
  signal: interruption.signal,
  print: console.log,
}).finally(tearDown);
process.exitCode = agrees ? 0 : 1;
