import type { VNode } from "preact";
import type { StackState } from "../../shared/model/status.ts";
import { api } from "../api/client.ts";
import { refreshWhile, useQuery } from "../api/use-query.ts";
import { CheckButton, RepairAllButton } from "../components/actions.tsx";
import { OutputTable } from "../components/fields.tsx";
import { Empty, Facts, Loaded, PageHeader } from "../components/page.tsx";
import { Status, Tag } from "../components/status.tsx";
import { Time } from "../components/time.tsx";
import { formatCount } from "../model/format.ts";
import { links, type StackTab } from "../model/routes.ts";
import { isBusy, stackLook } from "../model/status.ts";
import { DriftTab } from "./stack-drift.tsx";
import { GraphTab } from "./stack-graph.tsx";
import { LastRun, PlansTab, RunsTab } from "./stack-history.tsx";
import { ResourcesTab } from "./stack-resources.tsx";

function OutputsTab({ state: { outputs } }: { state: StackState }): VNode {
  return (
    <div class="card">
      {Object.keys(outputs).length > 0 ? (
        <OutputTable outputs={outputs} />
      ) : (
        <Empty title="This stack has no outputs" />
      )}
    </div>
  );
}

const TABS: Record<StackTab, { label: string; Body: (props: { state: StackState }) => VNode }> = {
  resources: { label: "Resources", Body: ResourcesTab },
  drift: { label: "Drift", Body: DriftTab },
  graph: { label: "Graph", Body: GraphTab },
  runs: { label: "Runs", Body: RunsTab },
  plans: { label: "Plans", Body: PlansTab },
  outputs: { label: "Outputs", Body: OutputsTab },
};

function Stack({ state, tab }: { state: StackState; tab: StackTab }): VNode {
  const { stack, resources, last_sweep, last_run } = state;
  const drifted = resources.filter(({ status }) => status === "drifted").map(({ key }) => key);
  const { Body } = TABS[tab];
  return (
    <>
      <PageHeader
        title={stack}
        trail={[]}
        status={<Status look={stackLook(state)} pill />}
        actions={
          <>
            <CheckButton stack={stack} />
            {drifted.length > 0 && <RepairAllButton stack={stack} drifted={drifted} />}
          </>
        }
      >
        <Facts
          facts={{
            Resources: formatCount(resources.length),
            "Last sweep": last_sweep ? <Time at={last_sweep} /> : "Never",
            "Last run": last_run && <LastRun run={last_run} />,
          }}
        />
      </PageHeader>
      <nav class="tabs" aria-label="Stack">
        {(Object.keys(TABS) as StackTab[]).map((name) => (
          <a key={name} href={links.stack(stack, name)} aria-current={name === tab ? "page" : undefined}>
            {TABS[name].label}
            {name === "drift" && drifted.length > 0 && (
              <Tag look={{ label: formatCount(drifted.length), tone: "warn" }} />
            )}
          </a>
        ))}
      </nav>
      <Body state={state} />
    </>
  );
}

export function StackView({ stack, tab }: { stack: string; tab: StackTab }): VNode {
  const query = useQuery<StackState>(api`/stacks/${stack}`, refreshWhile(isBusy));
  return (
    <Loaded query={query} header={<PageHeader title={stack} trail={[]} />}>
      {(state) => <Stack state={state} tab={tab} />}
    </Loaded>
  );
}
