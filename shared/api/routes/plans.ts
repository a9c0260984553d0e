import { isObject, type Json, type JsonObject } from "../../core/json.ts";
import { InputError } from "../../core/problems.ts";
import { applyPlan, makePlan, runOfPlan } from "../../engine/commands/plans.ts";
import { newSubmission, submitRun } from "../../engine/commands/runs.ts";
import { requireKnownStack } from "../../engine/commands/stack-queries.ts";
import { readPlan, type PlanRecord } from "../../engine/outcomes/plan-records.ts";
import type { Parts } from "../../engine/parts.ts";
import type { ApplyInstruction } from "../../engine/stack/active-run.ts";
import { completeStack } from "../../language/compile/awaited.ts";
import { compileDestroy, compileForPlan, compileStack } from "../../language/compile/compile.ts";
import { runOptions } from "../../model/options.ts";
import type { Run } from "../../model/run.ts";
import { accepted, documentOf, HttpError, reply, validated, type Reply, type Route } from "../http.ts";
import { namesSavedPlan, refuseEditedAnswer, savedPlanInputOf } from "../saved-plan.ts";

async function instructionOf(
  engine: Parts,
  document: Json,
  purpose: "plan" | "apply",
): Promise<{ name: string; instruction: ApplyInstruction }> {
  const { catalogue } = engine;
  if (!isObject(document))
    throw new InputError([{ path: [], message: "a stack is a map, with stack and resources in it" }]);
  const options = validated(runOptions, document);
  const rest = Object.fromEntries(Object.entries(document).filter(([name]) => !Object.hasOwn(runOptions.shape, name)));
  if (options.destroy) {
    const { name, protections } = compileDestroy(rest, catalogue);
    await requireKnownStack(engine, name);
    return { name, instruction: { protections, options } };
  }
  const { stack, awaited } =
    purpose === "plan" ? compileForPlan(rest, catalogue) : { stack: compileStack(rest, catalogue), awaited: [] };
  const awaiting = awaited.length > 0 ? { names: awaited, document: rest } : undefined;
  return { name: stack.name, instruction: { stack, options, awaiting } };
}

const pending = (id: string): Reply => accepted({ id }, `/api/plans/${id}`);

async function planNamed(engine: Parts, id: string): Promise<Exclude<PlanRecord, { state: "failed" }>> {
  const record = await readPlan(engine, id);
  if (record === undefined) throw new HttpError(404, "There is no such plan. Plans are kept for seven days.");
  if (record.state === "failed") throw new HttpError(400, record.error.message);
  return record;
}

async function applySaved(engine: Parts, body: JsonObject): Promise<Run> {
  const { plan_id: id, allow_data_loss, values = {} } = savedPlanInputOf(body);
  const record = await planNamed(engine, id);
  if (record.state === "pending") throw new HttpError(409, "The plan is still being made.");
  refuseEditedAnswer(body, record.view);
  if (Date.parse(record.view.expires_at) > engine.clock.now()) {
    const { awaiting, ...saved } = record.instruction;
    const stack = completeStack(awaiting, values, engine.catalogue);
    return applyPlan(engine, record.view, stack ? { ...saved, stack, planned: saved.stack } : saved, allow_data_loss);
  }
  const first = await runOfPlan(engine, id);
  if (first === undefined) throw new HttpError(409, `The plan expired at ${record.view.expires_at}. Plan again.`);
  return first;
}

export const plan: Route = {
  method: "POST",
  path: "api/plan",
  needs: "reader",
  async answer(request) {
    const { name, instruction } = await instructionOf(request.engine, documentOf(request), "plan");
    const limited = request.role !== "operator";
    const made = await makePlan(request.engine, name, { ...instruction, hideSecrets: limited, withhold: limited });
    return typeof made === "string" ? pending(made) : reply(made);
  },
};

export const savedPlan: Route = {
  method: "GET",
  path: "api/plans/{id}",
  needs: "reader",
  async answer({ engine, name }) {
    const record = await planNamed(engine, name);
    if (record.state === "pending") return pending(name);
    return reply({ ...record.view, applied_by: (await runOfPlan(engine, name))?.id });
  },
};

export const apply: Route = {
  method: "POST",
  path: "api/apply",
  needs: "operator",
  async answer(request) {
    const { engine } = request;
    const document = documentOf(request);
    let run: Run;
    if (isObject(document) && namesSavedPlan(document)) run = await applySaved(engine, document);
    else {
      const { name, instruction } = await instructionOf(engine, document, "apply");
      run = await submitRun(engine, name, newSubmission(engine.clock), {
        ...instruction,
        kind: instruction.stack ? "apply" : "destroy",
      });
    }
    return accepted(run, `/api/runs/${run.id}`);
  },
};
