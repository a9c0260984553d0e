import { classify } from "../../shared/services/http/answers.ts";
import type { EndpointName } from "./endpoints.ts";
import { describeReply, isSuccess, type LiveService, type Reply } from "./service.ts";

/** A lifecycle, or the probe of one belief. */
export interface Trial {
  endpoint: EndpointName;
  belief: string;
  /** Further variables without which it is skipped, after TRIMTAB_LIVE_. */
  needs?: string[];
  /** Throws a `Disagreement` where the service says otherwise, and anything else where it could not be asked. */
  run(service: LiveService): Promise<void>;
}

export class Disagreement extends Error {}

export function expectThat(holds: boolean, reply: Reply): void {
  if (!holds) throw new Disagreement(`It answered ${describeReply(reply)}`);
}

export const expectStatus = (reply: Reply, status: number) => expectThat(reply.status === status, reply);
export const expectRefusal = (reply: Reply) => expectThat(!isSuccess(reply) && reply.status < 500, reply);

/** What Trimtab would make of that answer. */
export const readAsTrimtab = ({ endpoint }: LiveService, step: Parameters<typeof classify>[1], reply: Reply) =>
  classify(endpoint.definition, step, reply);
