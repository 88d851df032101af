import { item } from "../graph/value";
import type { Sizes } from "../notation/expression";
import { isName, tokenize } from "../notation/tokens";
import { meter, sizeField } from "../ui/controls";
import { type Child, fill, h } from "../ui/dom";
import { change, exact, ratio } from "../ui/numbers";
import type { Formula, Rule } from "./rule";

/** Unequal, since equal sizes make most conditional rules tie. */
const firstValues = [8n, 256n, 64n, 16n, 128n, 32n];

/** What the user has typed, which outlives the card. */
const typedSizes = new WeakMap<Rule, Map<string, bigint>>();

const verdict = (text: string, detail = "") => h("p", "verdict", h("strong", {}, text), detail && ` ${detail}`);

function outcome({ lhs, rhs, when }: Rule, cheaperWhen: Formula, sizes: Sizes): Child[] {
  if (when?.parsed().value(sizes) === 0n) return [verdict("The rule does not hold at these sizes.")];
  const [left, right] = [lhs.flops?.parsed().value(sizes), rhs.flops?.parsed().value(sizes)];
  if (left == null || right == null) {
    const holds = cheaperWhen.parsed().value(sizes);
    if (holds === null) return [verdict("The condition has no value at these sizes.")];
    return [verdict(holds ? "The second side is cheaper." : "The second side is not cheaper.")];
  }
  const [least, most] = left < right ? [left, right] : [right, left];
  const row = (label: string, flops: bigint) => [
    h("span", "muted", label),
    meter(ratio(flops, most), flops < most ? "good" : "plain"),
    h("span", "figure", exact(flops)),
  ];
  return [
    left === right
      ? verdict("A tie:", "both sides have the same FLOPs")
      : verdict(`The ${left < right ? "first" : "second"} side is cheaper:`, `${change(most, least)} FLOPs`),
    h("div", "race", ...row("First", left), ...row("Second", right)),
  ];
}

/** Fields for the sizes of a conditional rule, and which side is cheaper at them. */
export function calculator(rule: Rule, cheaperWhen: Formula): HTMLElement {
  const used = new Set(
    [rule.lhs.flops, rule.rhs.flops, rule.when, cheaperWhen].flatMap((part) => part?.parsed().names ?? []),
  );
  const declared = tokenize(rule.shapesText).flatMap((token) => (isName(token) ? token.text : []));
  const names = [...new Set([...declared.filter((name) => used.has(name)), ...used])];
  const kept = typedSizes.get(rule) ?? new Map<string, bigint>();
  typedSizes.set(rule, kept);
  const sizes = new Map(names.map((name, i) => [name, kept.get(name) ?? item(firstValues, i % firstValues.length)]));
  const result = h("output");
  const update = () => {
    const missing = names.find((name) => !sizes.has(name));
    if (missing === undefined) fill(result, ...outcome(rule, cheaperWhen, sizes));
    else fill(result, h("p", "verdict muted", `${missing} must be a whole number from 1 up.`));
  };
  const fields = [...sizes].map(([name, value]) =>
    sizeField({ name, value, low: 1n }, (typed) => {
      if (typed === null) sizes.delete(name);
      else for (const map of [sizes, kept]) map.set(name, typed);
      update();
    }),
  );
  update();
  const condition = h("p", {}, "The second side is cheaper when ", h("code", "condition", cheaperWhen.text));
  return h("div", "calculator", h("div", {}, condition, h("div", "sizes", ...fields)), result);
}
