import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { isObject } from "../../shared/core/json.ts";
import type { HistoryItem, Resource } from "../../shared/model/status.ts";
import { api } from "../api/client.ts";
import { refreshWhile, useQuery } from "../api/use-query.ts";
import { CheckButton, RepairButton } from "../components/actions.tsx";
import { Identity } from "../components/change.tsx";
import { FieldTable, OutputTable } from "../components/fields.tsx";
import { Icon } from "../components/icon.tsx";
import { Card, Facts, Loaded, Notice, PageHeader } from "../components/page.tsx";
import { FailureNotice, Status, Tag } from "../components/status.tsx";
import { Time } from "../components/time.tsx";
import { fieldRows } from "../model/fields.ts";
import { formatCount, formatMoment, plural, shortId, visible } from "../model/format.ts";
import { links } from "../model/routes.ts";
import { ACTION, RESOURCE_STATUS } from "../model/status.ts";

function Comparison({ resource }: { resource: Resource }): VNode {
  const [showAll, setShowAll] = useState(false);
  const all = useMemo(() => fieldRows(resource), [resource]);
  const managed = all.filter(({ differs, after }) => differs || after !== undefined);
  const rows = showAll ? all : managed;
  const differing = resource.drift?.length ?? 0;
  const label = differing === 1 ? "1 field differs" : `${formatCount(differing)} fields differ`;
  return (
    <Card title="Declared and live" aside={differing > 0 && <Tag look={{ label, tone: "warn" }} />}>
      {resource.status === "unknown" ? (
        <p class="card-note">The last read failed, so what is shown as live may be out of date.</p>
      ) : (
        resource.live === null && <p class="card-note">Trimtab has no live copy: it is gone, or was never made.</p>
      )}
      {rows.length > 0 ? (
        <FieldTable rows={rows} reading="drift" size={50} />
      ) : (
        <p class="card-note">It declares no fields.</p>
      )}
      {all.length > managed.length && (
        <button type="button" class="more" onClick={() => setShowAll(!showAll)}>
          {showAll ? "Hide" : "Show"} {plural(all.length - managed.length, "undeclared field")}
        </button>
      )}
    </Card>
  );
}

function History({ history }: { history: HistoryItem[] }): VNode {
  if (history.length === 0) return <p class="card-note">Nothing has been recorded.</p>;
  return (
    <ol class="history">
      {history.map(({ at, action, run_id, request_id, fields, error }) => (
        <li key={`${run_id} ${action} ${at}`} class={error ? "bad" : ACTION[action].tone}>
          <p class="history-title">
            <strong>
              {ACTION[action].label}
              {error && " failed"}
            </strong>
            <span class="muted">
              <Time at={at} />
            </span>
          </p>
          {fields.length > 0 && <code>{visible(fields.join(", "))}</code>}
          {error && <p class="message">{visible(error)}</p>}
          <p class="muted">{formatMoment(at)}</p>
          <a href={links.run(run_id)}>{request_id ? `Request ${visible(request_id)}` : `Run ${shortId(run_id)}`}</a>
        </li>
      ))}
    </ol>
  );
}

function Locks({ locks }: Pick<Resource, "locks">): VNode {
  if (locks.length === 0) return <p class="card-note">It takes no locks.</p>;
  return (
    <ul class="locks">
      {locks.map(({ name, held }) => (
        <li key={name}>
          <Icon name="lock" />
          <code>{visible(name)}</code>
          <Tag look={held ? { label: "Held", tone: "busy" } : { label: "Not held", tone: "plain" }} />
        </li>
      ))}
    </ul>
  );
}

function Details({ stack, resource }: { stack: string; resource: Resource }): VNode {
  const { key, status, reason, error, output, depends_on } = resource;
  const look = RESOURCE_STATUS[status];
  return (
    <>
      <PageHeader
        title={key}
        trail={[[stack, links.stack(stack)]]}
        status={<Status look={look} pill />}
        actions={
          <>
            <CheckButton stack={stack} only={key} />
            {status === "drifted" && <RepairButton stack={stack} only={key} primary />}
          </>
        }
      >
        <Identity of={resource} />
        <Facts
          facts={{
            Type: resource.type,
            "Declared by": resource.origin === "file" ? "Stack file" : "Message",
            "On drift": resource.on_drift === "repair" ? "Repair" : "Report",
            "Depends on": depends_on.length > 0 && (
              <a href={links.stack(stack, "graph", { focus: key })}>
                {visible(depends_on.slice(0, 5).join(", "))}
                {depends_on.length > 5 && ` and ${formatCount(depends_on.length - 5)} more`}
              </a>
            ),
          }}
        />
      </PageHeader>
      {error && <FailureNotice failure={error} />}
      {reason && reason !== error?.message && status !== "in_sync" && (
        <Notice tone={look.tone}>
          <p class="message">{visible(reason)}</p>
        </Notice>
      )}
      <div class="columns">
        <div>
          <Comparison resource={resource} />
          <Card title="Outputs">
            {isObject(output) && Object.keys(output).length > 0 ? (
              <OutputTable outputs={output} />
            ) : (
              <p class="card-note">
                It exports nothing; <code>response_export_values</code> chooses what to keep.
              </p>
            )}
          </Card>
        </div>
        <div>
          <Card title="History">
            <History history={resource.history} />
          </Card>
          <Card title="Locks">
            <Locks locks={resource.locks} />
          </Card>
        </div>
      </div>
    </>
  );
}

export function ResourceView({ stack, resourceKey }: { stack: string; resourceKey: string }): VNode {
  const query = useQuery<Resource>(
    api`/stacks/${stack}/resource?key=${resourceKey}`,
    refreshWhile(({ status }) => status === "changing"),
  );
  return (
    <Loaded query={query} header={<PageHeader title={resourceKey} trail={[[stack, links.stack(stack)]]} />}>
      {(resource) => <Details stack={stack} resource={resource} />}
    </Loaded>
  );
}
