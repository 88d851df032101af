// The report of docs/optimize.md, as report_check.cpp lets it through.
import type { Value } from "../graph/value";

export type Counts = Record<string, number>;

export interface Work {
  flops?: string | null;
  bytes_moved?: string | null;
  operators?: number | null;
}

export interface Totals extends Work {
  nodes: number;
  file_bytes: number;
  constant_nodes?: number | null;
  by_operator?: Counts | null;
  example_seconds?: number | null;
}

export interface Step {
  rule: string;
  forward: boolean;
  results: number[];
}

export interface Rewrite {
  nodes: string[];
  before: Work;
  after: Work;
  rules: string[];
  graph?: { values: Value[]; before: number[]; after: number[] } | null;
  steps?: Step[] | null;
  effect?: string | null;
  dispatched_when?: string | null;
  proof?: string | null;
}

export interface Declined extends Rewrite {
  cause: string;
  cheaper_when?: string | null;
  detail?: string | null;
  cost_before?: string | null;
  cost_after?: string | null;
}

export interface Saving {
  kind: string;
  what: string;
  place?: string | null;
  flops: string;
  bytes_moved: string;
  nodes: number;
  time_share: number;
  rewrites: number[];
}

export interface Flags {
  bind: Record<string, string>;
  output: string[];
  param: string[];
  freeze: boolean;
  input_shape: Record<string, number[]>;
  dispatch: boolean;
}

export interface Size {
  name: string;
  value: number;
  source: "assumed" | "pinned" | "example";
  depends_on_data: boolean;
}

export type RuleText = Partial<Record<"lhs" | "rhs" | "shapes" | "when" | "summary", string | null>>;

export interface Report {
  input?: string | null;
  changed: boolean;
  finished: boolean;
  dims: Record<string, [low: number, high: number | null]>;
  assumed: Record<string, number>;
  op_cost: number;
  numerics: "real" | "exact";
  before: Totals;
  after: Totals;
  merged: number;
  folded: number;
  too_large_to_fold: number;
  rewrites: Rewrite[];
  declined: Declined[];
  warnings: string[];
  // The first reports lack these.
  target?: string | null;
  flags?: Flags | null;
  sizes?: Size[] | null;
  savings?: Saving[] | null;
  unmodelled?: Counts | null;
  uncounted?: Counts | null;
  advice?: { flags: string; share: number } | null;
  rule_texts?: Record<string, RuleText> | null;
}

/** Those that compute. A `Constant` only holds data. */
export const nodesOf = ({ nodes, constant_nodes }: Totals): bigint => BigInt(nodes - (constant_nodes ?? 0));

/** The last of the nodes that went, which is the one nearest the results. */
export const placeOf = ({ nodes }: Rewrite): string => nodes.at(-1) ?? "unnamed nodes";
