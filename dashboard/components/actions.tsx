// Everything that the dashboard can set in motion.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { SavedPlanInput } from "../../shared/api/inputs.ts";
import type { DriftInput } from "../../shared/model/options.ts";
import type { Plan } from "../../shared/model/plan.ts";
import type { Run } from "../../shared/model/run.ts";
import { api, post } from "../api/client.ts";
import { formatCount, plural, visible } from "../model/format.ts";
import { links } from "../model/routes.ts";
import { navigate } from "../navigation.ts";
import { ConfirmButton } from "./confirm.tsx";
import { ActionSummary } from "./status.tsx";

async function startRun(path: string, input: DriftInput | SavedPlanInput): Promise<void> {
  const run = await post<Run>(path, input);
  navigate(links.run(run.id));
}

function KeyList({ keys }: { keys: string[] }): VNode {
  const shown = keys.slice(0, 6);
  return (
    <ul class="key-list">
      {shown.map((key) => (
        <li key={key}>
          <code>{visible(key)}</code>
        </li>
      ))}
      {keys.length > shown.length && <li class="muted">and {formatCount(keys.length - shown.length)} more</li>}
    </ul>
  );
}

export function CheckButton({ stack, only }: { stack: string; only?: string }): VNode {
  const target = only === undefined ? undefined : [only];
  return (
    <ConfirmButton
      label="Check now"
      question={`Check ${visible(only ?? stack)} for drift?`}
      answer="Check"
      act={() => startRun(api`/stacks/${stack}/drift`, { repair: false, target })}
    >
      <p>Trimtab reads what is live and compares it with what was declared. Nothing is written to any service.</p>
    </ConfirmButton>
  );
}

const REPAIR_NOTE =
  "Changes made outside Trimtab are overwritten. A repair never purges or rebuilds something that holds data.";

export function RepairButton({ stack, only, primary }: { stack: string; only: string; primary?: boolean }): VNode {
  return (
    <ConfirmButton
      label="Repair"
      primary={primary}
      question={`Repair ${visible(only)} in ${stack}?`}
      answer="Repair"
      act={() => startRun(api`/stacks/${stack}/drift`, { repair: true, target: [only] })}
    >
      <p>Trimtab writes the declared values back to this resource. {REPAIR_NOTE}</p>
    </ConfirmButton>
  );
}

/** It names no target, so that what uses a repaired resource, such as a secret's new version, is put right too. */
export function RepairAllButton({ stack, drifted }: { stack: string; drifted: string[] }): VNode {
  return (
    <ConfirmButton
      label="Repair all drift"
      primary
      question={`Repair ${plural(drifted.length, "resource")} in ${stack}?`}
      answer="Repair"
      act={() => startRun(api`/stacks/${stack}/drift`, { repair: true })}
    >
      <KeyList keys={drifted} />
      <p>
        Trimtab checks the whole stack again and writes the declared values back wherever they differ, so drift since
        the last check is repaired too. {REPAIR_NOTE}
      </p>
    </ConfirmButton>
  );
}

export function ApplyButton({ plan }: { plan: Plan }): VNode {
  const [consent, setConsent] = useState(false);
  const losing = plan.changes.filter(({ data_loss }) => data_loss).map(({ key }) => key);
  return (
    <ConfirmButton
      label="Apply plan"
      primary
      question={plan.destroy ? `Destroy ${plan.stack}?` : `Apply this plan to ${plan.stack}?`}
      answer={plan.destroy ? "Destroy" : "Apply"}
      danger={plan.destroy || losing.length > 0}
      held={losing.length > 0 && !consent}
      act={() => startRun(api`/apply`, { plan_id: plan.id, allow_data_loss: losing })}
    >
      <ActionSummary summary={plan.summary} />
      <p>A plan applies once. If anything that it touches has changed since it was made, nothing is written.</p>
      {losing.length > 0 && (
        <>
          <KeyList keys={losing} />
          <label class="consent">
            <input type="checkbox" checked={consent} onChange={(event) => setConsent(event.currentTarget.checked)} />I
            accept that the data in {plural(losing.length, "resource")} will be lost
          </label>
        </>
      )}
    </ConfirmButton>
  );
}

export function CancelButton({ run, cancelled }: { run: Run; cancelled: () => void }): VNode {
  return (
    <ConfirmButton
      label="Cancel run"
      question="Cancel this run?"
      answer="Cancel run"
      danger
      act={() => post(api`/runs/${run.id}/cancel`).then(cancelled)}
    >
      <p>Nothing further is started. What has been written stays, and the next apply carries on from there.</p>
    </ConfirmButton>
  );
}
