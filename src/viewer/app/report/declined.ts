import { h } from "../ui/dom";
import { compact, magnitude } from "../ui/numbers";
import { RegionBrowser } from "./browser";
import type { Declined, Report } from "./format";
import { rowLabel } from "./savings";
import type { Sizing } from "./sizing";

const causes = new Map([
  [
    "sizes",
    {
      label: "Depends on sizes",
      why:
        "The other form is cheaper at some sizes and dearer at others. A range from --dim, or a typical size " +
        "from --assume, would settle it.",
    },
  ],
  [
    "fusion",
    {
      label: "Would break a fusion",
      why: "The other form saves too little to break up a pattern that runtimes fuse into one kernel.",
    },
  ],
  [
    "numerics",
    {
      label: "Would change results",
      why: "The other form is equal for real numbers, but could differ by more than rounding in floating point.",
    },
  ],
  [
    "time",
    { label: "Would be slower", why: "The other form has fewer FLOPs or nodes, but is not estimated to be faster." },
  ],
  ["memory", { label: "Would need more memory", why: "The other form is cheaper, but makes a far larger tensor." }],
  ["check", { label: "Failed the check", why: "On test inputs, the other form gave other values." }],
]);

function reason({ cause, cheaper_when, detail }: Declined): HTMLElement {
  return h(
    "div",
    "aside",
    h("p", {}, causes.get(cause)?.why ?? cause),
    cheaper_when && h("p", {}, "It is cheaper when ", h("code", "condition", cheaper_when)),
    detail && h("p", {}, `Here, ${detail}.`),
  );
}

/** What the form would change at the present sizes, and for one that hangs on sizes, whether that pays. */
function verdict(one: Declined, opCost: number, sizing: Sizing): HTMLElement {
  const [flops, operators] = (["flops", "operators"] as const).map((measure) => {
    const [before, after] = [sizing.amount(one.before, measure), sizing.amount(one.after, measure)];
    return before === null || after === null ? null : before - after;
  });
  if (flops == null || operators == null) return h("span");
  const words = (saved: bigint, noun: string) =>
    saved === 0n
      ? []
      : `${compact(magnitude(saved))} ${saved > 0n ? "fewer" : "more"} ${noun}${magnitude(saved) === 1n ? "" : "s"}`;
  const figures =
    [words(flops, "FLOP"), words(operators, "operator")].flat().join(", ") || "the same FLOPs and operators";
  if (one.cause !== "sizes") return h("span", "verdict muted", figures);
  const [before, after] = [sizing.value(one.cost_before), sizing.value(one.cost_after)];
  const saved = before !== null && after !== null ? before - after : flops + operators * BigInt(opCost);
  const pays = saved > 0n;
  // Where the FLOPs alone would say otherwise, what the nodes cost has decided.
  const nodes =
    pays === flops > 0n ? "" : `; its nodes count as ${words(saved - flops, "FLOP").toString() || "the same"}`;
  return h(
    "span",
    pays ? "verdict good" : "verdict muted",
    `${pays ? "Pays" : "Does not pay"} at these sizes: ${figures}${nodes}`,
  );
}

/** The rewrites that were found and not made, each with its reason. */
export function declinedList(report: Report, sizing: Sizing): HTMLElement[] {
  const browser = new RegionBrowser("declined rewrites", report, sizing, reason);
  const cells = (one: Declined) => [
    rowLabel(one),
    h("span", { class: "row-condition", title: one.cheaper_when ?? one.detail ?? "" }, one.cheaper_when ?? one.detail),
    verdict(one, report.op_cost, sizing),
    h("span", `badge ${one.cause === "sizes" ? "conditional" : ""}`, causes.get(one.cause)?.label ?? one.cause),
  ];
  const rows = report.declined.map((rewrite) => ({ rewrite, cells: () => cells(rewrite) }));
  sizing.watch(() => browser.show(rows));
  return [h("div", "card declined", h("header", {}, browser.pages), browser.list), browser.detail];
}
