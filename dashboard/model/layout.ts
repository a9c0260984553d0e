import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel, type Point } from "@dagrejs/dagre";
import type { GraphNode } from "./graph.ts";

export const NODE_SIZE = { width: 184, height: 48 };

export interface Drawing {
  width: number;
  height: number;
  boxes: { node: GraphNode; left: number; top: number }[];
  /** From what is needed to what needs it. `path` is SVG path data. */
  arrows: { from: GraphNode; to: GraphNode; path: string }[];
}

function curveThrough(points: Point[]): string {
  const at = (x: number, y: number): string => `${x},${y}`;
  return points
    .map(({ x, y }, i) => {
      const last = points[i - 1];
      if (!last) return `M${at(x, y)}`;
      const middle = (last.x + x) / 2;
      return `C${at(middle, last.y)} ${at(middle, y)} ${at(x, y)}`;
    })
    .join("");
}

export function draw(shown: Set<GraphNode>): Drawing {
  // Dagre keeps names as members of plain objects, where a resource called `constructor` would not be safe.
  const names = new Map([...shown].map((node, index) => [node, `n${index}`]));
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>();
  const frame: GraphLabel = { rankdir: "LR", nodesep: 14, edgesep: 8, ranksep: 56, marginx: 24, marginy: 24 };
  graph.setGraph(frame);
  for (const name of names.values()) graph.setNode(name, { ...NODE_SIZE });

  // Dagre stacks siblings from the bottom up.
  const edges = [...names].reverse().flatMap(([to, toName]) =>
    [...to.needs].flatMap((from) => {
      const fromName = names.get(from);
      if (fromName === undefined) return [];
      const route: EdgeLabel = {};
      graph.setEdge(fromName, toName, route);
      return [{ from, to, start: graph.node(fromName), end: graph.node(toName), route }];
    }),
  );
  layout(graph);

  const side = ({ x = 0, y = 0 }: NodeLabel, direction: 1 | -1): Point => ({
    x: x + (direction * NODE_SIZE.width) / 2,
    y,
  });
  return {
    width: frame.width ?? 0,
    height: frame.height ?? 0,
    boxes: [...names].map(([node, name]) => {
      const { x, y } = side(graph.node(name), -1);
      return { node, left: x, top: y - NODE_SIZE.height / 2 };
    }),
    arrows: edges.map(({ from, to, start, end, route }) => {
      // Dagre's points alternate between the gaps and the columns; an arrow runs level through each column it passes.
      const columns = (route.points ?? []).slice(1, -1).filter((_, i) => i % 2 === 1);
      const passes = columns.flatMap((point) =>
        [-1, 1].map((d) => ({ ...point, x: point.x + (d * NODE_SIZE.width) / 2 })),
      );
      return { from, to, path: curveThrough([side(start, 1), ...passes, side(end, -1)]) };
    }),
  };
}
