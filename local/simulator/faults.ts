import { setMaxListeners } from "node:events";
import { unescape } from "node:querystring";
import type { Json } from "../../shared/core/json.ts";
import type { SimulatedCall, SimulatedReply } from "./protocol.ts";
import { matchesHost, type HostPattern } from "./settings.ts";

/** Which requests a fault strikes. With nothing set, it strikes all of them until it is removed. */
export interface FaultScope {
  host?: HostPattern;
  method?: string | string[];
  /** Text that the decoded path starts with, or an expression tried on the decoded path and query. */
  path?: string | RegExp;
  /** Let this many matching requests through first. */
  skip?: number;
  count?: number;
  /** Measured on the simulator's clock, from when the rule is added. */
  durationMs?: number;
}

/** Whether the fault strikes before the request has its effect (the default) or after. */
type Timing = "before" | "after";

export type FaultEffect =
  | { kind: "status"; status: number; body?: Json; text?: string; headers?: Record<string, string>; when?: Timing }
  | { kind: "throttle"; retryAfterMs?: number }
  | { kind: "role" | "firewall" | "full" | "unreachable" | "empty-page" | "failed-operation" }
  | { kind: "echo"; status?: number }
  | { kind: "reset"; when?: Timing }
  /** The request goes on after `ms`, or when the rule is removed, even if its caller has given up. */
  | { kind: "hang"; ms?: number; when?: Timing }
  | {
      kind: "hook";
      before?: (call: SimulatedCall) => unknown;
      after?: (call: SimulatedCall, reply: SimulatedReply) => unknown;
    };

export type FaultRule = FaultScope & FaultEffect;

const KINDS: FaultEffect["kind"][] = [
  "status",
  "throttle",
  "role",
  "firewall",
  "full",
  "echo",
  "reset",
  "unreachable",
  "hang",
  "hook",
  "empty-page",
  "failed-operation",
];

export interface Fault {
  /** How many requests it has struck. */
  readonly hits: number;
  remove(): void;
}

export interface ActiveFault {
  rule: FaultRule;
  seen: number;
  hits: number;
  endsAt: number;
  removal: AbortController;
}

type Target = Pick<SimulatedCall, "host" | "method" | "path" | "query" | "now">;

function covers({ host, method, path }: FaultScope, target: Target): boolean {
  if (host !== undefined && !matchesHost(host, target.host)) return false;
  if (method !== undefined && ![method].flat().includes(target.method)) return false;
  if (path === undefined) return true;
  if (typeof path === "string") return unescape(target.path).startsWith(path);
  const query = [...target.query].map(([name, value]) => `${name}=${value}`).join("&");
  return unescape(target.path).search(path) >= 0 || `${unescape(target.path)}?${query}`.search(path) >= 0;
}

export class Faults {
  private readonly active = new Set<ActiveFault>();

  get none(): boolean {
    return this.active.size === 0;
  }

  add(rule: FaultRule, now: number): Fault {
    if (!KINDS.includes(rule.kind))
      throw new Error(`The simulator has no fault "${rule.kind}". It has: ${KINDS.join(", ")}.`);
    const removal = new AbortController();
    setMaxListeners(0, removal.signal);
    const fault = { rule, seen: 0, hits: 0, endsAt: now + (rule.durationMs ?? Infinity), removal };
    this.active.add(fault);
    return {
      get hits() {
        return fault.hits;
      },
      remove: () => {
        this.active.delete(fault);
        removal.abort();
      },
    };
  }

  clear(): void {
    for (const { removal } of this.active) removal.abort();
    this.active.clear();
  }

  /** The faults that strike this request, oldest first. Each is used up only when the caller reaches it. */
  *strike(target: Target, wanted: (rule: FaultRule) => boolean): Generator<ActiveFault> {
    for (const fault of [...this.active]) {
      const { rule } = fault;
      if (target.now >= fault.endsAt || fault.hits >= (rule.count ?? Infinity)) continue;
      if (!wanted(rule) || !covers(rule, target) || ++fault.seen <= (rule.skip ?? 0)) continue;
      fault.hits++;
      yield fault;
    }
  }
}
