// Starts one node whose turn has come: sends its task, ends it on the spot, or notes what it still waits for.
import { isSelected } from "../../../core/glob.ts";
import { randomId } from "../../../core/ids.ts";
import { SECOND } from "../../../core/time.ts";
import { forMasking, unitePaths } from "../../../planning/decide/applied.ts";
import { namesOf } from "../../../planning/decide/levels.ts";
import { checkConditions } from "../../../language/resolve/conditions.ts";
import { timeoutOf, type Spec } from "../../../model/stack.ts";
import { resolve } from "../../../language/resolve/resolve.ts";
import { ACTORS } from "../../runtime/behaviour.ts";
import type { Goal, Task } from "../../endpoint/task.ts";
import { addressOf, declarationOf, storedDeclaration } from "../inventory.ts";
import { ENTRIES, isOver, STAMPS, type WorkItem } from "../state.ts";
import { isOvertaken } from "../start/precedence.ts";
import { obstructionsOf } from "./rebuild.ts";
import { referencesAreReady, waitFor } from "./request-waits.ts";
import {
  asReplacement,
  changeAt,
  checkKeyAndIdentity,
  refusal,
  removalName,
  removalOf,
  usersOf,
} from "../planner/rules.ts";
import type { RunContext } from "../run-context.ts";
import { hasUnknowns } from "../planner/planner.ts";
import type { Workload } from "./workload.ts";

const BEHIND_ANOTHER = "Waiting for an earlier change to it to finish";
/** Messages that were sent together may arrive in any order, so a delete gives those of its dependents time to come. */
const DEPENDENTS_GRACE = 3 * SECOND;

export interface Launchpad {
  desk: RunContext;
  workload: Workload;
  /** The node of this run that stands for each identity. */
  claimed: Map<string | undefined, string>;
}

export function launch(pad: Launchpad, name: string, node: WorkItem): void {
  if ((node.notBefore ?? 0) > Date.now()) return;
  if (node.goal === "pass") pad.desk.close(name, node, "succeeded");
  else if (node.goal === "remove") launchRemoval(pad, name, node);
  else if (node.remake) {
    const entry = pad.desk.book.at(node.identity);
    if (entry === undefined) pad.desk.close(name, node, "succeeded", { action: "none" });
    else launchDeclared(pad, name, { ...node, declaration: declarationOf(entry) });
  } else if (node.goal === "converge" || node.goal === "lookup") launchDeclared(pad, name, node);
  else {
    const applied = (node.entry ?? pad.desk.book.at(node.identity))?.applied;
    if (applied === undefined) pad.desk.close(name, node, "succeeded");
    else if (pad.workload.isRunning(applied.spec.address.identity)) pad.desk.hold(name, node, BEHIND_ANOTHER);
    else
      dispatch(pad, name, node, applied.spec, {
        kind: node.goal,
        remoteId: applied.remoteId,
        secretPaths: forMasking(applied).secretPaths,
      });
  }
}

function dispatch({ desk, workload }: Launchpad, name: string, node: WorkItem, spec: Spec, goal: Goal): void {
  const { run, book } = desk;
  const { identity, endpoint, id, type, label } = spec.address;
  const seen = node.identity === identity && node.edits === book.at(identity)?.edits ? node.seen : undefined;
  const pinned = run.pinned === true && seen !== undefined;
  const task: Task = {
    id: randomId(),
    stack: book.name,
    run: run.id,
    node: name,
    spec,
    goal,
    seen,
    pinned,
    owed: node.remake === true || node.goal === "refresh" || undefined,
    trace: run.trace,
  };
  const locks = goal.kind === "converge" || goal.kind === "remove" || goal.kind === "refresh" ? spec.locks : undefined;
  desk.turn.send(locks?.length ? ACTORS.locks : ACTORS.endpoint(endpoint), { kind: "task", task });
  const kept = node.goal === "converge" ? storedDeclaration(node.declaration) : undefined;
  const running = { ...node, ...kept, identity, at: endpoint, locks, seen: undefined, notBefore: undefined };
  const waiting = locks?.length ? { reason: `Waiting for its turn with the lock ${locks.join(", ")}` } : undefined;
  desk.put(name, running, { id, type, label, status: waiting ? "waiting" : "running", waiting });
  workload.noteRunning(running);
}

