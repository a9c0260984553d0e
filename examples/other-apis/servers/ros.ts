// Alibaba Cloud ROS stacks, with JSON templates. Where the service's habits are not documented, it takes the awkward one.
import { randomUUID } from "node:crypto";
import { Refusal } from "../../../local/simulator/protocol.ts";
import type { Call, Reply } from "../../../local/simulator/simulator.ts";
import { sameJson, type Json, type JsonObject } from "../../../shared/core/json.ts";
import { isSigned } from "./ros-signature.ts";

const OPERATION_MS = 300;

type Declared = Record<string, { Type?: string; Default?: Json; NoEcho?: boolean }>;
type Content = { template: string; parameters: Record<string, string> };

export interface RosStack extends Content {
  id: string;
  name: string;
  region: string;
  status: string;
  reason?: string;
  /** What becomes true when the running operation ends. */
  outcome?: { at: number; change: Partial<RosStack> };
}

function parse(text: string, code: string): Json {
  try {
    return JSON.parse(text) as Json;
  } catch {
    throw new Refusal(400, code, "The text is not valid JSON.");
  }
}

function declaredIn(template: string): Declared {
  return (parse(template, "InvalidSchema") as { Parameters?: Declared }).Parameters ?? {};
}

function contentOf(input: URLSearchParams): Content {
  const template = input.get("TemplateBody") ?? "";
  const declared = declaredIn(template);
  const given = new Map<string, string | null>();
  for (let n = 1; input.has(`Parameters.${n}.ParameterKey`); n++) {
    const key = input.get(`Parameters.${n}.ParameterKey`) ?? "";
    if (!Object.hasOwn(declared, key))
      throw new Refusal(400, "UnknownUserParameter", `The Parameter (${key}) was not defined in template.`);
    given.set(key, input.get(`Parameters.${n}.ParameterValue`));
  }
  const parameters = Object.entries(declared).map(([key, { Type, Default }]): [string, string] => {
    const value = given.get(key) ?? Default;
    if (value === undefined) throw new Refusal(400, "UserParameterMissing", `The Parameter (${key}) was not provided.`);
    const text = typeof value === "string" ? value : JSON.stringify(value);
    return [key, Type === "Json" ? JSON.stringify(parse(text, "StackValidationFailed"), null, 1) : text];
  });
  return { template, parameters: Object.fromEntries(parameters) };
}

function describe({ id, name, region, status, reason = "", template, parameters }: RosStack): JsonObject {
  const declared = declaredIn(template);
  const pseudo = { AccountId: "1234567890", NoValue: "None", Region: region, StackId: id, StackName: name };
  const all = [
    ...Object.entries(parameters).map(([key, value]) => [key, declared[key]?.NoEcho ? "******" : value] as const),
    ...Object.entries(pseudo).map(([key, value]) => [`ALIYUN::${key}`, value] as const),
  ];
  return {
    StackId: id,
    StackName: name,
    Status: status,
    StatusReason: reason,
    Parameters: all.reverse().map(([ParameterKey, ParameterValue]) => ({ ParameterKey, ParameterValue })),
    Outputs: [],
  };
}

export class Ros {
  readonly key = { id: "example-key-id", secret: randomUUID() };
  /** Each signed call that changes something, by stack name, with the error code where it was refused. */
  readonly writes: { action: string; stack: string; refused?: string }[] = [];
  private readonly stacks: RosStack[] = [];
  private readonly doomed = new Set<string>();
  private readonly tokens = new Map<string, { input: string; answer: JsonObject }>();

  named(name: string): RosStack | undefined {
    return this.stacks.find((stack) => stack.name === name && stack.status !== "DELETE_COMPLETE");
  }

  /** The next create or update of that stack is accepted and then rolls back; a delete fails. */
  failNext(name: string): void {
    this.doomed.add(name);
  }

