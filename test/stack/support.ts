import { describeProblem, InputError, type InputProblem } from "../../shared/core/problems.ts";
import { loadCatalogue } from "../../shared/services/catalogue/catalogue.ts";
import { compileDestroy, compileStack } from "../../shared/language/compile/compile.ts";
import type { VisibleResource, Scope, Stack } from "../../shared/model/stack.ts";
import { splitKey } from "../../shared/language/names.ts";
import { resolve } from "../../shared/language/resolve/resolve.ts";
import { parseText } from "../../shared/language/parse/text.ts";

export const catalogue = await loadCatalogue({
  credential: { getToken: () => Promise.reject(new Error("The language calls no service.")) },
  allowedHosts: [],
  environment: {},
});

export const KEY = "Microsoft.AppConfiguration/configurationStores/keyValues@1.0";
export const SECRET = "Microsoft.KeyVault/vaults/secrets@7.4";
export const CANARY = "canary-7f3a";

export const key = (name: unknown, more: object = {}) => ({ type: KEY, parent_id: "shop.azconfig.io", name, ...more });
export const secret = (name: string, more: object = {}) => ({
  type: SECRET,
  parent_id: "shop.vault.azure.net",
  name,
  ...more,
});

export const compile = (stack: object | string) =>
  compileStack(typeof stack === "string" ? parseText(stack) : { stack: "shop", ...stack }, catalogue);

export function problemsFrom(work: () => unknown): InputProblem[] {
  try {
    work();
  } catch (error) {
    if (error instanceof InputError) return error.problems;
    throw error;
  }
  throw new Error("It was accepted.");
}

export const refusal = (work: () => unknown) => problemsFrom(work).map(describeProblem);
export const problems = (stack: object | string) => refusal(() => compile(stack));

export const declared = (stack: Stack, wanted: string) => stack.declarations.find(({ key }) => key === wanted)!;

/** The spec of one resource that depends on no other. */
export const specOf = (more: object, rest: object = {}) =>
  declared(compile({ resources: { a: key("a", more) }, ...rest }), "a").spec!;

/** Every static address is known; outputs only as given. */
export function scopeOf(
  stack: Stack,
  outputs: Record<string, VisibleResource["output"]> = {},
  hideSecrets = false,
): Scope {
  return {
    get: (wanted) => {
      const declaration = stack.declarations.find(({ key }) => key === wanted);
      return declaration && { address: declaration.spec?.address, output: outputs[wanted] };
    },
    members: (group) => stack.declarations.map(({ key }) => key).filter((key) => splitKey(key)?.group === group),
    hideSecrets,
  };
}

/** Resolves a declaration as a worker would, after it has been stored. */
export function resolved(stack: Stack, wanted: string, scope = scopeOf(stack)): any {
  const resolution = resolve(JSON.parse(JSON.stringify(declared(stack, wanted))), scope, catalogue);
  return resolution.kind === "resolved" ? resolution.spec : resolution;
}

export const stackNameOf = (stack: any) => compileDestroy(stack, catalogue).name;
