import { randomUUID } from "node:crypto";
import type { JsonObject } from "../../../../shared/core/json.ts";
import type { SortedTable } from "../../contents.ts";
import { apiVersion, ok, Refusal, retryAfter, type SimulatedCall, type SimulatedReply } from "../../protocol.ts";

/** Work that the workspace has accepted and carries out when it is due. */
export interface PendingOperation {
  action: "put" | "delete" | "start" | "stop" | "flush";
  collection: string;
  name: string;
  properties?: JsonObject;
}

interface Pending extends PendingOperation {
  dueAt: number;
  doomed: boolean;
}

const pendingOf = (call: SimulatedCall): SortedTable<Pending> => call.contents.table("pending");
const resultsOf = (call: SimulatedCall): SortedTable<JsonObject | null> => call.contents.table("results");

const RESULT_PATHS: Partial<Record<string, string>> = {
  notebooks: "notebookOperationResults",
  libraries: "libraryOperationResults",
};

export function accept(call: SimulatedCall, work: PendingOperation, receipt: JsonObject): SimulatedReply {
  const operationId = randomUUID();
  const doomed = call.suffers("failed-operation");
  pendingOf(call).set(operationId, { ...work, dueAt: call.now + call.settings.operationMs, doomed });
  const location = `${call.origin}/${RESULT_PATHS[work.collection] ?? "operationResults"}/${operationId}?api-version=${apiVersion(call)}`;
  const headers = { location, ...(work.action !== "delete" && retryAfter(call)) };
  return { status: 202, headers, body: { ...receipt, operationId } };
}

/** A refusal here reaches the caller only inside a poll's 200. */
export function finishDue(
  call: SimulatedCall,
  carryOut: (call: SimulatedCall, work: PendingOperation) => JsonObject | null,
): void {
  for (const [id, work] of pendingOf(call)) {
    if (work.dueAt > call.now) continue;
    pendingOf(call).delete(id);
    call.contents.changed = true;
    try {
      if (work.doomed) throw new Refusal(400, "BadRequest", `The operation on ${work.name} failed.`);
      resultsOf(call).set(id, carryOut(call, work));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      resultsOf(call).set(id, { status: "Failed", error: { code: error.code, message: error.message } });
    }
  }
}

export function poll(call: SimulatedCall, id: string): SimulatedReply {
  if (pendingOf(call).has(id)) {
    const location = `${call.origin}${call.path}?api-version=${apiVersion(call)}`;
    return { status: 202, headers: { location, ...retryAfter(call) }, body: { status: "InProgress" } };
  }
  const result = resultsOf(call).get(id);
  if (result === undefined) throw new Refusal(404, "OperationNotFound", `The operation ${id} was not found.`);
  return result === null ? { status: 200 } : ok(result);
}
