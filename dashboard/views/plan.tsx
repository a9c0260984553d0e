import type { VNode } from "preact";
import type { Change, Plan } from "../../shared/model/plan.ts";
import { api } from "../api/client.ts";
import { useQuery } from "../api/use-query.ts";
import { ApplyButton } from "../components/actions.tsx";
import { ChangeCard } from "../components/change.tsx";
import { DiffTable, OutputTable } from "../components/fields.tsx";
import { Chips, Paged, Search } from "../components/list.tsx";
import { Card, Empty, Facts, Loaded, Notice, PageHeader } from "../components/page.tsx";
import { sharesOf, Status, Tag } from "../components/status.tsx";
import { Time } from "../components/time.tsx";
import { formatCount, matcher, plural } from "../model/format.ts";
import { links } from "../model/routes.ts";
import { ACTION, type Look } from "../model/status.ts";
import { param } from "../navigation.ts";

function Changes({ plan, changes }: { plan: Plan; changes: Change[] }): VNode {
  const shares = sharesOf(plan.summary, ACTION).filter(({ value, count }) => value !== "none" && count > 0);
  const rank = ({ action }: Change): number => shares.findIndex(({ value }) => value === action);
  const [action, matches] = [param("action"), matcher(param("q"))];
  const found = changes
    .filter((change) => (action === "" || change.action === action) && matches(change.key, change.id, change.type))
    .sort((a, b) => rank(a) - rank(b));
  return (
    <>
      <div class="toolbar bare">
        <Search label="Search changes" />
        <Chips name="action" shares={shares} />
      </div>
      <Paged items={found} size={25}>
        {(page) =>
          page.map((change) => (
            <ChangeCard
              key={change.key}
              of={change}
              lead={<Tag look={ACTION[change.action]} />}
              aside={change.data_loss && <Status look={{ label: "Loses data", tone: "bad" }} pill />}
            >
              <DiffTable diff={change.diff} reading="change" />
            </ChangeCard>
          ))
        }
      </Paged>
    </>
  );
}

const STANDING = {
  applied: { label: "Applied", tone: "good" },
  expired: { label: "Expired", tone: "plain" },
  open: { label: "Not applied", tone: "plain" },
} satisfies Record<string, Look>;

function Details({ plan }: { plan: Plan }): VNode {
  const { stack, applied_by, summary, skipped, missing_values: missing } = plan;
  const standing = applied_by ? "applied" : Date.parse(plan.expires_at) < Date.now() ? "expired" : "open";
  const changes = plan.changes.filter(({ action }) => action !== "none");
  const stuck = changes.filter(
    ({ action, data_loss }) => action === "unknown" || (action === "conflict" && !data_loss),
  );
  return (
    <>
      <PageHeader
        title={plan.destroy ? `Plan to destroy ${stack}` : `Plan for ${stack}`}
        trail={[
          [stack, links.stack(stack)],
          ["Plans", links.stack(stack, "plans")],
        ]}
        status={<Status look={STANDING[standing]} pill />}
        actions={
          applied_by ? (
            <a class="button" href={links.run(applied_by)}>
              See its run
            </a>
          ) : (
            standing === "open" && !missing && <ApplyButton plan={plan} />
          )
        }
      >
        <Facts
          facts={{
            Made: <Time at={plan.created_at} />,
            Expires: standing === "open" && <Time at={plan.expires_at} />,
            Unchanged: formatCount(summary.none),
            "Not targeted": skipped.length > 0 && formatCount(skipped.length),
            Plan: <code>{plan.id}</code>,
          }}
        />
      </PageHeader>
      {stuck.length > 0 && standing === "open" && (
        <Notice tone="bad">
          <p>{plural(stuck.length, "change")} cannot be made as planned. Each says why below.</p>
        </Notice>
      )}
      {missing && standing === "open" && (
        <Notice tone="warn">
          <p>
            This plan was made without {missing.join(", ")}, so it cannot be applied here. Run{" "}
            <code>trimtab apply</code> on its file, and give {missing.length === 1 ? "that value" : "those values"}{" "}
            there.
          </p>
        </Notice>
      )}
      {changes.length > 0 ? (
        <Changes plan={plan} changes={changes} />
      ) : (
        <div class="card">
          <Empty icon="good" title="This plan changes no resource" />
        </div>
      )}
      {Object.keys(plan.outputs).length > 0 && (
        <Card title="Outputs">
          <OutputTable outputs={plan.outputs} />
        </Card>
      )}
    </>
  );
}

export function PlanView({ id }: { id: string }): VNode {
  const query = useQuery<Plan>(api`/plans/${id}`, () => undefined);
  return (
    <Loaded query={query} header={<PageHeader title="Plan" trail={[]} />}>
      {(plan) => <Details plan={plan} />}
    </Loaded>
  );
}
