// Loads the deployable bundle in a new process, as a worker does, and prints how long that took.
import { loadApp } from "../../local/host/worker.ts";

const started = performance.now();
const app = await loadApp(process.argv[2]!, () => undefined);
console.log(JSON.stringify({ seconds: (performance.now() - started) / 1000, functions: app.functions.length }));
