import type { Sizes } from "../notation/expression";
import { ratio } from "../ui/numbers";
import { kindsOf } from "./kinds";
import type { Rule } from "./rule";

export const orders = {
  file: "File order",
  name: "Name",
  saving: "Largest saving",
  smallest: "Fewest operators",
  largest: "Most operators",
};
export const pageSizes = [5, 10, 25, 50, 100];
const defaultPageSize = 10;

export const facets = {
  direction: (rule: Rule): string[] => [rule.direction],
  proof: (rule: Rule): string[] => [rule.proof],
  kind: (rule: Rule): string[] => kindsOf(rule),
  op: (rule: Rule): string[] => rule.operators,
};
export type Facet = keyof typeof facets;
export const facetNames = Object.keys(facets) as Facet[];

/** All that the address keeps. */
export interface Query extends Record<Facet, string[]> {
  text: string;
  order: keyof typeof orders;
  size: number;
  /** From 0. */
  page: number;
  /** The name of the rule that a link points to. */
  rule: string | null;
}

export function readQuery(parameters: URLSearchParams): Query {
  const order = parameters.get("sort") ?? "";
  const size = Number(parameters.get("size"));
  return {
    text: parameters.get("q") ?? "",
    direction: parameters.getAll("direction"),
    proof: parameters.getAll("proof"),
    kind: parameters.getAll("kind"),
    op: parameters.getAll("op"),
    order: Object.hasOwn(orders, order) ? (order as Query["order"]) : "file",
    size: pageSizes.includes(size) ? size : defaultPageSize,
    page: Math.max(0, (parseInt(parameters.get("page") ?? "", 10) || 1) - 1),
    rule: parameters.get("rule"),
  };
}

export function writeQuery(query: Query): URLSearchParams {
  const parameters = new URLSearchParams();
  if (query.text) parameters.set("q", query.text);
  for (const facet of facetNames) for (const choice of query[facet]) parameters.append(facet, choice);
  if (query.order !== "file") parameters.set("sort", query.order);
  if (query.size !== defaultPageSize) parameters.set("size", String(query.size));
  if (query.rule !== null) parameters.set("rule", query.rule);
  else if (query.page > 0) parameters.set("page", String(query.page + 1));
  return parameters;
}

const searchTexts = new WeakMap<Rule, string>();

function searchText(rule: Rule): string {
  let text = searchTexts.get(rule);
  if (text === undefined) {
    const parts = [rule.name, rule.lhs.text, rule.rhs.text, rule.shapesText, rule.when?.text, rule.cheaperWhen?.text];
    text = parts.join("\n").replaceAll(" ", "").toLowerCase();
    searchTexts.set(rule, text);
  }
  return text;
}

/** A rule needs each word of the text, each chosen operator, and one of the choices of each other facet. */
export function matching(rules: readonly Rule[], query: Query): Rule[] {
  // A space after a comma is part of a term, and separates no words.
  const words = query.text.toLowerCase().replace(/,\s+/g, ",").split(/\s+/).filter(Boolean);
  const allows = (chosen: string[], choice: string) => chosen.length === 0 || chosen.includes(choice);
  return rules.filter(
    (rule) =>
      allows(query.direction, rule.direction) &&
      allows(query.proof, rule.proof) &&
      (query.kind.length === 0 || kindsOf(rule).some((kind) => query.kind.includes(kind))) &&
      query.op.every((op) => rule.operators.includes(op)) &&
      words.every((word) => searchText(rule).includes(word)),
  );
}

/** The share of the first side's FLOPs that the rule saves when every size is 64. */
function saving({ lhs, rhs }: Rule): number {
  if (!lhs.flops || !rhs.flops) return 0;
  const [left, right] = [lhs.flops.parsed(), rhs.flops.parsed()];
  const sizes: Sizes = new Map([...left.names, ...right.names].map((name) => [name, 64n]));
  const [before, after] = [left.value(sizes), right.value(sizes)];
  return before === null || after === null ? 0 : ratio(before - after, before);
}

/** Ties keep the order of the file. */
export function sorted(rules: Rule[], order: Query["order"]): Rule[] {
  if (order === "file") return rules;
  const keys: Record<typeof order, (rule: Rule) => number | string> = {
    name: (rule) => rule.name.toLowerCase(),
    saving: (rule) => -saving(rule),
    smallest: (rule) => rule.operators.length,
    largest: (rule) => -rule.operators.length,
  };
  const keyed = rules.map((rule) => ({ rule, key: keys[order](rule) }));
  return keyed.sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key)).map(({ rule }) => rule);
}
