// What expressions see while a stack is compiled: values and locals as they are, and every resource as unknown.
// Each read is noted, which yields both a declaration's dependencies and the values that it must carry.
import { member, type Json, type JsonObject, type Path } from "../../core/json.ts";
import { isBlank } from "./blanks.ts";
import { render } from "../expressions/template.ts";
import { conceal, ExpressionError, mapOf, settle, UNKNOWN, walk, type Value } from "../expressions/value.ts";
import { LIMITS, STEP, type Budget } from "../limits.ts";
import { instanceKey } from "../names.ts";
import type { Reader } from "./reading.ts";
import { within, type Complain } from "../report.ts";

/** A value that was read while compiling; `value` is missing where nothing was there. */
export interface Binding {
  path: Path;
  value?: Json;
  secretPaths?: Path[];
  secretTexts?: string[];
  /** Only in a plan: the places that wait for a sensitive value. */
  unknownPaths?: Path[];
}

/** Enough to evaluate some templates again, once the resources that they read are known. */
export interface Closure {
  bindings: Binding[];
  /** The templates of locals that wait for resources. */
  locals: JsonObject;
}

export interface Given {
  values: JsonObject;
  sensitive: string[];
  /** Sensitive values that a plan was made without. They read as unknown. */
  awaited?: string[];
  locals: JsonObject;
}

/** Which resources and lookups there are, by key. */
export interface Layout {
  isGroup(key: string): boolean;
  /** `vacant` is declared but disabled, or a group with no instance. */
  standing(key: string): "present" | "vacant" | "missing";
}

export const ANY_LAYOUT: Layout = { isGroup: () => false, standing: () => "present" };

export function keyIn(root: unknown, name: string): string {
  return root === "data" ? `data.${name}` : name;
}

export class Trace {
  readonly reads: { path: Path; value: Value | undefined }[] = [];
  readonly locals = new Set<string>();
  readonly needs = new Set<string>();
  /** The longest chain of locals behind it. */
  depth = 0;
  /** How many of its reads met a sensitive value that is awaited. */
  awaitedReads = 0;
}

interface Local {
  value: Value;
  trace: Trace;
}

export class Inputs {
  readonly budget: Budget;
  private readonly given: Given;
  private readonly layout: Layout;
  private readonly complain: Complain;
  private readonly values: Value;
  private readonly blanks: Set<unknown>;
  private readonly locals = new Map<string, Local>();
  private readonly working: string[] = [];

  constructor(given: Given, layout: Layout, budget: Budget, complain: Complain) {
    this.given = given;
    this.layout = layout;
    this.budget = budget;
    this.complain = complain;
    const sensitive = new Set(given.sensitive);
    this.values = mapOf([
      ...Object.entries(given.values).map(([name, of]) => [name, sensitive.has(name) ? conceal(of) : of] as const),
      ...(given.awaited ?? []).map((name) => [name, UNKNOWN] as const),
    ]);
    // A message uses the values that its stack has stored, which no one has checked for it.
    this.blanks = new Set(given.sensitive.filter((name) => isBlank(member(given.values, name))));
  }

  /** An undeclared name reads as unknown, since `checkReference` reports it. */
  reader(trace: Trace, each?: Value): Reader {
    const read = (path: Path): Value | undefined => {
      const [root, name] = path;
      if (root === "resources" || root === "data") return this.readResource(path, trace);
      if (root === "locals") return this.readLocal(path, trace);
      if (root === "each" && each === undefined) throw new ExpressionError(EACH_REFUSAL);
      if (root === "values" && this.blanks.has(name)) throw new ExpressionError(noValue(String(name)));
      const from = root === "values" ? this.values : root === "each" ? each : undefined;
      if (from === undefined || (name !== undefined && walk(from, [name]) === undefined)) return UNKNOWN;
      const value = walk(from, path.slice(1));
      this.note(trace, path, value);
      return value;
    };
    const awaitedReads = (): number => trace.awaitedReads;
    return { read, budget: this.budget, waits: () => trace.needs.size > 0, awaitedReads };
  }

