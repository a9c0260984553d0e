// One resource has one owner. The claim is made in the same commit as the intent, and lasts as long as the record.
import { sameJson, type Path } from "../../core/json.ts";
import { forMasking, unitePaths } from "../../planning/decide/applied.ts";
import type { State } from "../../storage/state.ts";
import { OWNERS, type Outcome, type Result, type Task } from "./task.ts";

function claim(state: State, { spec, stack }: Task, secretPaths: Path[] | undefined): void {
  const owner = state.get(OWNERS, spec.address.identity);
  if (owner === undefined || !sameJson(owner.secretPaths, secretPaths)) {
    state.set(OWNERS, spec.address.identity, { stack, secretPaths });
  }
}

export function reclaim(state: State, task: Task, secretPaths: Path[] | undefined): Result {
  const owner = state.get(OWNERS, task.spec.address.identity)?.stack ?? task.stack;
  if (owner !== task.stack) return { error: { message: `It now belongs to stack ${owner}.`, code: "Conflict" } };
  claim(state, task, secretPaths);
  return {};
}

export function updateClaim(state: State, task: Task, outcome: Outcome): void {
  const { goal, spec, stack } = task;
  const { identity } = spec.address;
  const owner = state.get(OWNERS, identity);
  if (owner !== undefined && owner.stack !== stack) return;
  const result = "result" in outcome ? outcome.result : undefined;
  if (goal.kind !== "converge") {
    if (result?.gone && !(goal.kind === "remove" && goal.keepClaim)) state.delete(OWNERS, identity);
  } else if (result === undefined) {
    if (outcome.progress.stage !== undefined) claim(state, task, unitePaths(owner?.secretPaths, spec.secretPaths));
  } else if (result.applied !== undefined) claim(state, task, forMasking(result.applied).secretPaths);
  else if (goal.applied === undefined) state.delete(OWNERS, identity);
}
