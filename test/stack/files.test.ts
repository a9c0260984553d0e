import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, sep } from "node:path";
import fc from "fast-check";
import { afterAll, describe, expect, it } from "vitest";
import { loadStack } from "../../cli/stack-files/load.ts";
import { flattenSettings } from "../../cli/stack-files/settings-file.ts";
import { describeProblem, InputError } from "../../shared/core/problems.ts";
import { CANARY, compile, KEY, problemsFrom, stackNameOf } from "./support.ts";

const root = await mkdtemp(join(tmpdir(), "trimtab-files-"));
afterAll(() => rm(root, { recursive: true }));

const HEAD = `stack: shop\ndefaults: { type: ${KEY}, parent_id: shop.azconfig.io }\n`;

async function load(
  files: Record<string, string | Buffer>,
  { entry = "stack.yaml", vars = [] as string[], varFiles = [] as string[], environment = {}, nameOnly = false } = {},
) {
  const folder = await mkdtemp(join(root, "case-"));
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), content);
  }
  const short = (text: string) => text.replaceAll(folder + sep, "").replaceAll(sep, "/");
  const { document, place } = await loadStack(join(folder, entry), {
    vars,
    varFiles: varFiles.map((name) => join(folder, name)),
    environment,
    nameOnly,
  }).catch((error: unknown) => {
    throw new Error(short((error as InputError).message));
  });
  return {
    document,
    bodies: () =>
      Object.fromEntries(compile(document).declarations.map(({ spec }) => [spec!.address.name, spec!.body])),
    problems: () => problemsFrom(() => compile(document)).map((problem) => short(describeProblem(place(problem)))),
  };
}

describe("several files", () => {
  const parts = {
    "stack.yaml": `${HEAD}resources: { a: { name: a } }`,
    "more.yml": "# more\nresources:\n  b: { name: b }\n",
  };

  it("make one stack as a folder, without its values files and data", async () => {
    const others = { "prod.values.yaml": "x: 1", "appsettings.json": "{}", "sub/c.yaml": "nonsense: 1" };
    expect(Object.keys((await load({ ...parts, ...others }, { entry: "." })).bodies()).sort()).toEqual(["a", "b"]);
  });

  it("make one stack through include, each file once", async () => {
    const files = {
      "stack.yaml": `${parts["stack.yaml"]}\ninclude: [parts, 'parts\\b.yaml']`,
      "parts/b.yaml": "include: ../stack.yaml\nresources: { b: { name: b, body: { value: { $file: v.txt } } } }",
      "parts/v.txt": "beside its own file",
    };
    expect((await load(files)).bodies()).toEqual({ a: {}, b: { value: "beside its own file" } });
  });

  it("cannot declare one thing twice", async () => {
    await expect(load({ ...parts, "z.yaml": "stack: other\nresources:\n  b: {}" }, { entry: "." })).rejects.toThrow(
      "z.yaml:1:1: stack: is declared twice; the other is at stack.yaml:1\nz.yaml:3:3: resources.b: is declared twice; the other is at more.yml:3",
    );
  });

  it("give the server's problems their file and line", async () => {
    const files = {
      "stack.yaml": `${HEAD}include: more.yaml\nresources: { a: { name: a, body: { $file: body.json, evaluate: true } } }`,
      "more.yaml": "resources:\r\n  b:\r\n    name: b\r\n    lable: x\r\n",
      "body.json": '{\n  "value": "${{ values.nope }}"\n}',
    };
    expect((await load(files)).problems()).toEqual([
      'more.yaml:4:5: resources.b.lable: unknown argument "lable"; the nearest known name is "label"',
      "body.json:2:4: resources.a.body.value: values.nope is not declared",
    ]);
  });

  it("have all their faults listed together", async () => {
    const files = { "stack.yaml": "include: [a.yaml, b.yaml]", "a.yaml": "a: [\n" };
    await expect(load(files)).rejects.toThrow(/^a\.yaml:2:1: not valid YAML.*\nb\.yaml: there is no such file$/);
  });
});

describe("values", () => {
  const files = {
    "stack.yaml":
      "stack: shop\nvalues: { a: own, b: own, c: own, d: own, n: 1, on: false, list: [] }\nsensitive_values: [pw]",
    "prod.yaml": Buffer.from("\uFEFFc: café\r\nd: file\r\n", "utf16le"),
  };

  it("come from the stack, the environment, files and --var, in that order", async () => {
    const environment = {
      TRIMTAB_VAR_b: "env",
      TRIMTAB_VAR_c: "env",
      TRIMTAB_VAR_PW: "010",
      TRIMTAB_VAR_other: "ignored",
    };
    const { document } = await load(files, {
      environment,
      varFiles: ["prod.yaml"],
      vars: ["d=1.10=x", "n=5", "on=true", "list=[a, b]"],
    });
    expect(document.values).toEqual({
      a: "own",
      b: "env",
      c: "café",
      d: "1.10=x",
      n: 5,
      on: true,
      list: ["a", "b"],
      pw: "010",
    });
  });

  it.each([
    ["lists=1", '--var: the stack declares no value "lists"; the nearest known name is "list"'],
    ["on=yes", "--var on: must be true or false, like the value in the stack"],
    [CANARY, "--var: write it as name=value"],
  ])("refuse --var %s", async (assignment, message) => {
    await expect(load(files, { vars: [assignment] })).rejects.toThrow(new Error(message));
  });

  it("refuse an undeclared name in a file", async () => {
    await expect(load({ ...files, "v.yaml": "a: 1\nzz: 2" }, { varFiles: ["v.yaml"] })).rejects.toThrow(
      /^v\.yaml:2:1: the stack declares no value "zz"/,
    );
  });
});

