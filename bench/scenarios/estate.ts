// Taking over, and looking at, a large estate.
import assert from "node:assert/strict";
import { expectLive, seed } from "../checks.ts";
import { whole } from "../format.ts";
import { keys } from "../resources.ts";
import type { Resources, Solo, Trial } from "../scenario.ts";
import { writesExactly } from "../targets.ts";

const SIZE = 10_000;

function terraformState(resources: Resources) {
  const bodyType = ["object", { content_type: "string", value: "string" }];
  const instances = Object.values(resources).map(({ body, ...address }, index_key) => ({
    index_key,
    schema_version: 2,
    attributes: { ...address, id: `${address.parent_id}/kv/${address.name}`, body: { value: body, type: bodyType } },
  }));
  const block = { mode: "managed", type: "azapi_data_plane_resource", name: "keys", instances };
  return JSON.stringify({ version: 4, resources: [block] }, null, 2);
}

/** Applying what was printed shows that the import was right: it must take over every key and change none. */
async function importAndAdopt(trial: Trial, from: string, sourceOf: (resources: Resources) => Promise<string>) {
  const { tool, simulator, name, measure } = trial;
  const count = trial.sized(SIZE);
  const resources = keys(name, count);
  await seed(simulator, Object.values(resources));
  const command = ["import", from, await sourceOf(resources), "--stack", name];
  const printed = await measure({ title: `\`import ${from}\` of ${whole(count)} keys` }, () => tool.trimtab(command));
  const file = await tool.save(`${name}.yaml`, printed);
  await measure({ title: `Adopt ${whole(count)} keys from \`import ${from}\``, targets: [writesExactly(0)] }, () =>
    tool.trimtab(["apply", file, "--auto-approve"]),
  );
  await expectLive(simulator, resources);
  assert.equal((await tool.client().stack(name)).counts.in_sync, count);
}

export const importTerraform: Solo = {
  name: "import-terraform",
  runs: 3,
  run: (trial) =>
    importAndAdopt(trial, "terraform", (resources) => trial.tool.save("terraform.tfstate", terraformState(resources))),
};

export const importLive: Solo = {
  name: "import-live",
  runs: 3,
  run: (trial) => importAndAdopt(trial, "live", () => Promise.resolve(`${trial.name}.azconfig.io`)),
};

export const status: Solo = {
  name: "status",
  async prepare({ tool, simulator, sized }) {
    const resources = keys("estate", sized(SIZE));
    await (await tool.write({ stack: "estate", resources })).apply();
    await expectLive(simulator, resources);
  },
  async run({ tool, sized, measure }) {
    const count = sized(SIZE);
    const size = whole(count);
    const client = tool.client();
    const printed = await measure({ title: `\`status STACK\` at ${size}` }, () => tool.trimtab(["status", "estate"]));
    assert.match(printed, new RegExp(`\\b(${count}|${size}) in sync`));
    const { stacks } = await measure({ title: `The dashboard's list of stacks at ${size} (API)` }, () =>
      client.stacks(),
    );
    assert.equal(stacks[0]?.counts.in_sync, count);
    const state = await measure({ title: `The dashboard's stack at ${size} (API)` }, () => client.stack("estate"));
    assert.equal(state.resources.filter((resource) => resource.status === "in_sync").length, count);
    const one = await measure({ title: `The dashboard's resource at ${size} (API)` }, () =>
      client.resource("estate", "r2"),
    );
    assert.equal((one.live as any).value, "value-2");
  },
};
