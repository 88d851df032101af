import { meter, toggle } from "../ui/controls";
import { fill, h } from "../ui/dom";
import { compact, exact, magnitude, percent, ratio } from "../ui/numbers";
import { RegionBrowser, type Row } from "./browser";
import { placeOf, type Report, type Rewrite } from "./format";
import type { Measure, Sizing } from "./sizing";

const measures: [Measure, string][] = [
  ["flops", "FLOPs"],
  ["bytes_moved", "Bytes moved"],
  ["operators", "Operators"],
];

export function rowLabel(rewrite: Rewrite): HTMLElement {
  const name = h("code", { title: placeOf(rewrite) }, placeOf(rewrite));
  return h("span", "row-label", name, h("span", "muted", rewrite.rules.join(", ")));
}

/** A bar for each rewrite, the largest saving first. */
function bars(report: Report, sizing: Sizing, measure: Measure): Row<Rewrite>[] {
  const savings = report.rewrites.map((rewrite) => {
    const [before, after] = [sizing.amount(rewrite.before, measure), sizing.amount(rewrite.after, measure)];
    const isCounted = before !== null && after !== null;
    return { rewrite, isCounted, saved: isCounted ? before - after : 0n };
  });
  savings.sort((a, b) => Number(a.saved < b.saved) - Number(a.saved > b.saved));
  const longest = savings.reduce((most, { saved }) => (magnitude(saved) > most ? magnitude(saved) : most), 0n);
  const whole = sizing.amount(report.before, measure) ?? 0n;
  return savings.map(({ rewrite, isCounted, saved }) => ({
    rewrite,
    cells: () => {
      const amount = compact(magnitude(saved), measure === "bytes_moved" ? "B" : "") + (saved < 0n ? " more" : "");
      const share = saved > 0n && whole > 0n ? percent(ratio(saved, whole)) : "";
      return [
        rowLabel(rewrite),
        meter(ratio(magnitude(saved), longest), saved < 0n ? "worse" : "good"),
        h("span", { class: "figure", title: exact(saved) }, isCounted ? amount : "not counted"),
        h("span", { class: "share muted", title: "Of the whole graph before" }, share),
      ];
    },
  }));
}

/** The chart of savings, and the region chosen in it. */
export function savings(report: Report, sizing: Sizing): HTMLElement[] {
  const browser = new RegionBrowser<Rewrite>("rewrites", sizing);
  const switches = h("div", { class: "segments", role: "group", "aria-label": "Saving in" });
  let measure: Measure = "flops";
  const show = (chosen: Measure) => {
    measure = chosen;
    fill(switches, ...measures.map(([key, label]) => toggle(key, key === measure, () => show(key), label)));
    browser.show(bars(report, sizing, measure));
  };
  sizing.watch(() => show(measure));
  const head = h("header", {}, h("span", "muted", "Saved in"), switches, browser.pages);
  return [h("div", "card chart", head, browser.list), browser.detail];
}
