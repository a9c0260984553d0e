import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { StackState } from "../../shared/model/status.ts";
import { Icon } from "../components/icon.tsx";
import { Search } from "../components/list.tsx";
import { Empty } from "../components/page.tsx";
import { formatCount, matcher, plural, shortType, sum, visible } from "../model/format.ts";
import { byInterest, chooseNodes, degree, foldGroups, groupOf, neighbours, type GraphNode } from "../model/graph.ts";
import { draw, NODE_SIZE } from "../model/layout.ts";
import { links } from "../model/routes.ts";
import { RESOURCE_STATUS, type Look } from "../model/status.ts";
import { param } from "../navigation.ts";

const MAX_MATCHES = 12;

function pixels(lengths: Record<string, number>): Record<string, string> {
  return Object.fromEntries(Object.entries(lengths).map(([name, length]) => [name, `${length}px`]));
}

function focusLink(stack: string, node: GraphNode): string {
  return links.stack(stack, "graph", { focus: node.id });
}

function lookOf({ members, status }: GraphNode): Look {
  return members.length === 0 ? { label: "Lookup", tone: "plain" } : RESOURCE_STATUS[status];
}

function captionOf({ members, group }: GraphNode): string {
  const [first] = members;
  if (!first) return "lookup";
  const kind = shortType(first.type).replace(/^.*\//, "");
  return group ? `${formatCount(members.length)} × ${kind}` : kind;
}

function Canvas({ stack, shown, focus }: { stack: string; shown: Set<GraphNode>; focus?: GraphNode }): VNode {
  const { width, height, boxes, arrows } = useMemo(() => draw(shown), [shown]);
  const viewport = useRef<HTMLDivElement>(null);
  const centre = focus ?? [...shown][0];
  useLayoutEffect(() => {
    const box = boxes.find(({ node }) => node === centre);
    const view = viewport.current;
    if (!box || !view) return;
    view.scrollTo(
      box.left + (NODE_SIZE.width - view.clientWidth) / 2,
      box.top + (NODE_SIZE.height - view.clientHeight) / 2,
    );
  }, [centre?.id]);

  return (
    <div class="graph" ref={viewport} role="group" aria-label="Dependency graph">
      <div class="drawing" style={pixels({ width, height })}>
        <svg width={width} height={height} aria-hidden="true">
          <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6">
            <path d="M0 0l8 4-8 4z" />
          </marker>
          {arrows.map(({ from, to, path }) => (
            <path key={path} d={path} class={`arrow ${from === focus || to === focus ? "near" : ""}`} />
          ))}
        </svg>
        {boxes
          .toSorted((a, b) => a.left - b.left || a.top - b.top)
          .map(({ node, left, top }) => {
            const beyond = neighbours(node).filter((other) => !shown.has(other)).length;
            const { tone, label } = lookOf(node);
            return (
              <a
                key={node.id}
                class={`node ${tone} ${node.group ? "group" : ""}`}
                href={focusLink(stack, node)}
                title={visible(node.id)}
                aria-current={node === focus}
                style={pixels({ left, top, ...NODE_SIZE })}
              >
                <Icon name={tone} />
                <span class="node-name">{visible(node.id)}</span>
                <span class="hidden">{label}</span>
                <span class="muted">
                  {captionOf(node)}
                  {beyond > 0 && ` · +${formatCount(beyond)} more`}
                </span>
              </a>
            );
          })}
      </div>
    </div>
  );
}

function NodeLinks({ stack, label, nodes }: { stack: string; label: string; nodes: GraphNode[] }): VNode {
  return (
    <div class="node-links" role="group" aria-label={label}>
      <span class="muted">{label}</span>
      {nodes.slice(0, MAX_MATCHES).map((node) => (
        <a key={node.id} href={focusLink(stack, node)} data-row>
          {visible(node.id)}
        </a>
      ))}
      {nodes.length === 0 && "nothing"}
      {nodes.length > MAX_MATCHES && `and ${formatCount(nodes.length - MAX_MATCHES)} more`}
    </div>
  );
}

function Selection({ stack, node }: { stack: string; node: GraphNode }): VNode {
  const href = node.group ? links.stack(stack, "resources", { q: `${node.id}[` }) : links.resource(stack, node.id);
  return (
    <div class="toolbar selection">
      <div>
        <h2>{visible(node.id)}</h2>
        <NodeLinks stack={stack} label="Depends on" nodes={[...node.needs].sort(byInterest)} />
        <NodeLinks stack={stack} label="Needed by" nodes={[...node.neededBy].sort(byInterest)} />
      </div>
      {node.members.length > 0 && (
        <a class="button" href={href}>
          {node.group ? `List ${plural(node.members.length, "instance")}` : "Open resource"}
        </a>
      )}
    </div>
  );
}

export function GraphTab({ state: { stack, resources } }: { state: StackState }): VNode {
  const nodes = useMemo(() => foldGroups(resources), [resources]);
  const connected = useMemo(() => [...nodes.values()].filter((node) => degree(node) > 0).sort(byInterest), [nodes]);
  const focus = nodes.get(groupOf(param("focus")));
  const shown = useMemo(() => chooseNodes(connected, focus), [connected, focus]);
  if (connected.length === 0) {
    return (
      <div class="card">
        <Empty title="Nothing here depends on anything else">
          <p>
            References and <code>depends_on</code> are drawn here.
          </p>
        </Empty>
      </div>
    );
  }

  const matches = matcher(param("q"));
  const alone = sum([...nodes.values()].map((node) => (degree(node) > 0 || node === focus ? 0 : node.members.length)));
  return (
    <div class="card">
      <div class="toolbar">
        <Search label="Find in graph" />
        <p class="muted">
          {shown.size < connected.length
            ? `Showing the nearest ${formatCount(shown.size)} of ${formatCount(connected.length)} nodes; choose one to move there.`
            : "Arrows point in the order of apply."}{" "}
          {alone > 0 && `Left out: ${plural(alone, "unconnected resource")}.`}
        </p>
        {param("q") && (
          <NodeLinks stack={stack} label="Found" nodes={[...nodes.values()].filter(({ id }) => matches(id))} />
        )}
      </div>
      <Canvas stack={stack} shown={shown} focus={focus} />
      {focus && <Selection stack={stack} node={focus} />}
    </div>
  );
}
