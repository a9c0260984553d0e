// Route templates as ASP.NET reads them: literals in any letter case, `{name}`, `{name?}` and `{*rest}`.
import type { AppFunction } from "./worker.ts";

interface Segment {
  kind: "literal" | "required" | "optional" | "rest";
  text: string;
}
export interface RouteMatch {
  target: AppFunction;
  params: Record<string, string>;
}
export type Router = (method: string, path: string) => RouteMatch | undefined;

const PRECEDENCE = { literal: "0", required: "1", optional: "2", rest: "3" };

export function createRouter(functions: AppFunction[], prefix: string): Router {
  const taken = new Map<string, string>();
  const routes = functions.map((target) => {
    const route = target.trigger.route || target.name;
    if (/^\/?(admin|runtime)/i.test(route)) throw new Error(`${target.name}: the route ${route} is the host's own.`);
    const segments = split(`${prefix}/${route}`).map((text) => parseSegment(text, target.name));
    const methods = (target.trigger.methods ?? []).map((method) => method.toUpperCase());
    const shape = segments.map(({ kind, text }) => (kind === "literal" ? text : `{${kind}}`)).join("/");
    for (const method of methods) {
      const other = taken.get(`${method} ${shape}`);
      if (other) throw new Error(`${target.name} and ${other} both answer ${method} ${route}.`);
      taken.set(`${method} ${shape}`, target.name);
    }
    return { target, segments, methods, rank: segments.map(({ kind }) => PRECEDENCE[kind]).join("") };
  });
  routes.sort((left, right) => Number(left.rank > right.rank) - Number(left.rank < right.rank));

  return (method, path) => {
    // Azure decodes the path before the host routes it, so an escaped slash parts segments too. Core Tools does not:
    // https://github.com/Azure/azure-functions-host/issues/3998
    const parts = split(decodeURIComponent(path));
    for (const { target, segments, methods } of routes) {
      const params = methods.length === 0 || methods.includes(method) ? bind(segments, parts) : undefined;
      if (params) return { target, params };
    }
    return undefined;
  };
}

function split(path: string): string[] {
  return path.split("/").filter((part) => part !== "");
}

function parseSegment(text: string, functionName: string): Segment {
  if (!text.includes("{")) return { kind: "literal", text: text.toLowerCase() };
  const [, star, name, optional] = /^\{(\*?)(\w+)(\??)\}$/.exec(text) ?? [];
  if (!name) throw new Error(`${functionName}: the local host does not support the route segment ${text}.`);
  return { kind: star ? "rest" : optional ? "optional" : "required", text: name };
}

function bind(segments: Segment[], parts: string[]): Record<string, string> | undefined {
  if (parts.length > segments.length && segments.at(-1)?.kind !== "rest") return undefined;
  const params: Record<string, string> = {};
  for (const [index, { kind, text }] of segments.entries()) {
    const part = kind === "rest" ? parts.slice(index).join("/") : parts[index];
    if (kind === "literal" ? part?.toLowerCase() !== text : kind === "required" && !part) return undefined;
    if (kind !== "literal" && part) params[text] = part;
  }
  return params;
}
