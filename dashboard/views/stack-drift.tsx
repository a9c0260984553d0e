import type { VNode } from "preact";
import type { StackState } from "../../shared/model/status.ts";
import { RepairButton } from "../components/actions.tsx";
import { ChangeCard } from "../components/change.tsx";
import { DiffTable } from "../components/fields.tsx";
import { Paged } from "../components/list.tsx";
import { Empty, Notice } from "../components/page.tsx";
import { Time } from "../components/time.tsx";
import { plural } from "../model/format.ts";
import { links } from "../model/routes.ts";

export function DriftTab({ state: { stack, resources, counts, last_sweep } }: { state: StackState }): VNode {
  const drifted = resources.filter(({ status }) => status === "drifted");
  return (
    <>
      {counts.unknown > 0 && (
        <Notice tone="unsure">
          <p>
            <a href={links.stack(stack, "resources", { status: "unknown" })}>{plural(counts.unknown, "resource")}</a>{" "}
            could not be read, so there may be drift that is not shown here.
          </p>
        </Notice>
      )}
      {drifted.length === 0 ? (
        <div class="card">
          <Empty icon={last_sweep && counts.unknown === 0 ? "good" : "plain"} title="No drift found">
            <p>
              {last_sweep ? (
                <>
                  Last checked: <Time at={last_sweep} />.
                </>
              ) : (
                "This stack has not been checked yet."
              )}
            </p>
          </Empty>
        </div>
      ) : (
        <Paged items={drifted} size={25}>
          {(page) =>
            page.map((resource) => (
              <ChangeCard
                key={resource.key}
                of={resource}
                href={links.resource(stack, resource.key)}
                aside={<RepairButton stack={stack} only={resource.key} />}
              >
                <DiffTable diff={resource.drift ?? []} reading="drift" />
              </ChangeCard>
            ))
          }
        </Paged>
      )}
    </>
  );
}
