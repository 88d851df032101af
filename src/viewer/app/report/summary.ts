import { meter, sizeField } from "../ui/controls";
import { type Child, fill, h } from "../ui/dom";
import { change, compact, counted, duration, exact, magnitude, ratio } from "../ui/numbers";
import { type Counts, nodesOf, type Report } from "./format";
import { isWithin, type NamedSize, rangeText, type Sizing } from "./sizing";

/** A total that changes by a smaller share is no headline. */
const leastChange = 0.005;
/** A model may have dozens, of which few matter. The report lists those first. */
const dataSizesInView = 2;

export function toneOf(before: bigint, after: bigint): string {
  return after < before ? "good" : after > before ? "worse" : "plain";
}

interface Quantity {
  label: string;
  shown: (amount: bigint) => string;
  less: string;
}

const count = (label: string): Quantity => ({ label, shown: (amount) => compact(amount), less: "fewer" });
const bytes = (label: string): Quantity => ({ label, shown: (amount) => compact(amount, "B"), less: "less" });
const nanoseconds = (seconds?: number | null) => (seconds == null ? null : BigInt(Math.round(seconds * 1e9)));

function tile({ label, shown, less }: Quantity, before: bigint | null, after: bigint | null): HTMLElement {
  const frame = (...content: Child[]) =>
    h("div", { class: "card tile", role: "group", "aria-label": label }, h("span", "eyebrow", label), ...content);
  if (before === null || after === null) return frame(h("p", "muted", "Not counted"));
  const most = before > after ? before : after;
  const isSlight = before !== after && ratio(magnitude(before - after), most) < leastChange;
  const tone = isSlight ? "plain" : toneOf(before, after);
  const row = (name: string, amount: bigint, colour: string) => [
    h("span", "muted", name),
    meter(ratio(amount, most), colour),
    h("span", { class: "figure", title: exact(amount) }, shown(amount)),
  ];
  const headline = h("p", `headline ${tone}`, isSlight ? "much the same" : change(before, after, less));
  return frame(headline, h("div", "race", ...row("Before", before, "plain"), ...row("After", after, tone)));
}

/** The whole graph before and after. */
export function tiles({ before, after }: Report, sizing: Sizing): HTMLElement {
  const element = h("div", "tiles");
  sizing.watch(() => {
    // Time is no polynomial, so the page cannot work it out for other sizes.
    const label = sizing.changed().length > 0 ? "Time, at the first sizes" : "Estimated time";
    fill(
      element,
      before.example_seconds != null &&
        tile(
          { label, shown: duration, less: "less" },
          nanoseconds(before.example_seconds),
          nanoseconds(after.example_seconds),
        ),
      tile(count("FLOPs"), sizing.amount(before, "flops"), sizing.amount(after, "flops")),
      tile(bytes("Bytes moved"), sizing.amount(before, "bytes_moved"), sizing.amount(after, "bytes_moved")),
      tile(count("Nodes"), nodesOf(before), nodesOf(after)),
      tile(bytes("File size"), BigInt(before.file_bytes), BigInt(after.file_bytes)),
    );
  });
  return element;
}

function noteOn({ origin, low, high, dependsOnData }: NamedSize): string {
  if (dependsOnData) return `${origin}; depends on data`;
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
  complain();
  const minor = fields.splice(sizing.named.filter((size) => !size.dependsOnData).length + dataSizesInView);
  const others =
    minor.length > 0 &&
    h(
      "details",
      "minor-sizes",
      h("summary", "muted", `${exact(minor.length)} more that depend on data`),
      h("div", "sizes", ...minor),
    );
  const hasExamples = sizing.named.some(({ origin }) => origin === "example");
  const hint = hasExamples
    ? "Those marked as examples are guesses. Type your own."
    : "Type others to see the figures there.";
  const lead = h("p", {}, h("strong", {}, "Figures are at these sizes."), h("span", "muted", hint));
  return h(
    "section",
    { class: "card size-panel", "aria-label": "Sizes" },
    lead,
    h("div", "sizes", ...fields),
    others,
    complaint,
  );
}

/** What the result rests on, and what the figures leave out. */
export function assumptions(report: Report): HTMLElement {
  const list = (items: string[], none: string) =>
    items.length === 0 ? [none] : [h("span", "chips", ...items.map((text) => h("code", "chip", text)))];
  const ranges = Object.entries(report.dims).map(([name, [low, high]]) => `${name}: ${rangeText(low, high)}`);
  const typical = Object.entries(report.assumed).map(([name, size]) => `${name} = ${exact(size)}`);
  const numerics = {
    real: "Identities of the real numbers, where they stay within the original's own rounding error.",
    exact: "Only what keeps every bit.",
  };
  const operators = (counts?: Counts | null) =>
    Object.entries(counts ?? {}).map(([name, number]) => `${name} × ${exact(number)}`);
  const tested = report.rewrites.filter(({ proof }) => proof === "tested").length;
  const proofs = `Each is checked on sample values, unless a warning says otherwise. ${tested === 0 ? "All are proved." : `${exact(tested)} had a step that was tested, not proved.`}`;
  const unfolded = `${counted(report.too_large_to_fold, "constant")}, to keep the model small. --max-growth allows more.`;
  const cost = `FLOPs, plus ${exact(report.op_cost)} for each operator that runs.`;
  const formula = (label: string, text?: string | null) =>
    h("p", {}, `${label} `, h("code", {}, text ?? "not counted"));
  const rows: [string, Child[]][] = [
    ["Promised ranges", list(ranges, "None given.")],
    ["Typical sizes", list(typical, "None given, so a rewrite had to be no dearer at every size allowed.")],
    ["Chosen by", [report.target === "onnxruntime" ? "Estimated time in ONNX Runtime." : cost]],
    [
      "Time",
      [report.before.example_seconds != null && "Estimated for one thread of ONNX Runtime on a CPU, not measured."],
    ],
    ["Rewrites", [report.rewrites.some(({ proof }) => proof) && proofs]],
    [
      "Left as they are",
      [report.unmodelled && list(operators(report.unmodelled), "All operators are modelled.")].flat(),
    ],
    ["FLOPs not counted", operators(report.uncounted).length > 0 ? list(operators(report.uncounted), "") : []],
    [
      "Subgraphs",
      [
        ["If", "Loop", "Scan"].some((op) => report.after.by_operator?.[op]) &&
          "Each branch and each loop body is counted once.",
      ],
    ],
    ["Numerics", [numerics[report.numerics]]],
    ["Search", [report.finished ? "Ran to its end." : "Cut short."]],
    ["Left unfolded", [report.too_large_to_fold > 0 && unfolded]],
    ["FLOPs", [formula("Before", report.before.flops), formula("After", report.after.flops)]],
  ];
  return h(
    "dl",
    "card facts",
    ...rows
      .filter(([, content]) => content.some(Boolean))
      .flatMap(([term, content]) => [h("dt", {}, term), h("dd", {}, ...content)]),
  );
}
