export interface SimulatorSettings {
  /** Added to every answer, after the request has had its effect. */
  latencyMs: number;
  /** How long a long-running operation takes: Synapse writes, certificates, indexer runs, hosted agents. */
  operationMs: number;
  /** How long a deleted vault object is neither live nor listed as deleted. */
  softDeleteMs: number;
  /** How long a recovered vault object stays unreadable. */
  recoverMs: number;
  /** The `Retry-After` of an unfinished operation, or null for none. Azure sends 10. */
  retryAfterSeconds: number | null;
  /** How long App Configuration hides a write from readers that lack its sync token. */
  replicaLagMs: number;
  /** Enforce the request rates that the services publish. */
  limits: boolean;
  purgeProtection: boolean;
  /** Turn off for tools that send a Resource Manager token to a host they do not know. */
  checkAudience: boolean;
  /** Turn off to count requests without keeping them. */
  keepLog: boolean;
}

export const defaultSettings: SimulatorSettings = {
  latencyMs: 0,
  operationMs: 50,
  softDeleteMs: 20,
  recoverMs: 20,
  retryAfterSeconds: null,
  replicaLagMs: 0,
  limits: false,
  purgeProtection: false,
  checkAudience: true,
  keepLog: true,
};

/** A whole host name, `*.suffix`, or a regular expression. */
export type HostPattern = string | RegExp;

export function matchesHost(pattern: HostPattern, host: string): boolean {
  if (typeof pattern !== "string") return host.search(pattern) >= 0;
  const wanted = pattern.toLowerCase();
  return wanted.startsWith("*") ? host.endsWith(wanted.slice(1)) : host === wanted;
}

/** Settings for all hosts or for some. The latest change that covers a host wins. */
export class Configuration {
  private readonly changes: { change: Partial<SimulatorSettings>; hosts: HostPattern }[] = [];
  private readonly resolved = new Map<string, SimulatorSettings>();

  change(change: Partial<SimulatorSettings>, hosts: HostPattern = "*"): void {
    const given = Object.entries<unknown>(change).filter(([, value]) => value !== undefined);
    const unknown = given.find(([name]) => !Object.hasOwn(defaultSettings, name));
    if (unknown) {
      throw new Error(
        `The simulator has no setting "${unknown[0]}". It has: ${Object.keys(defaultSettings).join(", ")}.`,
      );
    }
    this.changes.push({ change: Object.fromEntries(given), hosts });
    this.resolved.clear();
  }

  of(host: string): SimulatorSettings {
    let settings = this.resolved.get(host);
    if (!settings) {
      settings = { ...defaultSettings };
      for (const { change, hosts } of this.changes) if (matchesHost(hosts, host)) Object.assign(settings, change);
      this.resolved.set(host, settings);
    }
    return settings;
  }
}