  close(trace: Trace): Closure {
    const bindings = new Map<string, Binding>();
    for (const { path, value } of trace.reads) {
      const identity = JSON.stringify(path);
      if (bindings.has(identity)) continue;
      const { json, secretPaths, secretTexts, unknownPaths } = settle(value ?? null, this.budget);
      const marks = {
        ...(secretPaths.length > 0 && { secretPaths, secretTexts }),
        ...(unknownPaths.length > 0 && { unknownPaths }),
      };
      bindings.set(identity, { path, ...(value !== undefined && { value: json }), ...marks });
    }
    // Settling charges the budget for each copy of a template that will be stored.
    const copies = [...trace.locals].map((name) => [
      name,
      settle(member(this.given.locals, name) ?? null, this.budget).json,
    ]);
    return { bindings: [...bindings.values()], locals: Object.fromEntries(copies) as JsonObject };
  }

  local(name: string): Local {
    const done = this.locals.get(name);
    if (done !== undefined) return done;
    const template = member(this.given.locals, name);
    const local: Local = { value: UNKNOWN, trace: new Trace() };
    if (template === undefined) return local;
    if (this.working.includes(name)) {
      const cycle = [...this.working.slice(this.working.indexOf(name)), name];
      throw new ExpressionError(`a cycle: ${cycle.map((step) => `locals.${step}`).join(" -> ")}`);
    }
    if (this.working.length >= LIMITS.depth) throw new ExpressionError(TOO_DEEP);
    this.working.push(name);
    local.value = render(template, this.reader(local.trace), within(this.complain, "locals", name));
    this.working.pop();
    this.locals.set(name, local);
    return local;
  }

  private note(trace: Trace, path: Path, value: Value | undefined): void {
    trace.reads.push({ path, value });
    if (this.given.awaited?.length && settle(value ?? null, this.budget).unknownPaths.length > 0) trace.awaitedReads++;
  }

  private readLocal(path: Path, trace: Trace): Value | undefined {
    if (path.length === 1) {
      return mapOf(
        Object.keys(this.given.locals).map((name) => [name, this.readLocal(["locals", name], trace) ?? null]),
      );
    }
    const name = String(path[1]);
    const local = this.local(name);
    if (local.trace.depth >= LIMITS.depth) throw new ExpressionError(TOO_DEEP);
    trace.depth = Math.max(trace.depth, local.trace.depth + 1);
    const value = walk(local.value, path.slice(2));
    if (local.trace.needs.size === 0 || settle(value ?? null, this.budget).unknownPaths.length === 0) {
      this.note(trace, path, value);
    } else if (!trace.locals.has(name)) {
      const { reads, locals, needs } = local.trace;
      this.budget.spend(STEP * (reads.length + locals.size + needs.size));
      for (const read of reads) trace.reads.push(read);
      for (const other of locals) trace.locals.add(other);
      for (const key of needs) trace.needs.add(key);
      trace.locals.add(name);
      trace.awaitedReads += local.trace.awaitedReads;
    }
    return value;
  }

  private readResource(path: Path, trace: Trace): Value | undefined {
    const [root, name, instance] = path;
    if (name === undefined) throw new ExpressionError(wholeSectionRefusal(String(root)));
    const group = keyIn(root, String(name));
    const isGroup = this.layout.isGroup(group);
    const depth = isGroup && instance !== undefined ? 3 : 2;
    const key = depth === 3 ? instanceKey(group, String(instance)) : group;
    const standing = this.layout.standing(key);
    if (standing === "present") trace.needs.add(key);
    if (standing === "present" || (standing === "missing" && depth === 2)) return UNKNOWN;
    const value = standing === "missing" ? undefined : isGroup && depth === 2 ? {} : null;
    trace.reads.push({ path: path.slice(0, depth), value });
    return walk(value, path.slice(depth));
  }
}

const TOO_DEEP = `locals use each other more than ${LIMITS.depth} levels deep`;
export const EACH_REFUSAL = "each exists only in a resource or lookup that has for_each";

export function noValue(name: string): string {
  return `${name} has no value; give one with --var, --var-file, TRIMTAB_VAR_${name} or under values`;
}

export function wholeSectionRefusal(root: string): string {
  return `name one of them, as in ${root}.NAME; all ${root} cannot be read at once`;
}
