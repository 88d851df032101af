import { drawing } from "../graph/drawing";
import { item } from "../graph/value";
import { attributeVariables } from "../notation/term";
import { isName, isSign, tokenize } from "../notation/tokens";
import { h, icon } from "../ui/dom";
import { addressWith, hasAddress } from "../ui/host";
import { copy } from "../ui/shell";
import { calculator } from "./calculator";
import { asJson, asText } from "./files";
import { glossary } from "./kinds";
import { directionLabels, proofLabels } from "./labels";
import type { Rule, Side } from "./rule";

const hues = 6;
const longestColouredTerm = 2000;

/** Each variable has one colour, in text and drawings and on both sides. */
function hueOf(rule: Rule, variable: string): string {
  return `hue hue-${[...rule.shapes().keys()].indexOf(variable) % hues}`;
}

function colouredTerm(rule: Rule, text: string): HTMLElement {
  if (text.length > longestColouredTerm) return h("code", "term", text);
  const code = h("code", "term");
  let written = 0;
  tokenize(text).forEach((token, i, tokens) => {
    const next = tokens[i + 1];
    const isOperator = token.kind === "name" && next !== undefined && isSign(next, "(");
    const isVariable = isName(token) && rule.shapes().has(token.text) && !(next && isSign(next, "="));
    if (!isOperator && !isVariable) return;
    const word = h("span", isOperator ? "operator" : hueOf(rule, token.text), text.slice(token.start, token.end));
    code.append(text.slice(written, token.start), word);
    written = token.end;
  });
  code.append(text.slice(written));
  return code;
}

function sideOf(rule: Rule, side: Side, label: string): HTMLElement {
  const { text, flops } = side;
  const { values, results } = side.term();
  const tone = (index: number) => {
    const { kind, name } = item(values, index);
    return kind === "input" ? hueOf(rule, name ?? "") : "";
  };
  const cost = flops && h("p", "cost", h("span", "eyebrow", "FLOPs"), h("code", {}, flops.text));
  const caption = h("figcaption", {}, h("span", "eyebrow", label), colouredTerm(rule, text), cost);
  return h("figure", "side", drawing({ values, results, description: text, tone }), caption);
}

function actions(rule: Rule, linked: () => URLSearchParams): HTMLElement {
  const button = (label: string, name: string, click: () => void) =>
    h(
      "button",
      { class: "quiet", title: name, "aria-label": name, click },
      icon(label === "Link" ? "link" : "copy"),
      label,
    );
  const link = () => copy(addressWith(linked()), "the link");
  return h(
    "div",
    "actions",
    hasAddress && button("Link", "Copy a link", link),
    button("Text", "Copy as text", () => copy(asText(rule), "the rule as text")),
    button("JSON", "Copy as JSON", () => copy(asJson(rule), "the rule as JSON")),
  );
}

/** `linked` is called when the user takes a link to the rule, and gives its address. */
export function ruleCard(rule: Rule, linked: () => URLSearchParams): HTMLElement {
  const [direction, proof] = [directionLabels[rule.direction], proofLabels[rule.proof]];
  const badges = h(
    "div",
    "badges",
    h("span", { class: `badge ${rule.direction}`, title: direction.meaning }, direction.text),
    h(
      "span",
      { class: `badge ${rule.proof}`, title: proof.meaning },
      rule.proof === "all-sizes" && icon("check"),
      proof.text,
    ),
  );
  const isOneWay = rule.direction === "forward" || rule.direction === "unstated";
  const arrow = h("span", `pair-arrow ${rule.direction}`, icon(isOneWay ? "forward" : "logo"));
  const shapes = [...rule.shapes()].map(([name, shape]) =>
    h("code", {}, h("span", hueOf(rule, name), name), ` ${shape}`),
  );
  shapes.push(...attributeVariables(rule.shapesText).map((text) => h("code", {}, text)));
  const meanings = glossary(rule).map(([notation, meaning]) => h("span", {}, h("code", {}, notation), ` ${meaning}`));
  const when = rule.when && [h("span", "eyebrow", "Holds when"), h("code", "condition", rule.when.text)];
  return h(
    "article",
    { class: "card rule", tabindex: -1, "aria-label": rule.name },
    h("header", {}, h("h2", {}, rule.name), badges, actions(rule, linked)),
    h("div", "pair", sideOf(rule, rule.lhs, "First side"), arrow, sideOf(rule, rule.rhs, "Second side")),
    h("p", "premises", shapes.length > 0 && h("span", "eyebrow", "For"), ...shapes, ...(when ?? [])),
    meanings.length > 0 && h("p", "glossary", ...meanings),
    rule.cheaperWhen && calculator(rule, rule.cheaperWhen),
  );
}
