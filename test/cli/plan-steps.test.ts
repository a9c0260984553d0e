// The driver in docs/custom-types.md, through the command line.
import { expect, onTestFinished, test } from "vitest";
import { folderOf, loopback } from "../services/support.ts";
import { startDeployment } from "../support/deployment.ts";
import { examplesIn, openFolder } from "./program.ts";

test("a driver's steps are shown in the plan, taken in order, and undone when the delete fails", async () => {
  let widget: { on: boolean } | undefined;
  let isLocked = true;
  const service = await loopback(({ method, url, body }) => {
    if (method === "PUT") widget = body;
    if (method === "POST") widget = { on: url.endsWith("/on") };
    if (method !== "DELETE") return widget ? { body: widget } : { status: 404 };
    if (widget?.on || isLocked) return { status: 400, body: { error: { message: "It cannot be deleted." } } };
    widget = undefined;
    return { status: 204 };
  });
  const writes = () =>
    service.received.splice(0).flatMap(({ method, url }) => (method === "GET" ? [] : `${method} ${url}`));

  const [[definition], [driver]] = await Promise.all([
    examplesIn("docs/custom-types.md", "yaml"),
    examplesIn("docs/custom-types.md", "ts"),
  ]);
  const types = await folderOf({ "widgets.yaml": `${definition}driver: ./widgets.ts`, "widgets.ts": driver! });
  const environment = { TRIMTAB_TYPES: types, TRIMTAB_ALLOWED_HOSTS: service.host, ACME_KEY: "key" };
  const app = await startDeployment({ settings: environment });
  onTestFinished(() => app.stop());
  const resource = { type: "Acme.Widgets/widgets", parent_id: service.url, name: "w", body: { on: true } };
  const stack = { stack: "acme", resources: { w: resource } };
  await app.apply(stack);
  expect(writes()).toEqual(["PUT /v1/widgets/w"]);

  const folder = await openFolder(app);
  await folder.write("stack.json", stack);
  const plans = await Promise.all([
    folder.run("plan stack.json --replace w", { environment }),
    folder.run("plan stack.json --replace w --markdown", { environment }),
  ]);
  for (const { stdout, stderr } of plans)
    expect(stdout, stderr).toContain("    Step: switch it off\n    Step: switch it on again, if that fails\n");
  expect(plans[1].stdout).toContain("```diff");
  expect(writes()).toEqual([]);

  expect((await app.destroy("acme")).status).toBe("failed");
  expect(writes()).toEqual(["POST /v1/widgets/w/off", "DELETE /v1/widgets/w", "POST /v1/widgets/w/on"]);

  isLocked = false;
  expect((await app.destroy("acme")).status).toBe("succeeded");
  expect(writes()).toEqual(["POST /v1/widgets/w/off", "DELETE /v1/widgets/w"]);
});
