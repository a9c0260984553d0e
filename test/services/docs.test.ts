import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { format, resolveConfig } from "prettier";
import { expect, test } from "vitest";
import { typeDescription, type TypeDescription } from "../../shared/services/catalogue/description.ts";
import { catalogueFor } from "./support.ts";

const PAGE = join(import.meta.dirname, "../../docs/types.md");
const MARK = "<!-- Generated from here on: UPDATE_DOCS=1 npx vitest run test/services/docs.test.ts -->";

const code = (text: string) => `\`${text}\``;

function row(type: TypeDescription, prefix: string) {
  const verbs = [
    type.create ?? "none",
    type.update ?? (type.create && type.delete ? "replace" : "none"),
    type.delete ?? "release",
  ];
  const notes = [
    type.notes,
    type.holds_data && `A delete destroys ${type.holds_data}.`,
    type.immutable_fields.length > 0 && `Replaced on a change of ${type.immutable_fields.map(code).join(" or ")}.`,
  ];
  const parent = type.parent_id.replace(/^[^/]*/, "");
  const cells = [
    code(type.name.slice(prefix.length)),
    type.api_version,
    parent && code(parent),
    verbs.join(", "),
    type.conditional.join(", "),
    type.verified,
  ];
  return `| ${[...cells, notes.filter(Boolean).join(" ")].join(" | ")} |`;
}

function section(types: TypeDescription[]) {
  const { service, name, parent_id } = types[0]!;
  const prefix = /^[^/]+\/([^/]+\/)?/.exec(name)![0];
  return [
    `### ${service}\n`,
    `Types start with ${code(prefix)}, and ${code("parent_id")} with ${code(parent_id.split("/")[0]!)}.\n`,
    "| Type | Version | Parent path | Create, update, delete | Guarded | Verified | Notes |",
    "| - | - | - | - | - | - | - |",
    ...types.map((type) => row(type, prefix)),
  ].join("\n");
}

test("the manual's table of types is the catalogue's", async () => {
  const types = (await catalogueFor()).describe().map((type) => typeDescription.parse(type));
  const services = [...new Set(types.map(({ service }) => service))];
  const tables = services.map((name) => section(types.filter(({ service }) => service === name)));
  const page = await readFile(PAGE, "utf8");
  const fresh = await format([page.split(MARK)[0]! + MARK, ...tables].join("\n\n"), {
    ...(await resolveConfig(PAGE)),
    filepath: PAGE,
  });
  if (process.env.UPDATE_DOCS) await writeFile(PAGE, fresh);
  expect(await readFile(PAGE, "utf8")).toBe(fresh);
});
