// Turns any number of resources into a graph that is small enough to lay out and to read.
import type { ResourceStatus, ResourceSummary } from "../../shared/api/views.ts";
import { byStatus } from "./status.ts";

export interface GraphNode {
  id: string;
  /** One resource, the instances of a `for_each`, or none for a lookup. */
  members: ResourceSummary[];
  group: boolean;
  /** The worst among its members. */
  status: ResourceStatus;
  needs: Set<GraphNode>;
  neededBy: Set<GraphNode>;
}

/** Layout time grows much faster than the graph, and so does the effort of reading it. */
export const MAX_NODES = 60;
export const MAX_EDGES = 150;

/** `settings["Db:Host"]` belongs to `settings`. */
export function groupOf(key: string): string {
  return /^([^[]+)\[.*\]$/s.exec(key)?.[1] ?? key;
}

export function foldGroups(resources: ResourceSummary[]): Map<string, GraphNode> {
  const nodes = new Map<string, GraphNode>();
  function nodeFor(key: string): GraphNode {
    const id = groupOf(key);
    let node = nodes.get(id);
    if (!node) {
      node = { id, members: [], group: false, status: "in_sync", needs: new Set(), neededBy: new Set() };
      nodes.set(id, node);
    }
    return node;
  }

  for (const resource of resources) {
    const node = nodeFor(resource.key);
    node.members.push(resource);
    node.group ||= node.id !== resource.key;
    if (byStatus(resource, node) < 0) node.status = resource.status;
  }
  for (const { key, depends_on } of resources) {
    const node = nodeFor(key);
    for (const name of depends_on) {
      // Any other name that is not in the stack is disabled or an empty `for_each`.
      const needed = name.startsWith("data.") ? nodeFor(name) : nodes.get(groupOf(name));
      if (!needed || needed === node) continue;
      node.needs.add(needed);
      needed.neededBy.add(node);
    }
  }
  return nodes;
}

export function neighbours(node: GraphNode): GraphNode[] {
  return [...node.needs, ...node.neededBy];
}

export function degree(node: GraphNode): number {
  return node.needs.size + node.neededBy.size;
}

/** Trouble first, then what most depends on. */
export function byInterest(a: GraphNode, b: GraphNode): number {
  return byStatus(a, b) || degree(b) - degree(a);
}

/** The nodes nearest to the centre, as many as the limits allow. */
export function neighbourhood(centre: GraphNode): Set<GraphNode> {
  const shown = new Set([centre]);
  let edges = 0;
  // A set's iterator also visits what is added meanwhile, which makes this breadth first.
  for (const node of shown) {
    for (const next of [...[...node.needs].sort(byInterest), ...[...node.neededBy].sort(byInterest)]) {
      if (shown.has(next)) continue;
      edges += [...shown].filter((other) => next.needs.has(other) || next.neededBy.has(other)).length;
      if (shown.size === MAX_NODES || edges > MAX_EDGES) return shown;
      shown.add(next);
    }
  }
  return shown;
}

/** Everything that is connected if that fits, otherwise the neighbourhood of the focus or of the first node. */
export function chooseNodes(connected: GraphNode[], focus: GraphNode | undefined): Set<GraphNode> {
  const edges = connected.reduce((total, node) => total + node.needs.size, 0);
  const centre = focus ?? connected[0];
  if (centre && (connected.length > MAX_NODES || edges > MAX_EDGES)) return neighbourhood(centre);
  return new Set(focus ? [...connected, focus] : connected);
}
