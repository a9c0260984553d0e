// A stack's runs and its saved plans.
import type { VNode } from "preact";
import type { PlanList, RunList } from "../../shared/api/views.ts";
import type { RunSummary } from "../../shared/model/run.ts";
import type { StackState } from "../../shared/model/status.ts";
import { api } from "../api/client.ts";
import { refreshWhile, useQuery } from "../api/use-query.ts";
import { Paged, Table } from "../components/list.tsx";
import { Empty, Loaded } from "../components/page.tsx";
import { ActionSummary, RunChanges, Status } from "../components/status.tsx";
import { Elapsed, Time } from "../components/time.tsx";
import { shortId, visible } from "../model/format.ts";
import { links } from "../model/routes.ts";
import { RUN_KIND, runLook } from "../model/status.ts";

export function LastRun({ run }: { run: RunSummary }): VNode {
  return (
    <span class="last-run">
      <a href={links.run(run.id)}>{RUN_KIND[run.kind]}</a>
      <Status look={runLook(run)} />
      <span class="muted">
        <Time at={run.ended_at ?? run.created_at} />
      </span>
    </span>
  );
}

function Runs({ runs }: RunList): VNode {
  if (runs.length === 0) return <Empty title="No recent runs" />;
  return (
    <Paged items={runs}>
      {(page) => (
        <Table label="Runs" kind="stacked" columns={["Run", "Status", "Changes", "Started", "Took"]}>
          {page.map((run) => (
            <tr key={run.id}>
              <th scope="row">
                <a class="name" href={links.run(run.id)} data-row>
                  {RUN_KIND[run.kind]}
                </a>
                <code class="muted">{visible(run.request_id ?? shortId(run.id))}</code>
              </th>
              <td>
                <Status look={runLook(run)} />
              </td>
              <td>
                <RunChanges run={run} />
              </td>
              <td class="muted" data-label="Started">
                <Time at={run.created_at} />
              </td>
              <td class="muted" data-label="Took">
                <Elapsed run={run} />
              </td>
            </tr>
          ))}
        </Table>
      )}
    </Paged>
  );
}

export function RunsTab({ state: { stack } }: { state: StackState }): VNode {
  const query = useQuery<RunList>(
    api`/stacks/${stack}/runs`,
    refreshWhile(({ runs }) => runs.some(({ done }) => !done)),
  );
  return (
    <Loaded query={query}>
      {({ runs }) => (
        <div class="card">
          <Runs runs={runs} />
        </div>
      )}
    </Loaded>
  );
}

function Plans({ plans }: PlanList): VNode {
  if (plans.length === 0) {
    return (
      <Empty title="No plans are waiting">
        <p>
          A plan made with <code>trimtab plan</code> waits here to be reviewed and applied.
        </p>
      </Empty>
    );
  }
  return (
    <Paged items={plans}>
      {(page) => (
        <Table label="Plans" kind="stacked" columns={["Plan", "Changes", "Made", "Expires"]}>
          {page.map(({ id, summary, created_at, expires_at }) => (
            <tr key={id}>
              <th scope="row">
                <a class="name" href={links.plan(id)} data-row>
                  Plan {shortId(id)}
                </a>
              </th>
              <td>
                <ActionSummary summary={summary} />
              </td>
              <td class="muted" data-label="Made">
                <Time at={created_at} />
              </td>
              <td class="muted" data-label="Expires">
                <Time at={expires_at} />
              </td>
            </tr>
          ))}
        </Table>
      )}
    </Paged>
  );
}

export function PlansTab({ state: { stack } }: { state: StackState }): VNode {
  return (
    <Loaded query={useQuery<PlanList>(api`/stacks/${stack}/plans`)}>
      {({ plans }) => (
        <div class="card">
          <Plans plans={plans} />
        </div>
      )}
    </Loaded>
  );
}
