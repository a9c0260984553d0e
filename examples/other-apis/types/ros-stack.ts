// Alibaba Cloud ROS stacks. A body is {TemplateBody, Parameters: {key: text}, TimeoutInMinutes?, DisableRollback?}.
import {
  CreateStackRequest,
  DeleteStackRequest,
  GetStackRequest,
  GetTemplateRequest,
  ListStacksRequest,
  UpdateStackRequest,
  type GetStackResponseBody,
} from "@alicloud/ros20190910";
import type { JsonObject } from "../../../shared/core/json.ts";
import type { Call, Observation, DriverAnswer, WriteRequest } from "../../../shared/model/driver.ts";
import type { Toolkit, TypeLogic } from "../../../shared/services/toolkit.ts";
import { codeOf, connect } from "./ros-client.ts";

const MEMBERS = ["TemplateBody", "Parameters", "TimeoutInMinutes", "DisableRollback"];
const PAGE_SIZE = 50;
/** A finished rollback is a failure too: the stack is whole, but not as it was asked to be. */
const FAILED = /_FAILED$|ROLLBACK_COMPLETE$/;
const NEVER_CREATED = /^CREATE_(FAILED|ROLLBACK_FAILED|ROLLBACK_COMPLETE)$/;
const UNUSABLE = /^(CREATE|UPDATE|ROLLBACK|DELETE)_FAILED$|^CREATE_ROLLBACK_(FAILED|COMPLETE)$/;

type Operation = { stackId: string; deleting?: true };

export default function rosStack(toolkit: Toolkit): TypeLogic {
  const { ServiceError, InputError } = toolkit;
  const ask = connect(toolkit);

  /** A deleted stack goes on reading as DELETE_COMPLETE for some time. */
  async function getStack(call: Call, stackId: string): Promise<GetStackResponseBody | undefined> {
    try {
      const { body } = await ask(call, "read", (ros, regionId) =>
        ros.getStack(new GetStackRequest({ regionId, stackId })),
      );
      if (body?.status === undefined) throw new ServiceError("transient", "ROS answered GetStack without a status");
      return body.status === "DELETE_COMPLETE" ? undefined : body;
    } catch (error) {
      if (codeOf(error) === "StackNotFound") return undefined;
      throw error;
    }
  }

  async function findByName(call: Call): Promise<GetStackResponseBody | undefined> {
    const { name } = call.address;
    for (let pageNumber = 1; ; pageNumber++) {
      const query = { stackName: [name], pageNumber, pageSize: PAGE_SIZE };
      const { body } = await ask(call, "read", (ros, regionId) =>
        ros.listStacks(new ListStacksRequest({ regionId, ...query })),
      );
      if (!body?.stacks) throw new ServiceError("transient", "ROS answered ListStacks without a list");
      const id = body.stacks.find(
        ({ stackName, status }) => stackName === name && status !== "DELETE_COMPLETE",
      )?.stackId;
      if (id !== undefined) return getStack(call, id);
      if (body.stacks.length < PAGE_SIZE) return undefined;
    }
  }

  async function read(call: Call): Promise<Observation> {
    const known = call.remoteId === undefined ? undefined : await getStack(call, call.remoteId);
    const stack = known ?? (await findByName(call));
    if (!stack) return { state: "absent" };
    const { stackId = "", status = "", statusReason = "", parameters = [] } = stack;
    const template = await ask(call, "read", (ros, regionId) =>
      ros.getTemplate(new GetTemplateRequest({ regionId, stackId })),
    );
    // As a map, their order no longer matters. Trimtab itself passes over defaults and compares JSON by meaning.
    const own = parameters
      .map(({ parameterKey = "", parameterValue = "" }) => [parameterKey, parameterValue] as const)
      .filter(([key]) => !key.startsWith("ALIYUN::"));
    return {
      state: "present",
      body: { TemplateBody: template.body?.templateBody ?? null, Parameters: Object.fromEntries(own) },
      raw: stack.toMap(),
      remoteId: stackId,
      ...(status.endsWith("_IN_PROGRESS") && { busy: { stackId } satisfies Operation }),
      ...(UNUSABLE.test(status) && { failed: `its status is ${status} (${statusReason})` }),
    };
  }

  async function write(call: Call, { body, live, token }: WriteRequest): Promise<DriverAnswer> {
    const parameters = Object.entries((body.Parameters ?? {}) as JsonObject).filter(([, value]) => value !== null);
    const content = {
      templateBody: body.TemplateBody,
      parameters: parameters.map(([parameterKey, parameterValue]) => ({ parameterKey, parameterValue })),
      timeoutInMinutes: body.TimeoutInMinutes,
      disableRollback: body.DisableRollback,
      clientToken: token.slice(0, 64),
    };
    if (live.state !== "present") {
      const stackName = call.address.name;
      const created = await ask(call, "write", (ros, regionId) =>
        ros.createStack(new CreateStackRequest({ regionId, stackName, ...content })),
      );
      const stackId = created.body?.stackId;
      if (stackId === undefined) throw new ServiceError("transient", "ROS answered CreateStack without an id");
      return { kind: "pending", operation: { stackId } satisfies Operation, remoteId: stackId };
    }
    const stackId = live.remoteId ?? "";
    try {
      await ask(call, "write", (ros, regionId) =>
        ros.updateStack(new UpdateStackRequest({ regionId, stackId, ...content })),
      );
      return { kind: "pending", operation: { stackId } satisfies Operation };
    } catch (error) {
      // NotSupported has other meanings, so the words count too.
      const same = codeOf(error) === "NotSupported" && String(error).includes("Update the completely same stack");
      if (same && live.failed === undefined) return { kind: "done", live };
      throw error;
    }
  }

  return {
    read,
    write,

    async remove(call, { live }) {
      const stackId = live.state === "present" ? live.remoteId : undefined;
      if (stackId === undefined) return { kind: "done" };
      try {
        await ask(call, "write", (ros, regionId) => ros.deleteStack(new DeleteStackRequest({ regionId, stackId })));
      } catch (error) {
        if (codeOf(error) !== "StackNotFound") throw error;
      }
      return { kind: "pending", operation: { stackId, deleting: true } satisfies Operation };
    },

    async poll(call, operation) {
      const { stackId, deleting } = operation as Operation;
      const stack = await getStack(call, stackId);
      if (!stack) return { kind: deleting ? "done" : "prepared" };
      const { status = "", statusReason = "" } = stack;
      if (status.endsWith("_IN_PROGRESS")) return { kind: "pending", operation };
      if (FAILED.test(status)) {
        throw new ServiceError("refused", `the stack ended in ${status}: ${statusReason}`, { code: status });
      }
      return { kind: deleting ? "prepared" : "done" };
    },

    prepare(_, body) {
      const problems = Object.keys(body)
        .filter((name) => !MEMBERS.includes(name))
        .map((name) => ({ path: [name], message: `is not one of ${MEMBERS.join(", ")}` }));
      if (body.Parameters && (typeof body.Parameters !== "object" || Array.isArray(body.Parameters))) {
        problems.push({ path: ["Parameters"], message: "must be a map from key to value" });
      }
      if (problems.length > 0) throw new InputError(problems);
      return body;
    },

    cost(_address, _body, live) {
      const status = live.state === "present" ? live.raw?.Status : undefined;
      return typeof status === "string" && NEVER_CREATED.test(status) ? { replace: true } : {};
    },
  };
}
