// A mistyped command line may have a secret anywhere in it.
import { expect, it } from "vitest";
import { openFolder, settings } from "./program.ts";

it("says what is wrong with a command line without repeating a secret", async () => {
  const folder = await openFolder();
  await folder.write("s.json", settings("s", { a: "${{ values.pw }}" }, { sensitive_values: ["pw"] }));
  const slips: [string, RegExp][] = [
    ["validate s.json --var pw:canary=7f3a", /--var number 1; write it as name=value/],
    ["validate s.json --var pw=x --var canary7f3a==", /--var number 2/],
    ["validate s.json --vra=pw=canary", /unknown option '--vra=\(sensitive\)'/],
    ["validate s.json -varpw:canary", /unknown option/],
    ["validate s.json --var-file pw=canary", /no such file/],
    ["validate --var pw= canary", /no such file/],
    ["pw=canary validate s.json", /unknown command/],
    ["import live x --secrets Canary7", /Allowed choices are ignore, values/],
  ];
  for (const [line, cause] of slips) {
    const { code, stdout, stderr } = await folder.run(`--json ${line}`);
    expect([line, code, stderr]).toEqual([line, 1, expect.stringMatching(cause)]);
    expect(stdout + stderr).not.toMatch(/canary/i);
  }
  expect((await folder.run("validate s.json --jsno")).stderr).toMatch(/unknown option '--jsno'/);
});
