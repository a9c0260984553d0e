// What a worker does with one of Trimtab's own queue messages, and the sweep that sends some of them.
import { channel } from "node:diagnostics_channel";
import pLimit from "p-limit";
import { QUEUES, type QueueName } from "../../core/names.ts";
import { MINUTE, SECOND } from "../../core/time.ts";
import { checkFormat } from "../../storage/format.ts";
import { isRetryable } from "../../storage/table.ts";
import type { Signal } from "../runtime/alarms.ts";
import { ACTORS, parseActor } from "../runtime/behaviour.ts";
import type { Invocation } from "../runtime/runner.ts";
import type { EndpointMail } from "../endpoint/task.ts";
import type { Engine } from "../engine.ts";
import { ownMessage, postpone } from "./postponing.ts";
import { newSubmission, sendToStack } from "./runs.ts";

const POISON_RETRY = MINUTE;
/** The local host listens here while it holds queues back, since their work must then wait for them. */
const hold = channel("trimtab:hold");

/** Runs `work`, then waits for the turns that it started. */
export async function invoke(
  engine: Engine,
  queue: QueueName,
  work: (invocation: Invocation) => Promise<void>,
): Promise<void> {
  const deadline = hold.hasSubscribers ? 0 : Date.now() + engine.settings.TRIMTAB_RUN_THROUGH_SECONDS * SECOND;
  const invocation: Invocation = { queue, deadline, spawned: [] };
  try {
    await work(invocation);
  } finally {
    while (invocation.spawned.length > 0) await Promise.allSettled(invocation.spawned.splice(0));
  }
}

async function obey(engine: Engine, queue: QueueName, signal: Signal, invocation: Invocation): Promise<void> {
  switch (signal.kind) {
    case "wake":
      // Early by a clock's difference, or because the wait was longer than a queue allows.
      if (signal.at !== undefined && signal.at > Date.now()) return engine.alarms.wake(signal.actor, queue, signal.at);
      return engine.runner.attend(signal.actor, invocation);
    case "sweep": {
      const order = { kind: "drift", scheduled: true } as const;
      return sendToStack(engine, signal.stack, { kind: "submit", submission: newSubmission(), order }, invocation);
    }
    case "tidy":
      return engine.runner.tidy(signal.actor, invocation);
    case "expire":
      await engine.records.removeExpired();
      return engine.records.reseal();
  }
}

/** A message that fails for want of storage, the right key or a newer release is sent again, and so is never poisoned. */
export function handleSignal(engine: Engine, queue: QueueName, message: unknown): Promise<void> {
  return invoke(engine, queue, async (invocation) => {
    try {
      checkFormat((message as { format?: unknown } | null)?.format, `A message on ${queue}`);
      await engine.ready();
      await obey(engine, queue, message as Signal, invocation);
    } catch (error) {
      const resend = ownMessage(queue, message);
      if (resend === undefined || !isRetryable(error)) throw error;
      await postpone(engine, resend, error);
    }
  });
}

/** The work that the message named is still recorded, so it is woken again; an endpoint first singles out the cause. */
export async function handlePoisonedSignal(engine: Engine, queue: QueueName, message: unknown): Promise<void> {
  const signal = message as Partial<Signal & { format: number }> | null;
  const actor = signal?.kind === "wake" ? signal.actor : undefined;
  engine.log("error", "poison", { queue, kind: signal?.kind, actor });
  if (typeof signal?.format !== "number") return;
  await engine.queues.send(queue, signal, POISON_RETRY);
  if (actor === undefined || parseActor(actor).kind !== "endpoint") return;
  await engine.ready();
  await engine.runner.post(actor, { kind: "poisoned" } satisfies EndpointMail);
}

/** Sends one message for each stack, spread in time, so that a sweep of any size is many small jobs. */
export async function sweep(engine: Engine): Promise<void> {
  const { alarms, directory, settings } = engine;
  await engine.ready();
  const spread = async (signals: Signal[]): Promise<void> => {
    const gap = Math.min(settings.TRIMTAB_SWEEP_SPREAD_SECONDS / signals.length, 1) * SECOND;
    await pLimit(32).map(signals, (signal, i) => alarms.signal(QUEUES.advance, signal, i * gap));
  };
  const stacks = await directory.actors(ACTORS.stack(""));
  await spread(stacks.map((actor) => ({ kind: "sweep", stack: parseActor(actor).name })));
  if (!(await directory.housekeepingIsDue())) return;
  await spread([{ kind: "expire" }, ...(await directory.actors()).map((actor) => ({ kind: "tidy" as const, actor }))]);
  await directory.noteHousekeeping();
}
