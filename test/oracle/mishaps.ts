// What may go wrong at one of a run's writes.
import { setTimeout as sleep } from "node:timers/promises";
import type { FaultRule } from "../../local/simulator/simulator.ts";
import type { Dice } from "./dice.ts";

const WRITES = ["PUT", "PATCH", "POST", "DELETE"];
/** A cancel is promised to take hold within a quarter of a second. */
const CANCEL_TAKES_MS = 300;

export interface Mishap {
  description: string;
  rule: FaultRule;
}

export function mishapFor(dice: Dice, host: string, plannedWrites: number, cancel: () => Promise<unknown>): Mishap {
  const skip = dice.below(plannedWrites + 1);
  const once = { host, method: WRITES, skip, count: 1 };
  const refusal = {
    kind: "status",
    status: 400,
    body: { error: { code: "BadRequest", message: "Not now." } },
  } as const;
  const cancelAndHold = () => cancel().then(() => sleep(CANCEL_TAKES_MS));
  const mishaps: Mishap[] = [
    { description: `a cancel at write ${skip + 1}`, rule: { ...once, kind: "hook", after: cancelAndHold } },
    {
      description: "a cancel at the first delete",
      rule: { host, method: "DELETE", count: 1, kind: "hook", after: cancelAndHold },
    },
    { description: `write ${skip + 1} refused`, rule: { ...once, ...refusal } },
    {
      description: "the first start, reset or run refused",
      rule: { host, path: /[/.](start|reset|run)$/, count: 1, ...refusal },
    },
    {
      // The service answers with the resource as it stands.
      description: `PUT or PATCH ${skip + 1} accepted and ignored`,
      rule: { ...once, method: ["PUT", "PATCH"], kind: "hook", before: (call) => (call.method = "GET") },
    },
  ];
  return dice.pick(mishaps)!;
}
