import { expect, it } from "vitest";
import { compileRequest, parseRequest } from "../../shared/language/compile/request.ts";
import { catalogue, key } from "./support.ts";

it("refuses a message that reads a sensitive value which its stack has stored as empty text", () => {
  const resource = { ...key("m"), body: { value: "admin:${{ values.password }}" } };
  const request = parseRequest({ action: "apply", stack: "shop", key: "m", resource }, catalogue);
  const compileWith = (password: string) =>
    compileRequest(request, { values: { password }, sensitive: ["password"] }, catalogue);
  expect(compileWith("p").spec?.body).toEqual({ value: "admin:p" });
  expect(() => compileWith("")).toThrow("password has no value");
});
