// The report of docs/optimize.md, as report_check.cpp lets it through.
import type { Value } from "../graph/value";

export interface Work {
  flops?: string | null;
  bytes_moved?: string | null;
  operators?: number | null;
}

export interface Totals extends Work {
  nodes: number;
  file_bytes: number;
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
}

export interface Declined extends Rewrite {
  cause: string;
  cheaper_when?: string | null;
  detail?: string | null;
}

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
}

/** The last of the nodes that went, which is the one nearest the results. */
export const placeOf = ({ nodes }: Rewrite): string => nodes.at(-1) ?? "unnamed nodes";
