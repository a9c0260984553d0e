import type { VNode } from "preact";
import type { StackList, StackSummary } from "../../shared/model/status.ts";
import { api } from "../api/client.ts";
import { refreshWhile, useQuery } from "../api/use-query.ts";
import { Icon } from "../components/icon.tsx";
import { Paged, Search, Table } from "../components/list.tsx";
import { Empty, Loaded, PageHeader } from "../components/page.tsx";
import { describeShare, ShareBar, sharesOf, Status } from "../components/status.tsx";
import { Time } from "../components/time.tsx";
import { formatCount, matcher, plural, sum } from "../model/format.ts";
import { links } from "../model/routes.ts";
import { isBusy, needsAttention, RESOURCE_STATUS, stackLook, troubleFirst, WORST_FIRST } from "../model/status.ts";
import { param } from "../navigation.ts";
import { LastRun } from "./stack-history.tsx";

const COLUMNS = [
  "Stack",
  ...WORST_FIRST.map((status) => RESOURCE_STATUS[status].label),
  "Last sweep",
  "Last run",
  "Next step",
];

function Totals({ stacks }: { stacks: StackSummary[] }): VNode {
  return (
    <dl class="totals card">
      {WORST_FIRST.map((status) => {
        const count = sum(stacks.map(({ counts }) => counts[status]));
        const { label, tone } = RESOURCE_STATUS[status];
        return (
          <div key={status} class={count > 0 ? tone : "zero"}>
            <dt>
              <Icon name={tone} />
              {label}
            </dt>
            <dd>{formatCount(count)}</dd>
          </div>
        );
      })}
    </dl>
  );
}

function nextStep(summary: StackSummary): [label: string, href: string] | undefined {
  const { stack, counts, last_run } = summary;
  if (counts.drifted > 0) return ["Review drift", links.stack(stack, "drift")];
  if (counts.failed > 0) return ["See failures", links.stack(stack, "resources", { status: "failed" })];
  if (counts.unknown > 0) return ["See unknown", links.stack(stack, "resources", { status: "unknown" })];
  if (last_run?.done === false) return ["Watch run", links.run(last_run.id)];
  return last_run && needsAttention(summary) ? ["See error", links.run(last_run.id)] : undefined;
}

function StackRow({ summary }: { summary: StackSummary }): VNode {
  const { stack, counts, last_sweep, last_run } = summary;
  const shares = sharesOf(counts, RESOURCE_STATUS);
  const next = nextStep(summary);
  return (
    <tr>
      <th scope="row">
        <a class="name" href={links.stack(stack)} data-row>
          {stack}
        </a>
        <div class="health">
          <Status look={stackLook(summary)} />
          <ShareBar shares={shares} />
        </div>
      </th>
      {shares.map(({ value, label, tone, count }) => (
        <td key={value} class="count" data-label={label}>
          {count === 0 ? (
            <span class="muted">0</span>
          ) : (
            <a
              class={value === "in_sync" ? undefined : `tag ${tone}`}
              href={links.stack(stack, "resources", { status: value })}
              aria-label={`${describeShare({ count, label })} in ${stack}`}
            >
              {formatCount(count)}
            </a>
          )}
        </td>
      ))}
      <td class="muted" data-label="Last sweep">
        {last_sweep ? <Time at={last_sweep} /> : "Never"}
      </td>
      <td data-label="Last run">{last_run ? <LastRun run={last_run} /> : <span class="muted">None</span>}</td>
      <td class="end">
        {next && (
          <a class={`button ${counts.drifted > 0 ? "primary" : ""}`} href={next[1]}>
            {next[0]}
            <span class="hidden"> in {stack}</span>
          </a>
        )}
      </td>
    </tr>
  );
}

function verdict(stacks: StackSummary[]): string {
  const troubled = stacks.filter(needsAttention).length;
  const all = plural(stacks.length, "stack");
  if (troubled === 0) return `Nothing needs attention in ${all}.`;
  return `${formatCount(troubled)} of ${all} ${troubled === 1 ? "needs" : "need"} attention.`;
}

function Stacks({ stacks }: StackList): VNode {
  if (stacks.length === 0) {
    return (
      <>
        <PageHeader title="Stacks" />
        <div class="card">
          <Empty title="No stacks yet">
            <p>
              Write one with <code>trimtab init</code> and apply it with <code>trimtab apply stack.yaml</code>. It will
              appear here.
            </p>
          </Empty>
        </div>
      </>
    );
  }
  const matches = matcher(param("q"));
  return (
    <>
      <PageHeader title="Stacks" actions={<Search label="Search stacks" />}>
        <p class="muted">{verdict(stacks)}</p>
      </PageHeader>
      <Totals stacks={stacks} />
      <div class="card">
        <Paged items={stacks.filter(({ stack }) => matches(stack)).sort(troubleFirst)}>
          {(page) => (
            <Table label="Stacks" kind="stacks stacked" columns={COLUMNS}>
              {page.map((summary) => (
                <StackRow key={summary.stack} summary={summary} />
              ))}
            </Table>
          )}
        </Paged>
      </div>
    </>
  );
}

export function Overview(): VNode {
  const query = useQuery<StackList>(
    api`/stacks`,
    refreshWhile(({ stacks }) => stacks.some(isBusy)),
  );
  return (
    <Loaded query={query} header={<PageHeader title="Stacks" />}>
      {({ stacks }) => <Stacks stacks={stacks} />}
    </Loaded>
  );
}
