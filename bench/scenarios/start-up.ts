// Fixed costs, paid by every command and every new instance.
import assert from "node:assert/strict";
import { join } from "node:path";
import { runCommand } from "../command.ts";
import { keys } from "../resources.ts";
import type { Solo } from "../scenario.ts";

export const commands: Solo = {
  name: "start-up",
  async run({ tool, name, measure }) {
    const { file } = await tool.write({ stack: name, resources: keys(name, 1) });
    await measure({ title: "Node alone, for scale" }, () =>
      runCommand(process.execPath, ["-e", ""], { cwd: tool.folder, env: {} }),
    );
    assert.match(await measure({ title: "`--version`" }, () => tool.trimtab(["--version"])), /^\d+\.\d+/);
    await measure({ title: "`validate` of 1 key" }, () => tool.trimtab(["validate", file]));
    await measure({ title: "`status` of no stacks" }, () => tool.trimtab(["status"]));
    // This one has a host, storage and a simulator of its own, which the meters do not see.
    const planned = await measure({ title: "`plan --simulate` of 1 key, with no host running (time only)" }, () =>
      tool.trimtab(["plan", file, "--simulate"]),
    );
    assert.match(planned, /1 to create/);
  },
};

export const coldLoad: Solo = {
  name: "cold-load",
  async run({ tool, measure }) {
    const { dist, probes } = tool.build;
    const { functions } = await measure(
      { title: "Load the deployed bundle in a new process (time only)" },
      async (took) => {
        const args = [join(probes, "load-app.mjs"), join(dist, "app")];
        const loaded = JSON.parse(await runCommand(process.execPath, args, { cwd: tool.folder, env: {} }));
        took(loaded.seconds);
        return loaded;
      },
    );
    assert.ok(functions > 0, "The bundle registered no function.");

    await tool.stopHosts();
    const health = await measure({ title: "Start a host, until it is healthy" }, async () => {
      await tool.startHosts();
      return tool.client().health();
    });
    assert.equal(health.status, "ok");
  },
};
