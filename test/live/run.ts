// Runs every trial for which there is an endpoint, and says how each ended.
import { randomBytes } from "node:crypto";
import type { TokenCredential } from "@azure/core-auth";
import { messageOf } from "../../shared/core/problems.ts";
import type { Environment } from "../../shared/core/settings.ts";
import { createHttpClient } from "../../shared/services/http/http-client.ts";
import { TokenCache } from "../../shared/services/http/sign-in.ts";
import { startDeployment } from "../support/deployment.ts";
import { variableOf, type Endpoint } from "./endpoints.ts";
import { lifecyclesOn } from "./lifecycles.ts";
import { PROBES } from "./probes.ts";
import { LiveService, type Surroundings } from "./service.ts";
import { Disagreement, type Trial } from "./trial.ts";

export interface LiveRun {
  endpoints: Endpoint[];
  environment: Environment;
  credential: TokenCredential;
  signal: AbortSignal;
  print: (line: string) => void;
}

type Verdict = "agrees" | "DISAGREES" | "FAILED" | "LEFT BEHIND" | "skipped";
type Report = (verdict: Verdict, subject: string, detail?: string) => void;

/** A test deployment starts with these pointing at a simulator, and with no pacing. */
const SIMULATED = ["HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "TRIMTAB_CA_FILE", "TRIMTAB_RATE_LIMITS"];
const SIGN_IN = ["AZURE_TOKEN_CREDENTIALS", "IDENTITY_ENDPOINT", "IDENTITY_HEADER"];

/** Trimtab signs in and connects just as the probes do. */
function settingsFrom(environment: Environment): Environment {
  const others = Object.keys(environment).filter((name) => /^(AZURE_|IDENTITY_|MSI_|NODE_EXTRA_CA_CERTS$)/.test(name));
  return Object.fromEntries([...SIMULATED, ...SIGN_IN, ...others].map((name) => [name, environment[name]]));
}

/** Answers whether all that was tried agreed, and nothing was left behind. */
export async function runLive({ endpoints, environment, credential, signal, print }: LiveRun): Promise<boolean> {
  const prefix = `trimtab${randomBytes(4).toString("hex")}`;
  print(`The name of all that this run makes starts with ${prefix}.`);
  const counts: Record<Verdict, number> = { agrees: 0, DISAGREES: 0, FAILED: 0, "LEFT BEHIND": 0, skipped: 0 };
  const report: Report = (verdict, subject, detail) => {
    counts[verdict]++;
    print(`${verdict.padEnd(12)}${subject}${detail ? `\n${" ".repeat(12)}${detail}` : ""}`);
  };

  const client = createHttpClient({ environment, caFile: environment.TRIMTAB_CA_FILE });
  const surroundings: Surroundings = { client, tokens: new TokenCache(credential), environment, prefix, signal };
  const trimtab = await startDeployment({ settings: settingsFrom(environment) });
  try {
    // The trials of one endpoint take turns, since a small tier has room for few objects.
    const trials = [...lifecyclesOn(trimtab), ...PROBES];
    const names = new Set(trials.map(({ endpoint }) => endpoint));
    const runAllOf = async (name: string) => {
      const endpoint = endpoints.find((given) => given.name === name);
      for (const trial of trials.filter((one) => one.endpoint === name))
        await runTrial(trial, endpoint, surroundings, report);
    };
    await Promise.all([...names].map(runAllOf));
  } finally {
    await trimtab.stop();
    await client.close();
  }
  print(
    Object.entries(counts)
      .map(([verdict, count]) => `${verdict.toLowerCase()}: ${count}`)
      .join(", "),
  );
  return counts.DISAGREES + counts.FAILED + counts["LEFT BEHIND"] === 0 && !signal.aborted;
}

async function runTrial(trial: Trial, endpoint: Endpoint | undefined, surroundings: Surroundings, report: Report) {
  const subject = `${trial.endpoint}: ${trial.belief}`;
  const unset = [trial.endpoint, ...(trial.needs ?? [])]
    .map(variableOf)
    .filter((name) => !surroundings.environment[name]);
  if (!endpoint || unset.length > 0) return report("skipped", `${subject} (set ${unset.join(" and ")})`);
  if (surroundings.signal.aborted) return report("skipped", `${subject} (interrupted)`);

  const service = new LiveService(endpoint, surroundings);
  try {
    await trial.run(service);
    report("agrees", subject);
  } catch (error) {
    report(error instanceof Disagreement ? "DISAGREES" : "FAILED", subject, messageOf(error));
  }
  for (const left of await service.cleanUp()) report("LEFT BEHIND", left);
}
