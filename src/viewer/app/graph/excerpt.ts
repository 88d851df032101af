import { type Graph, item, reachable } from "./value";

/** The part of a graph that is drawn. */
export interface Excerpt {
  shown: Set<number>;
  /** The values shown whose operands are not. */
  cut: Set<number>;
  total: number;
}

/**
 * About `budget` values: those of `focus` from the last one back, each with its operands, and then their neighbours.
 * Layout takes more than linear time, and no one can read a thousand boxes at once.
 */
export function excerpt(graph: Graph, focus: readonly number[], budget: number): Excerpt {
  const all = reachable(graph);
  if (all.length <= budget) return { shown: new Set(all), cut: new Set(), total: all.length };
  const users = new Map(all.map((index): [number, number[]] => [index, []]));
  for (const index of all) for (const operand of item(graph.values, index).operands) users.get(operand)?.push(index);

  const shown = new Set<number>();
  const opened = new Set<number>();
  const queue = new Set(focus.length > 0 ? [...focus].sort((a, b) => b - a) : graph.results);
  for (const index of queue) {
    if (shown.size >= budget) break;
    const { operands } = item(graph.values, index);
    shown.add(index);
    if (operands.length <= budget) {
      opened.add(index);
      for (const operand of operands) shown.add(operand);
    }
    for (const neighbour of [...operands, ...(users.get(index) ?? [])]) queue.add(neighbour);
  }
  const isCut = (index: number) => !opened.has(index) && item(graph.values, index).operands.length > 0;
  return { shown, cut: new Set([...shown].filter(isCut)), total: all.length };
}
