// What the simulated services hold, read and changed as someone else would, with no help from Trimtab.
import type { LoggedRequest, Simulator } from "../../local/simulator/simulator.ts";
import { pathOf, type Subject } from "./subjects.ts";
import { valueAt, withValue } from "./values.ts";

/** In the shape of a declaration. What does not exist is left out. */
export type Contents = Map<Subject, any>;

const isOfType = ({ type }: Subject, ending: string) => type.endsWith(ending);

function call(simulator: Simulator, subject: Subject, method: string, suffix = "", body?: unknown) {
  const query = new URLSearchParams(subject.version ? { "api-version": subject.version } : {});
  if (isOfType(subject, "/models")) query.set("includeModelDefinition", "true");
  return simulator.request(method, `https://${subject.host}${subject.path}${suffix}?${query}`, { body });
}

/** A vault shows a disabled secret or key to nobody, so it is enabled for the length of one read. */
async function readDisabled(simulator: Simulator, subject: Subject) {
  await call(simulator, subject, "PATCH", "", { attributes: { enabled: true } });
  const { body } = await call(simulator, subject, "GET");
  await call(simulator, subject, "PATCH", "", { attributes: { enabled: false } });
  return withValue(body, ["attributes", "enabled"], false);
}

async function heldBy(simulator: Simulator, subject: Subject): Promise<any> {
  const { status, body } = await call(simulator, subject, "GET");
  if (status === 404) return undefined;
  if (status !== 200 && status !== 403) throw new Error(`Reading ${subject.path} gave ${status}.`);
  const read = status === 403 ? await readDisabled(simulator, subject) : body;
  const view = subject.traits.view ? subject.traits.view(read) : read;
  return view && Object.entries(subject.sent).reduce((all, [at, value]) => withValue(all, pathOf(at), value), view);
}

export async function readContents(simulator: Simulator, subjects: Subject[]): Promise<Contents> {
  const contents: Contents = new Map();
  for (const subject of subjects) {
    const held = await heldBy(simulator, subject);
    if (held) contents.set(subject, held);
  }
  return contents;
}

/** Keeps the hidden members that an accepted write carried. */
export function noteHidden(subject: Subject, { status, url, body, text }: LoggedRequest): void {
  if (status < 200 || status >= 300) return;
  const carried = url.includes("comp=appendblock") ? { content_base64: btoa(text) } : body;
  for (const dotted of subject.traits.hidden ?? []) {
    const value = valueAt(carried, pathOf(dotted)) ?? "<unchanged>";
    if (value !== "<unchanged>") subject.sent[dotted] = value;
  }
}

type Request = [method: string, suffix?: string, body?: unknown];

/** The request with which someone else gives one member the value that it has in `wanted`. */
function requestFor(subject: Subject, wanted: any, dotted: string): Request {
  const [member = ""] = pathOf(dotted);
  const patch = { [member]: wanted[member] };
  if (isOfType(subject, "/agents"))
    return member === "state" ? ["POST", `:${wanted.state.slice(0, -1)}`] : ["POST", "/versions", wanted];
  if (isOfType(subject, "/models"))
    return ["PATCH", "", [{ op: "replace", path: `/${member}`, value: wanted[member] }]];
  if (isOfType(subject, "/keyValues") && typeof wanted.value === "object")
    return ["PUT", "", { ...wanted, value: JSON.stringify(wanted.value) }];
  if (isOfType(subject, "vaults/secrets")) return member === "value" ? ["PUT", "", wanted] : ["PATCH", "", patch];
  if (isOfType(subject, "vaults/keys")) return member === "crv" ? ["POST", "/create", wanted] : ["PATCH", "", patch];
  if (isOfType(subject, "vaults/certificates")) return ["PATCH", "", patch];
  if (subject.type.includes("IoTCentral") && subject.origin.update === "PATCH") return ["PATCH", "", patch];
  return ["PUT", "", wanted];
}

/** Answers whether the service took the change. */
export async function changeOutside(simulator: Simulator, subject: Subject, dotted: string, value: unknown) {
  const held = await heldBy(simulator, subject);
  if (!held) return false;
  const request = requestFor(subject, withValue(held, pathOf(dotted), value), dotted);
  return (await call(simulator, subject, ...request)).status < 300;
}

/** A request with no body, such as a delete or a trigger's start. */
export async function actOutside(simulator: Simulator, subject: Subject, method: string, suffix = "") {
  return (await call(simulator, subject, method, suffix)).status < 300;
}
