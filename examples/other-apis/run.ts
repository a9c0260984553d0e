// Walks through one example with the real command line, against the simulated services.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { startServers, type Servers } from "./servers/index.ts";
import { BALANCER_LABEL } from "./servers/kubernetes.ts";

/** Runs a command on the example's stack file, and throws unless it ends with that exit code. */
type Trimtab = (command: string, exitCode?: number) => Promise<void>;

const say = (text: string): void => console.log(`\n# ${text}`);

const EXAMPLES: Record<string, (trimtab: Trimtab, servers: Servers) => Promise<void>> = {
  async "blocked-delete"(trimtab, { tlsProtect, simulator }) {
    await trimtab("apply --auto-approve");
    say("A service account that no longer exists still holds the application.");
    tlsProtect.attachServiceAccount("storefront", "until the aliases are emptied");
    simulator.clearLog();
    await trimtab("destroy --auto-approve");
    const writes = simulator.log.filter(({ method }) => method !== "GET");
    say(`The service saw: ${writes.map(({ method, status }) => `${method} ${status}`).join(", ")}`);
  },

  async "ros-stack"(trimtab, { ros }) {
    await trimtab("apply --auto-approve");
    say("ROS has rewritten the parameters, yet there is nothing to do.");
    await trimtab("plan --detailed-exitcode");
    say("A real change is an update in place.");
    await trimtab("apply --auto-approve --var bandwidth=300");
    say("An update that ROS accepts and then rolls back is a failure.");
    ros.failNext("link-shop");
    await trimtab("apply --auto-approve --var bandwidth=400", 1);
  },

  async "ready-lookup"(trimtab, { kubernetes, simulator }) {
    say("The Service gets its load balancer only after it has been read three times.");
    kubernetes.putService("shop/ingress", {});
    const label = (id: string): void => kubernetes.putService("shop/ingress", { [BALANCER_LABEL]: id });
    simulator.fault({ kind: "hook", path: "/api/v1/", skip: 3, count: 1, before: () => label("nlb-first") });
    await trimtab("apply --auto-approve");
    say("Another load balancer replaces the ROS stack.");
    label("nlb-second");
    await trimtab("apply --auto-approve");
  },
};

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: { cli: { type: "string", default: join(import.meta.dirname, "../../dist/cli/main.js") } },
});
const [name = ""] = positionals;
const example = Object.hasOwn(EXAMPLES, name) ? EXAMPLES[name] : undefined;
if (!example || !existsSync(values.cli)) {
  console.error(example ? "Run `npm run build` first." : `Name an example: ${Object.keys(EXAMPLES).join(", ")}.`);
  process.exit(1);
}

const servers = await startServers();
const cwd = await mkdtemp(join(tmpdir(), "trimtab-example-"));
// An inherited TRIMTAB_URL or TRIMTAB_STORAGE would point the example at a real deployment.
const inherited = Object.entries(process.env).filter(([variable]) => !/^(TRIMTAB|AZURE)_/.test(variable));
const env = { ...Object.fromEntries(inherited), ...servers.environment };
try {
  await example(async (command, exitCode = 0) => {
    const [verb = "", ...flags] = command.split(" ");
    console.log(`\n$ trimtab ${verb} stacks/${name}.yaml ${flags.join(" ")}`);
    const file = join(import.meta.dirname, "stacks", `${name}.yaml`);
    const child = spawn(process.execPath, [resolve(values.cli), verb, file, ...flags], { cwd, env, stdio: "inherit" });
    await once(child, "close");
    if (child.exitCode !== exitCode) throw new Error(`trimtab ${verb} exited with ${String(child.exitCode)}`);
  }, servers);
} finally {
  await servers.simulator.close();
  await rm(cwd, { recursive: true, force: true });
}
