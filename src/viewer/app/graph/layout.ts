import { type EdgeLabel, Graph as Digraph, type GraphLabel, layout, type NodeLabel } from "@dagrejs/dagre";

import type { Excerpt } from "./excerpt";
import { type Graph, heading, item, type Value } from "./value";

export type Point = [x: number, y: number];

export interface Line {
  role: "heading" | "attributes" | "type";
  text: string;
}

/** A value as drawn. `x` and `y` are its centre. */
export interface Box {
  index: number;
  value: Value;
  lines: Line[];
  isCut: boolean;
  isResult: boolean;
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Wire {
  from: Box;
  to: Box;
  points: Point[];
}

export interface Layout {
  boxes: Box[];
  wires: Wire[];
  width: number;
  height: number;
}

// These follow graph.css.
export const lineHeight = 15;
const characterWidth = { heading: 7.9, attributes: 6.7, type: 6.7 };
const usualLine = 30;
/** Only a name or an item that is longer than this is cut. */
const longestLine = 48;
const mostLines = 6;
const margin = 14;
/** How far above and below a rank a wire that passes it runs straight. */
const passReach = 20;

/** Keeps the end, which is what tells the long names of a model apart. */
function shortened(text: string, most: number): string {
  const characters = Array.from(text.replace(/\s+/g, " "));
  return characters.length <= most ? characters.join("") : `…${characters.slice(1 - most).join("")}`;
}

/** Breaks a list after its commas, and an item only if it is too long for a line. */
function wrapped(role: Line["role"], text: string): Line[] {
  const lines: string[] = [];
  const items = text ? text.split(/(?<=,) /) : [];
  for (const piece of items.flatMap((one) => (one.length > longestLine ? one.split(/(?<=,)| /) : one))) {
    const joined = `${lines.at(-1) ?? ""} ${piece}`;
    if (lines.length > 0 && joined.length <= usualLine) lines[lines.length - 1] = joined;
    else lines.push(piece);
  }
  if (lines.length > mostLines) lines.splice(mostLines - 1, Infinity, "…");
  return lines.map((line) => ({ role, text: shortened(line, longestLine) }));
}

/** In a monospaced font, where East Asian characters and emoji take two cells. */
function widthOf({ role, text }: Line): number {
  return (
    Array.from(text).reduce((cells, character) => cells + (character >= "\u2e80" ? 2 : 1), 0) * characterWidth[role]
  );
}

function boxOf(graph: Graph, index: number, isCut: boolean): Box {
  const value = item(graph.values, index);
  const lines: Line[] = [
    { role: "heading", text: shortened(heading(graph, index), usualLine) },
    ...wrapped("attributes", value.kind === "operation" ? value.attributes : ""),
    ...wrapped("type", value.type),
  ];
  const width = Math.max(44, ...lines.map((line) => Math.ceil(widthOf(line)) + 24));
  const height = lines.length * lineHeight + 12;
  return { index, value, lines, isCut, isResult: graph.results.includes(index), x: 0, y: 0, width, height };
}

/** Wires end along the top of their box in the order of its operands, which matters for most operators. */
function wireOf(from: Box, to: Box, position: number, route: readonly { x: number; y: number }[]): Wire {
  const count = to.value.operands.length;
  const port = to.x + (position - (count - 1) / 2) * Math.min(26, (to.width - 16) / count);
  // dagre's route runs from the user to the operand, and has a point on each rank and another between two ranks.
  const onRanks = route.slice(1, -1).filter((_, step) => step % 2 === 1);
  const passes = onRanks.reverse().flatMap(({ x, y }): Point[] => [
    [x, y - passReach],
    [x, y + passReach],
  ]);
  return { from, to, points: [[from.x, from.y + from.height / 2], ...passes, [port, to.y - to.height / 2 - 5]] };
}

function arrange(graph: Graph, { shown, cut }: Excerpt, reorders: boolean): Layout {
  const boxes = [...shown].sort((a, b) => b - a).map((index) => boxOf(graph, index, cut.has(index)));
  const byIndex = new Map(boxes.map((box) => [box.index, box]));
  const uses = boxes.flatMap((to) =>
    (to.isCut ? [] : to.value.operands).flatMap((operand, position) => {
      const from = byIndex.get(operand);
      const label: EdgeLabel = {};
      return from ? [{ from, to, position, label }] : [];
    }),
  );
  // Laid out from the results up: dagre's first order is then depth-first, with operands from left to right.
  const digraph = new Digraph<GraphLabel, NodeLabel, EdgeLabel>({ multigraph: true });
  const frame: GraphLabel = { rankdir: "BT", nodesep: 18, edgesep: 14, ranksep: 30, marginx: margin, marginy: margin };
  digraph.setGraph(frame);
  const labels = boxes.map(({ width, height }): NodeLabel => ({ width, height }));
  boxes.forEach((box, i) => digraph.setNode(`v${box.index}`, item(labels, i)));
  for (const { from, to, position, label } of uses)
    digraph.setEdge(`v${to.index}`, `v${from.index}`, label, `${position}`);
  layout(digraph, { disableOptimalOrderHeuristic: !reorders, useDynamic: false });

  boxes.forEach((box, i) => Object.assign(box, { x: item(labels, i).x, y: item(labels, i).y }));
  const wires = uses.map(({ from, to, position, label }) => wireOf(from, to, position, label.points ?? []));
  return { boxes, wires, width: frame.width ?? 0, height: frame.height ?? 0 };
}

/** The pairs of wires that swap sides between two of the same ranks. */
function crossings({ wires }: Layout): number {
  const spans = wires.flatMap(({ to, points }) =>
    points.flatMap(([x], i) => {
      const next = points[i + 1];
      if (i % 2 === 1 || !next) return [];
      return [{ top: x, bottom: next[0], rank: i + 2 === points.length ? to.y : next[1] + passReach }];
    }),
  );
  let count = 0;
  for (const a of spans)
    for (const b of spans) count += Number(a.rank === b.rank && a.top < b.top && a.bottom > b.bottom);
  return count;
}

/** Operands above their users, in the order written unless another has fewer crossings. */
export function layOut(graph: Graph, part: Excerpt): Layout {
  const asWritten = arrange(graph, part, false);
  const crossed = crossings(asWritten);
  if (crossed === 0) return asWritten;
  const reordered = arrange(graph, part, true);
  return crossings(reordered) < crossed ? reordered : asWritten;
}