describe("$file", () => {
  const using = (resource: string, files: Record<string, string>) =>
    load({
      "stack.yaml": `${HEAD}values: { env: prod, pw: x }\nsensitive_values: [pw]\nresources:\n  a: ${resource}`,
      ...files,
    });

  it("is data as a body and text elsewhere, and is not evaluated unless asked", async () => {
    const files = {
      "b.json": '{"value": "${{ values.env }}", "tags": {"$json": "x"}}',
      "t.txt": "${{ values.env }}\r\n",
    };
    expect((await using("{ name: a, body: { $file: b.json } }", files)).bodies().a).toEqual(
      JSON.parse(files["b.json"]),
    );
    expect((await using("{ name: a, body: { value: { $file: t.txt } } }", files)).bodies().a).toEqual({
      value: files["t.txt"],
    });
    expect((await using("{ name: a, body: { value: { $file: t.txt, evaluate: true } } }", files)).bodies().a).toEqual({
      value: "prod\r\n",
    });
    expect((await using("{ name: a, body: { tags: { $file: y, as: data } } }", { y: "k: v" })).bodies().a).toEqual({
      tags: { k: "v" },
    });
  });

  it.each([
    ["{ $file: gone.json }", "stack.yaml:6:17: resources.a.body: gone.json: there is no such file"],
    ["{ $file: x, flaten: ':' }", '"flatten"'],
    ["{ $file: '${{ values.pw }}' }", "cannot hold a secret"],
    ["{ $file: '${{ each.key }}' }", "no other expression"],
    ["{ $file: self.yaml, evaluate: true }", "more than 8 deep"],
  ])("refuses %s", async (body, message) => {
    await expect(
      using(`{ name: a, body: ${body} }`, { "self.yaml": "{ $file: self.yaml, evaluate: true }" }),
    ).rejects.toThrow(message);
  });

  it("takes bytes as base64", async () => {
    const stack = `${HEAD}resources: { a: { name: a, body: { value: { $file: c.pfx, as: base64 } } } }`;
    expect((await load({ "stack.yaml": stack, "c.pfx": Buffer.from([0xff, 0, 0x80]) })).bodies().a).toEqual({
      value: "/wCA",
    });
  });

  it("is read for destroy only where the name needs it", async () => {
    const stack =
      "stack: s-${{ values.env }}\nvalues: { env: { $file: e }, pem: { $file: gone } }\nlocals: { a: { $file: gone } }";
    expect(stackNameOf((await load({ "stack.yaml": stack, e: "dev" }, { nameOnly: true })).document)).toBe("s-dev");
  });

  it("flattens settings and their overlays as .NET does", async () => {
    const forEach =
      "{ $file: app.json, flatten: ':', overlay: 'app.${{ values.env }}.json', optional_overlay: [absent.json] }";
    const { bodies } = await using(
      `{ for_each: ${forEach}, name: "\${{ each.key }}", body: { value: "\${{ each.value }}" } }`,
      {
        "app.json": `\uFEFF{ // comment
        "Db": { "Host": "dev", "Url": "http://x/*y*/", "Rate": 1.10, "Big": 12345678901234567890, "On": true, },
        /* block */ "Zones": ["a", { "Id": 2 }], "None": null, "Empty": {}, "Template": "\${{ x }}" }`,
        "app.prod.json": '{ "db:HOST": "prod", "zones": ["z"], "New": false }',
      },
    );
    expect(Object.entries(bodies()).map(([name, body]) => [name, body.value])).toEqual([
      ["Db:Host", "prod"],
      ["Db:Url", "http://x/*y*/"],
      ["Db:Rate", "1.10"],
      ["Db:Big", "12345678901234567890"],
      ["Db:On", "True"],
      ["Zones:0", "z"],
      ["Zones:1:Id", "2"],
      ["None", ""],
      ["Empty", null],
      ["Template", "${{ x }}"],
      ["New", "False"],
    ]);
  });

  it.each([
    ['{"a": {"b": 1},\n "A:B": 2}', "line:2:9: a duplicate key: A:B"],
    ["[1]", "one JSON object"],
    ['{"a": 1 "b": 2}', "not valid JSON"],
    ["[".repeat(100_000), "levels deep"],
  ])("refuses settings that .NET refuses (%#)", (text, message) => {
    expect(() => flattenSettings(text, ":")).toThrow(message);
  });

  it("flattens or refuses any seeded text, never a crash", () => {
    const piece = fc.constantFrom(
      "{",
      "}",
      "[",
      "]",
      ",",
      ":",
      '"a"',
      '"A"',
      '"a":',
      "1.0",
      "null",
      "//",
      "/*",
      "*/",
      "\n",
    );
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 10 }), (parts) => {
        try {
          for (const { key } of flattenSettings(`{${parts.join("")}}`, "__").values())
            expect(key).toMatch(/^a(__(a|\d))*$/i);
        } catch (error) {
          expect(error).toBeInstanceOf(InputError);
        }
      }),
      { seed: 3, numRuns: 1000 },
    );
  });
});