/** Whether a later apply or request has had its say about this key. If so, the node is ended. */
function yielded({ desk, workload }: Launchpad, name: string, node: WorkItem): boolean {
  const { book, run } = desk;
  const { key } = node.declaration;
  const entry = book.at(node.identity) ?? book.under(key);
  if (desk.repairing) {
    const outdated = node.edits !== undefined && node.edits !== book.under(key)?.edits;
    if (node.aside || !(outdated || workload.has(key) || workload.has(node.identity ?? key))) return false;
    desk.close(name, node, "skipped", { reason: "Not repaired, because an apply or request is changing it" });
    return true;
  }
  const latest = Math.max(entry?.generation ?? 0, node.aside ? 0 : (book.state.get(STAMPS, key)?.generation ?? 0));
  const { identity, insertedAt } = node;
  const overtaken =
    insertedAt !== undefined && isOvertaken(book, { key, identity, generation: run.generation, insertedAt });
  if (latest <= run.generation && !overtaken) return false;
  desk.close(name, node, "succeeded", {
    action: "none",
    reason: "A later apply or request has taken its place",
    diff: [],
  });
  if (run.kind === "request") desk.update({ stopping: "superseded" });
  return true;
}

function launchDeclared(pad: Launchpad, name: string, node: WorkItem): void {
  const { desk, workload, claimed } = pad;
  const { book, run, catalogue } = desk;
  const { declaration } = node;
  if (node.goal === "converge" && yielded(pad, name, node)) return;
  if (run.kind === "request" && !node.aside && !referencesAreReady(desk, workload, name, node)) return;
  const resolution = resolve(declaration, book, catalogue);
  const precondition = checkConditions(declaration, "precondition", book);
  if (resolution.kind !== "resolved" || hasUnknowns(resolution.spec) || precondition.kind === "unknown") {
    const message =
      resolution.kind === "invalid" ? resolution.message : "Something that it refers to has not been applied.";
    desk.fail(name, node, { message, code: "Expression" });
    return;
  }
  const { spec } = resolution;
  if (precondition.kind === "fails") desk.fail(name, node, { message: precondition.message, code: "Precondition" });
  else if (node.goal === "lookup") {
    dispatch(pad, name, { ...node, deadline: node.deadline ?? Date.now() + timeoutOf(spec, "read") }, spec, {
      kind: "lookup",
    });
  } else if (!node.remake && (claimed.get(spec.address.identity) ?? name) !== name) {
    desk.refuse(name, node, refusal(`${String(claimed.get(spec.address.identity))} declares the same resource`));
  } else if (workload.isRunning(declaration.key) || workload.isRunning(spec.address.identity)) {
    desk.hold(name, node, BEHIND_ANOTHER);
  } else launchResource(pad, name, node, spec);
}

function launchResource(pad: Launchpad, name: string, node: WorkItem, spec: Spec): void {
  const { desk, workload, claimed } = pad;
  const { book, run, catalogue, repairing } = desk;
  const { declaration } = node;
  const { address } = spec;
  const type = catalogue.find(address.type);
  const references = type?.references(address, spec.body) ?? [];
  const behind =
    run.kind === "request" && references.find((identity) => workload.isWantedBefore(identity, run.generation));
  if (behind) {
    waitFor(desk, name, node, `Waiting for ${book.at(behind)?.declaration.key ?? behind}`, () =>
      timeoutOf(spec, "create"),
    );
    return;
  }
  const origin = originOfItem(desk, node);
  const isClaimed = (identity: string): boolean => claimed.has(identity);
  const place = checkKeyAndIdentity(book, catalogue, { declaration, spec, origin, isClaimed }, desk.consent);
  if (place && "refused" in place) {
    desk.refuse(name, node, place.refused);
    return;
  }
  claimed.set(address.identity, name);
  const entry = book.at(address.identity);
  if (entry?.applied === undefined) {
    const { generation } = run;
    const { key, group, dependsOn } = declaration;
    book.put({ history: [], edits: 0, ...entry, origin, declaration: { key, group, dependsOn }, address, generation });
  }
  // From now on the service may hold this spec's secrets, whatever becomes of the task.
  const otherSecrets = unitePaths(entry?.applied?.otherSecrets, spec.secretPaths);
  const applied = entry?.applied && { ...entry.applied, otherSecrets };
  if (entry && applied && otherSecrets) book.put({ ...entry, applied });

  const moving = place && node.view.action !== "replace";
  const launched = {
    ...node,
    view: { ...node.view, ...(moving && asReplacement(node.view, address, place.left, place.removal)) },
    edits: entry === undefined ? (node.edits ?? 0) : node.edits,
    moves: place !== undefined,
    references: references.length > 0 ? references : undefined,
  };
  dispatch(pad, name, launched, spec, {
    kind: "converge",
    applied,
    forceReplace: !node.remake && isSelected(run.replacing, declaration),
    allowDataLoss: isSelected(run.consented, declaration),
    repairing,
    obstructed: !node.unobstructed && entry !== undefined && obstructionsOf(desk, entry).length > 0,
  });
}

