// What makes a rule more general than two terms of fixed form, and what its notation then means.
import { isName, isSign, tokenize } from "../notation/tokens";
import type { Rule } from "./rule";

export const kindLabels = {
  axis: { text: "Any axis" },
  permutation: { text: "Any permutation" },
  window: { text: "Any stride or padding" },
  values: { text: "Condition on values" },
  outputs: { text: "Several outputs" },
};
export type Kind = keyof typeof kindLabels;

const kinds = new WeakMap<Rule, Kind[]>();

/** Goes by the text, since parsing thousands of rules would hold up the page. */
function hasSeveralOutputs(text: string): boolean {
  let depth = 0;
  for (const character of text.replace(/"(?:[^"\\]|\\.)*"/g, "")) {
    depth += Number("([".includes(character)) - Number(")]".includes(character));
    if (depth === 0 && character === ",") return true;
  }
  return false;
}

export function kindsOf(rule: Rule): Kind[] {
  let found = kinds.get(rule);
  if (!found) {
    const { lhs, rhs, shapesText, when } = rule;
    const has: Record<Kind, boolean> = {
      axis: /\blen\(/.test(lhs.text + rhs.text),
      permutation: shapesText.includes("perm("),
      window: shapesText.includes(">="),
      values: when !== null && tokenize(when.text).some((token) => isName(token) && rule.shapes().has(token.text)),
      outputs: hasSeveralOutputs(lhs.text),
    };
    found = (Object.keys(has) as Kind[]).filter((kind) => has[kind]);
    kinds.set(rule, found);
  }
  return found;
}

/** The notations of a rule that a newcomer cannot guess, each with its meaning. */
export function glossary(rule: Rule): [notation: string, meaning: string][] {
  const tokens = tokenize(rule.shapesText);
  const stars = tokens.flatMap((token, i) => {
    const [earlier, next] = [tokens[i - 1], tokens[i + 1]];
    const opensItem = !earlier || isSign(earlier, "[") || isSign(earlier, ",") || isSign(earlier, "]");
    return isSign(token, "*") && opensItem && next && isName(next) ? next.text : [];
  });
  const entries: [string, string][] = [];
  const [star] = stars;
  if (star !== undefined) {
    const all = [...new Set(stars)].map((name) => `*${name}`).join(", ");
    entries.push([all, `any number of axes; ${star} alone is the product of their sizes`]);
  }
  const rank = /\blen\((\w+)\)/.exec(rule.lhs.text + rule.rhs.text);
  if (rank) entries.push([rank[0], `how many axes *${rank[1] ?? ""} has`]);
  const order = /\bperm\((\w+)\)/.exec(rule.shapesText);
  if (order) entries.push([order[0], `any order of the axes of *${order[1] ?? ""}`]);
  if (kindsOf(rule).includes("outputs")) entries.push(["x, y", "several outputs, which are equal one by one"]);
  return entries;
}
