import { item, reachable, type Value } from "../graph/value";

/** The values that only one of two states has. */
export interface Difference {
  removed: Set<number>;
  added: Set<number>;
}

/**
 * Compares two states of one pool of values. A value is left out if the other state has the same operation in its
 * place, and only an operand was replaced: every value from a change down to the results is such a one.
 */
export function difference(values: readonly Value[], from: readonly number[], to: readonly number[]): Difference {
  const [old, fresh] = [new Set(reachable({ values, results: from })), new Set(reachable({ values, results: to }))];
  const removed = new Set([...old].filter((index) => !fresh.has(index)));
  const added = new Set([...fresh].filter((index) => !old.has(index)));

  const pairsOf = (a: readonly number[], b: readonly number[]) =>
    a.flatMap((index, i): [number, number][] => (index === b[i] ? [] : [[index, item(b, i)]]));
  const pending = from.length === to.length ? pairsOf(from, to) : [];
  for (const [a, b] of pending) {
    const [was, is] = [item(values, a), item(values, b)];
    if (!removed.has(a) || !added.has(b) || was.op == null || was.op !== is.op) continue;
    if (was.attributes !== is.attributes || was.operands.length !== is.operands.length) continue;
    const pairs = pairsOf(was.operands, is.operands);
    // Operands that merely trade places, as in commuting or reassociating, are a change of this value itself.
    const isReplaced = ([x, y]: [number, number]) =>
      item(values, x).type === item(values, y).type && !fresh.has(x) && (pairs.length === 1 || !old.has(y));
    if (!pairs.every(isReplaced)) continue;
    removed.delete(a);
    added.delete(b);
    for (const pair of pairs) pending.push(pair);
  }
  return { removed, added };
}
