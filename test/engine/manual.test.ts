import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, it } from "vitest";
import { settingsSchema } from "../../shared/core/settings.ts";
import { startDeployment, type Deployment } from "../support/deployment.ts";

let app: Deployment;
beforeAll(async () => {
  app = await startDeployment();
});
afterAll(() => app.stop());

const example = (file: string, language: string) =>
  readFileSync(file, "utf8").split(`\`\`\`${language}\n`)[1]!.split("```")[0]!;

it("applies the README's stack and the manual's queue message", async () => {
  const run = await app.apply(`${example("README.md", "yaml")}values: { db_password: example }\n`);
  expect(run).toMatchObject({ status: "succeeded", summary: { create: 2 } });
  await app.send(example("docs/api.md", "json"));
  expect(await app.request("banner-42")).toMatchObject({ status: "succeeded", summary: { create: 1 } });
});

it("describes every setting", () => {
  const page = readFileSync("docs/operating.md", "utf8");
  const names = Object.keys(settingsSchema.shape).map((name) => name.replace(/^TRIMTAB_STORAGE(?=__)/, ""));
  expect(names.filter((name) => !page.includes(`${name}\``))).toEqual([]);
});
