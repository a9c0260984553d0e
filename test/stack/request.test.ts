import { describe, expect, it } from "vitest";
import { compileRequest, parseRequest } from "../../shared/language/compile/request.ts";
import { CANARY, catalogue, compile, key, KEY, refusal } from "./support.ts";

const message = (more: object = {}) =>
  ({ action: "apply", stack: "shop", key: "m", resource: key("m"), ...more }) as never;
const parse = (more?: object) => parseRequest(message(more), catalogue);

describe("a message", () => {
  it("has defaults for what it leaves out", () => {
    expect(parse()).toEqual({
      action: "apply",
      stack: "shop",
      key: "m",
      resource: key("m"),
      sequence: 0,
      allowDataLoss: [],
    });
    expect(
      parse({ action: "delete", resource: undefined, request_id: "r", sequence: 4, allow_data_loss: ["m*"] }),
    ).toEqual({
      action: "delete",
      stack: "shop",
      key: "m",
      requestId: "r",
      sequence: 4,
      allowDataLoss: ["m*"],
    });
  });

  it.each<[object, RegExp]>([
    [{ action: "update" }, /^action: must be one of: apply, delete/],
    [{ stack: "../x" }, /^stack: must be 1 to 100/],
    [{ key: "data.x" }, /^key: /],
    [{ sequence: "1" }, /^sequence: must be a number/],
    [{ sequense: 1 }, /"sequence"/],
    [{ resource: undefined }, /^resource: is required/],
    [{ resource: key("m", { body: "x" }) }, /^resource\.body: must be a map/],
    [{ resource: key("m", { for_each: [] }) }, /cannot be used in a message/],
    [{ resource: key("m", { parent_id: "example.com" }) }, /^resource\.parent_id: /],
    [{ resource: key("m", { body: { value: { $file: "x" } } }) }, /the server reads no files/],
    [{ resource: key("m", { body: JSON.parse('{"n": 9007199254740993}') }) }, /^resource\.body\.n: .*too large/],
  ])("is refused for %j", (more, problem) => {
    expect(refusal(() => parse(more))).toEqual([expect.stringMatching(problem)]);
  });

  it("uses the values, locals and defaults of the stack's last apply", () => {
    const { context } = compile({
      on_drift: "repair",
      values: { pw: CANARY },
      sensitive_values: ["pw"],
      locals: { text: "pw=${{ values.pw }}" },
      defaults: { type: KEY, parent_id: "shop.azconfig.io", retry: { error_message_regex: ["x"] } },
      resources: { g: { for_each: ["x", "y"], name: "${{ each.key }}" } },
    });
    const stored = JSON.parse(JSON.stringify(context));
    const declare = (resource: object) => compileRequest(parse({ resource }), stored, catalogue);
    expect(declare({ name: "m", body: { value: "${{ locals.text }}" }, retry: { multiplier: 3 } }).spec).toMatchObject({
      body: { value: `pw=${CANARY}` },
      secretPaths: [["value"]],
      retry: { patterns: ["x"], multiplier: 3 },
      repair: true,
    });
    const waiting = {
      name: "m",
      body: { value: "${{ resources.g.x.id }} ${{ resources.later.id }}" },
      depends_on: ["resources.other"],
    };
    expect(declare(waiting).dependsOn).toEqual(['g["x"]', "later", "other"]);
  });

  it("is refused later for what only the stack could have supplied", () => {
    const refused = (resource: object) => refusal(() => compileRequest(parse({ resource }), undefined, catalogue));
    expect(refused({ name: "m", type: KEY })).toEqual(["resource.parent_id: is required"]);
    expect(refused(key("${{ values.x }}"))).toEqual(["resource.name: values.x is not declared"]);
    expect(refused(key("m", { depends_on: ["m"] }))).toEqual(["resource: a cycle: m -> m"]);
  });
});
