/** One value of a graph, in the form that reports use. Its operands are indices of earlier values. */
export interface Value {
  kind: "input" | "param" | "constant" | "operation";
  name?: string | null;
  /** Empty if unknown. */
  type: string;
  op?: string | null;
  /** Of a scalar constant, its value. */
  attributes: string;
  operands: number[];
}

export interface Graph {
  values: readonly Value[];
  results: readonly number[];
}

/** The item at an index that is known to be valid. */
export function item<T>(list: readonly T[], index: number): T {
  const found = list[index];
  if (found === undefined) throw new RangeError(`no item ${index}`);
  return found;
}

/** The values that the results need, in ascending order. */
export function reachable({ values, results }: Graph): number[] {
  const found = new Set(results);
  for (const index of found) for (const operand of item(values, index).operands) found.add(operand);
  return [...found].sort((a, b) => a - b);
}

/** Its name, or else its index, which tells it from others in every state of a graph. */
const nameIn = ({ values }: Graph, index: number): string => item(values, index).name ?? `%${index}`;

/** What a value is called in a drawing. */
export function heading(graph: Graph, index: number): string {
  const { op, kind, attributes } = item(graph.values, index);
  return op ?? (kind === "constant" && attributes ? attributes : nameIn(graph, index));
}

/** One line for each value, in the manner of `tautomer show`. */
export function listing(graph: Graph): string {
  const nameOf = (index: number) => nameIn(graph, index);
  const lines = reachable(graph).map((index) => {
    const { kind, type, op, attributes, operands } = item(graph.values, index);
    const typed = type ? `${nameOf(index)}: ${type}` : nameOf(index);
    if (kind !== "operation") return `${kind} ${typed}${attributes ? ` = ${attributes}` : ""}`;
    return `${typed} = ${op ?? ""}(${[...operands.map(nameOf), attributes].filter(Boolean).join(", ")})`;
  });
  return [...lines, `results ${graph.results.map(nameOf).join(", ")}`].join("\n");
}
