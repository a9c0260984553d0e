import type { VNode } from "preact";
import type { Run, RunResource } from "../../shared/model/run.ts";
import { api } from "../api/client.ts";
import { useQuery, type Refresh } from "../api/use-query.ts";
import { CancelButton } from "../components/actions.tsx";
import { OutputTable } from "../components/fields.tsx";
import { Chips, Paged, Search } from "../components/list.tsx";
import { Card, Empty, Facts, Loaded, PageHeader } from "../components/page.tsx";
import { FailureNotice, RunChanges, ShareBar, sharesOf, Status } from "../components/status.tsx";
import { Elapsed, Time } from "../components/time.tsx";
import { formatCount, matcher, plural, shortId, sum, visible } from "../model/format.ts";
import { links } from "../model/routes.ts";
import { ACTION, checksDrift, RUN_KIND, runLook, resourceLooks } from "../model/status.ts";
import { param } from "../navigation.ts";
import { PhaseLegend, ResourceRow } from "./run-resource.tsx";

/** The server holds each call until the run has moved on. A large run is asked less often, as its answer is large. */
const follow: Refresh<Run> = ({ id, done, revision, resources }) =>
  done ? undefined : { afterMs: 200 + resources.length / 5, path: api`/runs/${id}?wait=20&after=${revision}` };

function Progress({ run }: { run: Run }): VNode {
  const { succeeded, failed, skipped } = run.counts;
  const total = sum(Object.values(run.counts));
  const ended = succeeded + failed + skipped;
  return (
    <section class="card progress" aria-label="Progress">
      <div>
        <strong>
          {formatCount(ended)} of {formatCount(total)} finished
        </strong>
        <RunChanges run={run} />
        {run.summary.none > 0 && <span class="muted">{formatCount(run.summary.none)} needed nothing</span>}
        {run.skipped.length > 0 && <span class="muted">{formatCount(run.skipped.length)} not targeted</span>}
      </div>
      <ShareBar shares={sharesOf(run.counts, resourceLooks(run))} />
    </section>
  );
}

function Resources({ run }: { run: Run }): VNode {
  const counts = { failed: 0, waiting: 0, running: 0, pending: 0, skipped: 0, succeeded: 0 };
  for (const { status } of run.resources) counts[status]++;
  const shares = sharesOf(counts, resourceLooks(run));
  const rank = ({ status }: RunResource): number => shares.findIndex(({ value }) => value === status);
  const [status, matches] = [param("status"), matcher(param("q"))];
  const found = run.resources
    .filter(
      (resource) => (status === "" || resource.status === status) && matches(resource.key, resource.id, resource.type),
    )
    .sort((a, b) => rank(a) - rank(b));
  return (
    <section class="card" aria-label="Resources">
      <div class="toolbar">
        <Search label="Search resources" />
        <Chips name="status" shares={shares} />
        {run.resources.some(({ timeline }) => timeline.length > 0) && <PhaseLegend />}
      </div>
      <Paged items={found} size={50}>
        {(page) => (
          <ul>
            {page.map((resource) => (
              <ResourceRow key={resource.key} run={run} resource={resource} />
            ))}
          </ul>
        )}
      </Paged>
    </section>
  );
}

function NothingToShow({ run }: { run: Run }): VNode | null {
  if (run.error) return null;
  return (
    <div class="card">
      {run.status === "succeeded" ? (
        <Empty icon="good" title={checksDrift(run) ? "No drift found" : "Nothing needed changing"}>
          {run.summary.none > 0 && <p>{plural(run.summary.none, "resource")} as declared.</p>}
        </Empty>
      ) : run.done ? (
        <Empty title="It ended before anything was changed" />
      ) : (
        <Empty icon="busy" title={run.status === "queued" ? "Waiting for its turn" : "Reading what is live"} />
      )}
    </div>
  );
}

function Details({ run, reload }: { run: Run; reload: () => void }): VNode {
  const { stack, resources } = run;
  return (
    <>
      <PageHeader
        title={`${RUN_KIND[run.kind]} of ${stack}`}
        trail={[
          [stack, links.stack(stack)],
          ["Runs", links.stack(stack, "runs")],
        ]}
        status={<Status look={runLook(run)} pill />}
        actions={
          run.done ? (
            runLook(run) === ACTION.drift && (
              <a class="button primary" href={links.stack(stack, "drift")}>
                Review drift
              </a>
            )
          ) : (
            <CancelButton run={run} cancelled={reload} />
          )
        }
      >
        <Facts
          facts={{
            Started: <Time at={run.created_at} />,
            [run.done ? "Took" : "Running for"]: <Elapsed run={run} />,
            Run: <code>{run.id}</code>,
            Request: run.request_id && <code>{visible(run.request_id)}</code>,
            Plan: run.plan_id && <a href={links.plan(run.plan_id)}>{shortId(run.plan_id)}</a>,
          }}
        />
      </PageHeader>
      {run.error && <FailureNotice failure={run.error} />}
      {resources.length === 0 ? (
        <NothingToShow run={run} />
      ) : (
        <>
          <Progress run={run} />
          <Resources run={run} />
        </>
      )}
      {Object.keys(run.outputs).length > 0 && (
        <Card title="Outputs">
          <OutputTable outputs={run.outputs} />
        </Card>
      )}
    </>
  );
}

export function RunView({ id }: { id: string }): VNode {
  const query = useQuery<Run>(api`/runs/${id}`, follow);
  return (
    <Loaded query={query} header={<PageHeader title="Run" trail={[]} />}>
      {(run) => <Details run={run} reload={query.reload} />}
    </Loaded>
  );
}
