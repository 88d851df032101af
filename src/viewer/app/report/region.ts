import { drawing } from "../graph/drawing";
import type { View } from "../graph/pan_zoom";
import { item, listing, type Value } from "../graph/value";

import { type Child, fill, h, icon, iconButton } from "../ui/dom";
import { change, compact, counted, exact } from "../ui/numbers";
import { difference } from "./difference";
import { placeOf, type Report, type Rewrite, type Step } from "./format";
import type { Measure, Sizing } from "./sizing";
import { toneOf } from "./summary";

const mostChips = 12;

interface State {
  label: string;
  results: number[];
}

/** Two states side by side, with what differs in colour. */
function comparison(values: Value[], from: State, to: State, views: Record<"removed" | "added", View>): HTMLElement {
  const { removed, added } = difference(values, from.results, to.results);
  const side = ({ label, results }: State, changed: Set<number>, colour: "removed" | "added") => {
    const tone = (index: number) => (changed.has(index) ? colour : "");
    const summary = `${counted(changed.size, "value")} ${colour}`;
    const picture = drawing({
      values,
      results,
      tone,
      focus: [...changed],
      view: views[colour],
      description: `${label}: ${summary}`,
    });
    const text = h("details", "listing", h("summary", {}, "As text"));
    text.addEventListener("toggle", () => text.append(h("pre", { tabindex: 0 }, listing({ values, results }))), {
      once: true,
    });
    const caption = h("figcaption", {}, h("strong", {}, label), h("span", `legend ${colour}`, summary));
    return h("figure", "side", caption, h("div", {}, picture, text));
  };
  return h(
    "div",
    "pair",
    side(from, removed, "removed"),
    h("span", "pair-arrow", icon("forward")),
    side(to, added, "added"),
  );
}

/** A rule in the direction in which a step uses it. */
function equation({ rule, forward }: Step, report: Report): Child {
  const text = new Map(Object.entries(report.rule_texts ?? {})).get(rule);
  if (!text) return null;
  if (text.lhs == null) return h("p", "equation", `A computed rule: ${text.summary ?? ""}.`);
  const [from, to] = forward ? [text.lhs, text.rhs] : [text.rhs, text.lhs];
  const premises = h(
    "span",
    "muted",
    "for ",
    h("code", {}, text.shapes),
    text.when && " when ",
    text.when && h("code", {}, text.when),
  );
  return h("p", "equation", h("code", {}, `${from ?? ""} = ${to ?? ""}`), premises);
}

/** Position 0 is the whole change, and position N is step N. */
function stepper(steps: Step[], position: number, report: Report, go: (position: number) => void): Child[] {
  const labels = steps.map(
    ({ rule, forward }, i) => `Step ${exact(i + 1)} of ${exact(steps.length)}: ${rule}${forward ? "" : ", backwards"}`,
  );
  const options = [`Whole change, in ${counted(steps.length, "step")}`, ...labels].map((label) =>
    h("option", {}, label),
  );
  const menu = h("select", { "aria-label": "Step", "data-key": "step" }, ...options);
  menu.selectedIndex = position;
  menu.addEventListener("change", () => go(menu.selectedIndex));
  const step = steps[position - 1];
  return [
    iconButton("previous", "Previous step", () => go(position - 1), position > 0),
    menu,
    iconButton("next", "Next step", () => go(position + 1), position < steps.length),
    step && equation(step, report),
  ];
}

function walkthrough(rewrite: Rewrite, report: Report): Child[] {
  const { graph, steps } = rewrite;
  const [first, last] = "cause" in rewrite ? ["As it stays", "The other form"] : ["Before", "After"];
  if (!graph) return [h("p", "aside", "The report holds no graph of this region.")];
  const [controls, stage] = [h("div", "stepper"), h("div", "stage")];
  const states = [graph.before, ...(steps ?? []).map(({ results }) => results)];
  const stateAt = (position: number): State => ({
    label: position === 0 ? first : `After step ${exact(position)}`,
    results: item(states, position),
  });
  const views = { removed: {}, added: {} };
  const go = (position: number) => {
    if (steps?.length) fill(controls, ...stepper(steps, position, report, go));
    else fill(controls, h("p", "muted", steps ? "No rule was needed." : "The steps are too many to list."));
    const whole = position === 0;
    const to = whole ? { label: last, results: graph.after } : stateAt(position);
    fill(stage, comparison(graph.values, stateAt(whole ? 0 : position - 1), to, views));
  };
  go(0);
  return [controls, stage];
}

function chips(label: string, names: string[]): Child[] {
  if (names.length === 0) return [];
  const chip = (name: string) => h("code", "chip", name);
  const list = h("dd", "chips", ...names.slice(0, mostChips).map(chip));
  const rest = names.slice(mostChips);
  const more = h("button", "quiet", `${exact(rest.length)} more`);
  more.addEventListener("click", () => {
    for (const name of rest) more.before(chip(name));
    more.remove();
  });
  if (rest.length > 0) list.append(more);
  return [h("dt", {}, label), list];
}

/** The work of a region before and after, at the present sizes. */
export function figures({ before, after }: Rewrite, sizing: Sizing): Child[] {
  const figure = (label: string, measure: Measure, unit = "") => {
    const [was, is] = [sizing.amount(before, measure), sizing.amount(after, measure)];
    if (was === null || is === null) return null;
    const amounts = h(
      "span",
      { title: `${exact(was)} → ${exact(is)}` },
      `${compact(was, unit)} → ${compact(is, unit)}`,
    );
    const verdict = h("span", toneOf(was, is), change(was, is, unit ? "less" : "fewer"));
    return h("p", {}, h("span", "eyebrow", label), amounts, verdict);
  };
  return [figure("FLOPs", "flops"), figure("Bytes moved", "bytes_moved", "B"), figure("Operators", "operators")];
}

/** One region in full. The caller keeps `work` up to date. */
export function regionCard(rewrite: Rewrite, report: Report, work: HTMLElement, note?: Child): HTMLElement {
  const { before, after } = rewrite;
  const formulas = h("dd", {}, h("code", {}, before.flops), " → ", h("code", {}, after.flops));
  const isSymbolic = before.flops != null && after.flops != null && /\D/.test(before.flops + after.flops);
  const flops = isSymbolic ? [h("dt", {}, "FLOPs"), formulas] : [];
  return h(
    "article",
    { class: "card region", "aria-label": placeOf(rewrite) },
    h(
      "header",
      {},
      h("div", {}, h("h3", {}, placeOf(rewrite)), rewrite.effect && h("p", "muted", rewrite.effect)),
      work,
    ),
    note,
    rewrite.dispatched_when && h("p", "aside", `An If takes this form when ${rewrite.dispatched_when}.`),
    ...walkthrough(rewrite, report),
    h("dl", "facts", ...chips("Original nodes", rewrite.nodes), ...chips("Rules", rewrite.rules), ...flops),
  );
}
