// Runs zod schemas, and words what they find for the author of a stack. No message quotes a value.
import { z } from "zod";
import { isObject, member, valueAt, type Json } from "../core/json.ts";
import type { ReportProblem } from "../core/problems.ts";
import { schemaProblems } from "../core/schema-problems.ts";
import { suggestion } from "../core/suggestions.ts";
import { kindOf } from "./expressions/value.ts";

const OPERATOR_ONLY =
  /^(types?|drivers?|credentials?|auth\w*|audience|scopes?|token|api_key|providers?|allowed_hosts)$/;

export function unknownArgument(name: string, known: string[]): string {
  const note = OPERATOR_ONLY.test(name) ? " (a stack cannot define types or credentials; the operator does)" : "";
  return `unknown argument ${JSON.stringify(name.slice(0, 100))}${note}${suggestion(name, known)}`;
}

/** A map with no members but these. */
export function closed<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    // One line for each key; `validate` gives each its own place.
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? issue.keys.map((key) => unknownArgument(key, Object.keys(shape))).join("\n")
        : undefined,
  });
}

export function checked(problemOf: (text: string) => string | undefined, otherwise?: string): z.ZodString {
  return z.string(otherwise).superRefine((text, context) => {
    const message = problemOf(text);
    if (message !== undefined) context.addIssue({ code: "custom", message });
  });
}

const EXPECTED: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a map",
  record: "a map",
};

function wording(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return "is required";
  if (issue.code === "invalid_value") return `must be one of: ${issue.values.join(", ")}`;
  if (issue.code === "too_small" && issue.origin !== "number") return "cannot be empty";
  if (issue.code !== "invalid_type") return undefined;
  return `must be ${EXPECTED[issue.expected] ?? issue.expected}, not ${kindOf(issue.input as Json)}`;
}

export function validate(schema: z.ZodType, value: Json | undefined, reportProblem: ReportProblem): boolean {
  let valid = schema.safeParse(value).success;
  if (!valid) {
    const issues = schema.safeParse(value, { error: wording }).error?.issues ?? [];
    const problems = schemaProblems(issues, (unknownKeys) => unknownKeys.message.split("\n"));
    for (const { path, message } of problems) reportProblem(path, message);
  }
  // zod passes over a member called `__proto__`, so it is checked under another name.
  if (valid && isObject(value) && member(value, "__proto__") !== undefined) {
    const renamed = Object.entries(value).map(([key, item]) => [key === "__proto__" ? "__proto_" : key, item]);
    valid = validate(schema, Object.fromEntries(renamed) as Json, ([, ...rest], message) =>
      reportProblem(["__proto__", ...rest], message.replace("__proto_", "__proto__")),
    );
  }
  return valid;
}

/** For a value that defaults may yet complete. */
export function ignoringMissing(reportProblem: ReportProblem, value: Json): ReportProblem {
  return (path, message) => {
    if (valueAt(value, path) !== undefined || message !== "is required") reportProblem(path, message);
  };
}