export function originOfItem(desk: RunContext, { declaration, aside }: WorkItem): "file" | "message" {
  if (desk.repairing || aside) return desk.book.under(declaration.key)?.origin ?? "file";
  return desk.run.kind === "request" ? "message" : "file";
}

function launchRemoval(pad: Launchpad, name: string, node: WorkItem): void {
  const { desk, workload, claimed } = pad;
  const { book, run, catalogue } = desk;
  const { key } = node.declaration;
  const temporary = node.makesWayFor !== undefined;
  if (!temporary && yielded(pad, name, node)) return;
  const entry = node.identity === undefined ? (book.under(key) ?? book.allUnder(key)[0]) : book.at(node.identity);
  const identity = entry && addressOf(entry).identity;
  if (workload.isRunning(identity ?? key) || (node.identity === undefined && workload.isRunning(key))) {
    desk.hold(name, node, BEHIND_ANOTHER);
    return;
  }
  const stays = node.makesWayFor
    ? !node.makesWayFor.some((other) => entry?.references?.includes(other))
    : claimed.has(identity);
  if (entry === undefined || identity === undefined || stays) {
    desk.close(name, node, "succeeded", { action: "none", reason: "There is nothing to remove" });
    return;
  }
  if (entry.applied === undefined) {
    book.state.delete(ENTRIES, identity);
    desk.close(name, node, "succeeded", { action: "record", reason: "It was never made" });
    return;
  }
  const { spec, remoteId } = entry.applied;
  if (
    run.kind === "request" &&
    !node.aside &&
    [...namesOf(entry.declaration), identity].some((need) => workload.isNeededByLeaver(need))
  ) {
    waitFor(desk, name, node, "Waiting for what uses it to be deleted", () => timeoutOf(spec, "delete"));
    return;
  }
  const byMessage = run.kind === "request" && !node.aside;
  const dependents = usersOf(book, entry, byMessage).filter((user) => {
    const removal = desk.node(removalName(user));
    return !temporary && (removal === undefined || isOver(removal));
  });
  const { written, doubt, seen } = node;
  const { action, reason, purge, dataLoss } = removalOf(catalogue, entry, desk.consent, {
    written,
    dependents,
    doubt,
    seen,
  });
  const graceEnds = run.createdAt + DEPENDENTS_GRACE;
  if (byMessage && action === "conflict" && dependents.length > 0 && Date.now() < graceEnds) {
    desk.hold(name, node, "Waiting in case what uses it is deleted too", graceEnds);
    return;
  }
  const verdict = { action, reason, diff: [], data_loss: dataLoss };
  const removing = temporary
    ? node
    : { ...node, view: { ...node.view, ...changeAt(node.view.key, spec.address, verdict) } };
  if (action === "conflict") desk.refuse(name, removing, verdict);
  else if (action === "release" && !temporary) dispatch(pad, name, removing, spec, { kind: "release" });
  else
    dispatch(pad, name, removing, spec, { kind: "remove", purge: purge && !temporary, remoteId, keepClaim: temporary });
}
