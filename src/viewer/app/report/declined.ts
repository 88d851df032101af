import { h } from "../ui/dom";
import { RegionBrowser } from "./browser";
import type { Declined } from "./format";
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
    detail && h("p", {}, h("code", {}, detail)),
  );
}

/** The rewrites that were found and not made, each with its reason. */
export function declinedList(declined: Declined[], sizing: Sizing): HTMLElement[] {
  const browser = new RegionBrowser("declined rewrites", sizing, reason);
  const cells = (one: Declined) => {
    const pays = sizing.value(one.cheaper_when);
    const verdict = pays ? "Pays at these sizes" : "Does not pay at these sizes";
    return [
      rowLabel(one),
      h("code", "row-condition", one.cheaper_when ?? one.detail),
      h("span", pays ? "good" : "muted", pays !== null && verdict),
      h("span", `badge ${one.cause === "sizes" ? "conditional" : ""}`, causes.get(one.cause)?.label ?? one.cause),
    ];
  };
  const rows = declined.map((rewrite) => ({ rewrite, cells: () => cells(rewrite) }));
  sizing.watch(() => browser.show(rows));
  return [h("div", "card declined", h("header", {}, browser.pages), browser.list), browser.detail];
}
