// What zod finds wrong with a value, as a flat list of problems.
import type { z } from "zod";
import type { Path } from "./json.ts";
import type { InputProblem } from "./problems.ts";

type Issue = z.core.$ZodIssue;

/** One message for each of the issue's keys, in their order. */
type DescribeUnknownKeys = (issue: z.core.$ZodIssueUnrecognizedKeys) => string[];

/** An error map for `safeParse`. */
export function requiredIfMissing({ input }: z.core.$ZodRawIssue): string | undefined {
  return input === undefined ? "is required" : undefined;
}

/** With `describeUnknownKeys`, each unknown key is a problem at its own path. Without, a map has one for them all. */
export function schemaProblems(issues: Issue[], describeUnknownKeys?: DescribeUnknownKeys): InputProblem[] {
  function flatten(issue: Issue, prefix: Path): InputProblem[] {
    const path = [...prefix, ...(issue.path as Path)];
    const causes = causesOf(issue);
    if (causes !== undefined) return causes.flatMap((cause) => flatten(cause, path));
    if (issue.code === "unrecognized_keys" && describeUnknownKeys !== undefined) {
      return describeUnknownKeys(issue).map((message, i) => ({ path: [...path, issue.keys[i] ?? ""], message }));
    }
    return [{ path, message: issue.message }];
  }
  return issues.flatMap((issue) => flatten(issue, []));
}

/** A union says only that nothing fitted. The branch that got as far as the value's members knows why. */
function causesOf(issue: Issue): Issue[] | undefined {
  if (issue.code === "invalid_key") return issue.issues;
  if (issue.code !== "invalid_union") return undefined;
  return issue.errors.find((branch) => branch.some(isAboutMember));
}

function isAboutMember({ path, code }: Issue): boolean {
  return path.length > 0 || code === "unrecognized_keys";
}
