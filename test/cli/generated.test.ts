// To write these files anew: npx vitest run test/cli/generated.test.ts --update
/// <reference types="vite/types/importMeta.d.ts" />
import { format } from "prettier";
import { expect, test } from "vitest";
import { openApiDocument } from "../../shared/api/openapi.ts";
import { stackJsonSchema } from "../../shared/language/compile/json-schema.ts";
import { AZURE_TYPES } from "../../shared/services/azure/index.ts";

const pretty = (document: unknown) => format(JSON.stringify(document), { parser: "json", printWidth: 120 });

test("docs/openapi.json is what the validators give", async () => {
  await expect(await pretty(openApiDocument())).toMatchFileSnapshot("../../docs/openapi.json");
});

test("stack.schema.json is what the validators give", async () => {
  await expect(await pretty(stackJsonSchema(AZURE_TYPES))).toMatchFileSnapshot("../../stack.schema.json");
});

test("every reference in the OpenAPI document leads to a schema", () => {
  const document: any = openApiDocument();
  const targets = new Set(Array.from(JSON.stringify(document).matchAll(/"\$ref":"([^"]*)"/g), ([, target]) => target));
  const schemas = Object.keys(document.components.schemas).map((name) => `#/components/schemas/${name}`);
  expect([...targets].sort()).toEqual(schemas.sort());
});

test("the OpenAPI document has exactly the routes of the API", () => {
  const modules = import.meta.glob("../../shared/api/routes/*.ts", { eager: true });
  const shape = (method: string, path: string) => `${method.toUpperCase()} ${path.replace(/^\/|\{\*?\w+\}/g, "")}`;
  const served = Object.values<any>(modules)
    .flatMap((module) => Object.values<any>(module))
    .filter((route) => route?.path?.startsWith("api/"))
    .map(({ method, path }) => shape(method, path));
  const described = Object.entries<any>(openApiDocument().paths as any).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => shape(method, path)),
  );
  expect(described.sort()).toEqual([...new Set([...served, "GET api/health"])].sort());
});
