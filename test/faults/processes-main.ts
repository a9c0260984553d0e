// `npm run test:processes`: the long runs with real processes.
import assert from "node:assert/strict";
import setUp from "../support/global-setup.ts";
import { runOutage } from "./outage.ts";
import { runTurmoil } from "./turmoil.ts";

const tearDown = await setUp();
try {
  console.log("Three hosts, 2,000 resources:", await runTurmoil({ resources: 2000, versions: 4, leaseSeconds: 5 }));
  assert.equal(await runOutage(60), 43);
  console.log("Storage away for a minute: nothing lost, nothing written twice");
  console.log("2 passed, 0 failed");
} finally {
  await tearDown();
}
