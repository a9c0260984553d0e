// Plays those around Trimtab: someone who changes a service by hand, and a pipeline that has a token.
import { resolve } from "node:path";
import type { SimulatorResponse } from "../../local/simulator/simulator.ts";
import { member, parseJson, type Json } from "../../shared/core/json.ts";
import { jsonText } from "../render/text.ts";
import { STATE_FOLDER, type GlobalOptions } from "../session.ts";
import { Terminal } from "../terminal.ts";

/** Calls this folder's simulator, which another command such as `serve` may be running. */
async function callSimulator(method: string, url: string, body: Json | undefined): Promise<SimulatorResponse> {
  const { serve } = await import("../../local/serve.ts");
  const { controlAt } = await import("../../local/simulator/control-client.ts");
  const folder = { directory: resolve(STATE_FOLDER), environment: { ...process.env } };
  const host = await serve({ ...folder, simulate: true, port: 0, quiet: true, sweep: false });
  try {
    if (host.simulatorUrl === undefined) throw new Error("An older Trimtab is running in this folder. Stop it.");
    return await controlAt(host.simulatorUrl).request(method, url, { body });
  } finally {
    await host.close();
  }
}

export async function request(
  method: string,
  url: string,
  text: string | undefined,
  options: GlobalOptions,
): Promise<number> {
  if (URL.parse(url)?.protocol !== "https:") throw new Error("Give the service's whole URL, from https:// on.");
  const body = text === undefined ? undefined : parseJson(text);
  if (text !== undefined && body === undefined) throw new Error("The body is not JSON.");
  const answer = await callSimulator(method, url, body);
  if (answer.status >= 400) {
    const said = answer.body === null ? "" : `\n${JSON.stringify(answer.body)}`;
    throw new Error(`The simulated service answered ${answer.status}.${said}`);
  }
  new Terminal(options).result(answer.body, () => jsonText(answer.body));
  return 0;
}

function claimOf(word: string): [name: string, value: string] {
  const [, name, value] = /^([^=]+)=(.*)$/s.exec(word) ?? [];
  if (name === undefined || value === undefined) throw new Error("Give each claim as name=value.");
  return [name, value];
}

/** As GitHub forms it by default. */
function subjectOf({ repository, environment, event_name: event, ref }: Partial<Record<string, string>>): string {
  if (repository === undefined) throw new Error("Give the job's repository, such as repository=acme/shop.");
  if (environment !== undefined) return `repo:${repository}:environment:${environment}`;
  if (event === "pull_request") return `repo:${repository}:pull_request`;
  if (ref === undefined) throw new Error("Give ref=refs/heads/BRANCH, or event_name=pull_request.");
  return `repo:${repository}:ref:${ref}`;
}

export async function token(words: string[], options: GlobalOptions): Promise<number> {
  const given = Object.fromEntries(words.map(claimOf));
  const claims = { aud: "trimtab", sub: given.sub ?? subjectOf(given), ...given };
  const { GITHUB_TOKEN_URL } = await import("../../local/simulator/github.ts");
  const value = member((await callSimulator("POST", GITHUB_TOKEN_URL, claims)).body, "value");
  if (typeof value !== "string") throw new Error("The simulator gave no token.");
  new Terminal(options).result({ token: value }, () => `${value}\n`);
  return 0;
}
