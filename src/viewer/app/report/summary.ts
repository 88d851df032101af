import { meter, sizeField } from "../ui/controls";
import { type Child, fill, h } from "../ui/dom";
import { change, compact, counted, exact, ratio } from "../ui/numbers";
import type { Report } from "./format";
import { isWithin, type NamedSize, rangeText, type Sizing } from "./sizing";

export function toneOf(before: bigint, after: bigint): string {
  return after < before ? "good" : after > before ? "worse" : "plain";
}

function tile(label: string, before: bigint | null, after: bigint | null, unit = ""): HTMLElement {
  const frame = (...content: Child[]) =>
    h("div", { class: "card tile", role: "group", "aria-label": label }, h("span", "eyebrow", label), ...content);
  if (before === null || after === null) return frame(h("p", "muted", "Not counted"));
  const [tone, most] = [toneOf(before, after), before > after ? before : after];
  const row = (name: string, amount: bigint, colour: string) => [
    h("span", "muted", name),
    meter(ratio(amount, most), colour),
    h("span", { class: "figure", title: exact(amount) }, compact(amount, unit)),
  ];
  const headline = h("p", `headline ${tone}`, change(before, after, unit ? "less" : "fewer"));
  return frame(headline, h("div", "race", ...row("Before", before, "plain"), ...row("After", after, tone)));
}

/** The whole graph before and after. */
export function tiles({ before, after }: Report, sizing: Sizing): HTMLElement {
  const element = h("div", "tiles");
  sizing.watch(() => {
    fill(
      element,
      tile("FLOPs", sizing.amount(before, "flops"), sizing.amount(after, "flops")),
      tile("Bytes moved", sizing.amount(before, "bytes_moved"), sizing.amount(after, "bytes_moved"), "B"),
      tile("Nodes", BigInt(before.nodes), BigInt(after.nodes)),
      tile("File size", BigInt(before.file_bytes), BigInt(after.file_bytes), "B"),
    );
  });
  return element;
}

function noteOn({ origin, low, high }: NamedSize): string {
  return origin === "pinned" || (low === 0n && high === null) ? origin : `${origin} (${rangeText(low, high)})`;
}

/** Fields for the sizes that the figures depend on, if there are any. */
export function sizePanel(sizing: Sizing): Child {
  if (sizing.named.length === 0) return null;
  const invalid = new Set<string>();
  const complaint = h("p", { class: "complaint", role: "status" });
  const complain = () => {
    const outside = sizing.named.filter((size) => !isWithin(size, sizing.values.get(size.name) ?? size.low));
    complaint.textContent = [
      ...[...invalid].map((name) => `${name} must be a whole number; the figures keep its last value.`),
      ...outside.map(({ name, low, high }) => `${name} was promised to be ${rangeText(low, high)}.`),
    ].join(" ");
  };
  const fields = sizing.named.map((size) => {
    const { name } = size;
    return sizeField({ name, value: sizing.values.get(name) ?? 0n, low: 0n, note: noteOn(size) }, (typed) => {
      if (typed === null) invalid.add(name);
      else invalid.delete(name);
      if (typed !== null) sizing.set(name, typed);
      complain();
    });
  });
  const hasExamples = sizing.named.some(({ origin }) => origin === "example");
  const hint = hasExamples ? "This page chose the examples. Type your own." : "Type others to see the figures there.";
  const lead = h("p", {}, h("strong", {}, "Figures are at these sizes."), h("span", "muted", hint));
  return h(
    "section",
    { class: "card size-panel", "aria-label": "Sizes" },
    lead,
    h("div", "sizes", ...fields),
    complaint,
  );
}

/** What the result rests on, and the work that belongs to no rewrite. */
export function assumptions(report: Report): HTMLElement {
  const list = (items: string[], none: string) =>
    items.length === 0 ? [none] : [h("span", "chips", ...items.map((text) => h("code", "chip", text)))];
  const ranges = Object.entries(report.dims).map(([name, [low, high]]) => `${name}: ${rangeText(low, high)}`);
  const typical = Object.entries(report.assumed).map(([name, size]) => `${name} = ${exact(size)}`);
  const numerics = {
    real: "Identities of the real numbers, where they stay within the original's own rounding error.",
    exact: "Only what keeps every bit.",
  };
  const tidying = `Merged ${counted(report.merged, "redundant node")} and folded ${counted(report.folded, "constant")}.`;
  const unfolded = ` ${counted(report.too_large_to_fold, "constant")} stayed unfolded to keep the model small.`;
  const formula = (label: string, text?: string | null) =>
    h("p", {}, `${label} `, h("code", {}, text ?? "not counted"));
  const rows: [string, Child[]][] = [
    ["Promised ranges", list(ranges, "None given.")],
    ["Typical sizes", list(typical, "None given, so a rewrite had to be no dearer at every size allowed.")],
    ["Cost", [`FLOPs, plus ${exact(report.op_cost)} for each operator that runs.`]],
    ["Numerics", [numerics[report.numerics]]],
    ["Search", [report.finished ? "Ran to its end." : "Cut short."]],
    ["Tidying", [tidying, report.too_large_to_fold > 0 && unfolded]],
    ["FLOPs", [formula("Before", report.before.flops), formula("After", report.after.flops)]],
  ];
  return h("dl", "card facts", ...rows.flatMap(([term, content]) => [h("dt", {}, term), h("dd", {}, ...content)]));
}