  readonly serve = (call: Call): Reply => {
    const RequestId = randomUUID();
    for (const stack of this.stacks) {
      if (stack.outcome && stack.outcome.at <= call.now)
        Object.assign(stack, stack.outcome.change, { outcome: undefined });
    }
    const input = new URLSearchParams([...call.query, ...new URLSearchParams(call.bytes.toString())]);
    const action = call.headers["x-acs-action"] ?? "";
    const name = input.get("StackName") ?? this.stacks.find(({ id }) => id === input.get("StackId"))?.name;
    const write: Ros["writes"][number] = { action, stack: name ?? "" };
    try {
      if (!isSigned(call, this.key)) throw new Refusal(400, "SignatureDoesNotMatch", "The signature is not ours.");
      if (call.method !== "POST" || call.headers["x-acs-version"] !== "2019-09-10" || !input.has("RegionId")) {
        throw new Refusal(400, "InvalidParameter", "Every call is a POST of version 2019-09-10 with a RegionId.");
      }
      if (!/^(Get|List)/.test(action)) this.writes.push(write);
      return { status: 200, body: { ...this.once(input, () => this.act(action, input, call.now)), RequestId } };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      write.refused = error.code;
      return { status: error.status, body: { RequestId, Code: error.code, Message: error.message } };
    }
  };

  private once(input: URLSearchParams, act: () => JsonObject): JsonObject {
    const token = input.get("ClientToken");
    if (token === null) return act();
    if (!/^[\w-]{1,64}$/.test(token)) throw new Refusal(400, "InvalidParameter", "The ClientToken is malformed.");
    const first = this.tokens.get(token) ?? { input: input.toString(), answer: act() };
    if (first.input !== input.toString())
      throw new Refusal(400, "IdempotentParameterMismatch", "The ClientToken was used with other inputs.");
    this.tokens.set(token, first);
    return first.answer;
  }

  private act(action: string, input: URLSearchParams, now: number): JsonObject {
    const region = input.get("RegionId") ?? "";
    const stacks = this.stacks.filter((stack) => stack.region === region);
    if (action === "CreateStack") return this.create(input, region, now);
    if (action === "ListStacks") {
      const [page, size] = [Number(input.get("PageNumber") ?? 1), Number(input.get("PageSize") ?? 10)];
      if (size > 50) throw new Refusal(400, "InvalidParameter", "PageSize is at most 50.");
      const found = stacks.filter(({ name }) => name === (input.get("StackName.1") ?? name));
      const shown = found.slice((page - 1) * size, page * size);
      return { Stacks: shown.map(({ id, name, status }) => ({ StackId: id, StackName: name, Status: status })) };
    }
    const stack = stacks.find(({ id }) => id === input.get("StackId"));
    if (stack && action === "GetStack") return describe(stack);
    if (stack && action === "GetTemplate") return { TemplateBody: stack.template };
    if (!stack || stack.status === "DELETE_COMPLETE")
      throw new Refusal(404, "StackNotFound", "The Stack could not be found.");
    if (stack.outcome)
      throw new Refusal(409, "ActionInProgress", `Stack ${stack.name} already has an action in progress.`);
    if (action === "UpdateStack") return this.update(stack, contentOf(input), now);
    if (action !== "DeleteStack") throw new Refusal(404, "InvalidAction.NotFound", "There is no such action.");
    this.start(stack, "DELETE", now, { status: "DELETE_FAILED" });
    return {};
  }

  private create(input: URLSearchParams, region: string, now: number): JsonObject {
    const name = input.get("StackName") ?? "";
    if (this.named(name)) throw new Refusal(409, "StackExists", `The Stack (${name}) already exists.`);
    const stack = { ...contentOf(input), id: randomUUID(), name, region, status: "" };
    this.stacks.push(stack);
    this.start(stack, "CREATE", now, { status: "CREATE_ROLLBACK_COMPLETE" });
    return { StackId: stack.id };
  }

  private update(stack: RosStack, content: Content, now: number): JsonObject {
    const before = { template: stack.template, parameters: stack.parameters };
    if (stack.status.startsWith("CREATE_ROLLBACK"))
      throw new Refusal(400, "NotSupported", "Updating a stack that was never created is not supported.");
    if (sameJson(before, content))
      throw new Refusal(400, "NotSupported", "Update the completely same stack is not supported.");
    Object.assign(stack, content);
    this.start(stack, "UPDATE", now, { ...before, status: "ROLLBACK_COMPLETE" });
    return { StackId: stack.id };
  }

  private start(stack: RosStack, verb: string, now: number, onFailure: Partial<RosStack>): void {
    const change = this.doomed.delete(stack.name)
      ? { ...onFailure, reason: "A resource of the stack failed." }
      : { status: `${verb}_COMPLETE`, reason: "" };
    stack.status = `${verb}_IN_PROGRESS`;
    stack.outcome = { at: now + OPERATION_MS, change };
  }
}
