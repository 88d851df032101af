import { item } from "../graph/value";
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
  return h("span", "row-label", name, h("span", "muted", rewrite.effect ?? rewrite.rules.join(", ")));
}

/** A bar for each rewrite, the largest saving first. */
function bars(report: Report, rewrites: Rewrite[], sizing: Sizing, measure: Measure): Row<Rewrite>[] {
  const savings = rewrites.map((rewrite) => {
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

/** FLOPs, unless no rewrite saves any. */
function firstMeasure({ rewrites }: Report, sizing: Sizing): Measure {
  return rewrites.some(({ before, after }) => sizing.amount(before, "flops") !== sizing.amount(after, "flops"))
    ? "flops"
    : "operators";
}

export interface Chart {
  elements: HTMLElement[];
  /** Lists only these of the report's rewrites, and scrolls to them. */
  narrow: (positions: number[]) => void;
}

/** The chart of savings, and the region chosen in it. */
export function savings(report: Report, sizing: Sizing): Chart {
  const browser = new RegionBrowser<Rewrite>("rewrites", report, sizing);
  const switches = h("div", { class: "segments", role: "group", "aria-label": "Saving in" });
  const widen = h("span");
  const head = h("header", {}, h("span", "muted", "Saved in"), switches, widen, browser.pages);
  const card = h("div", "card chart", head, browser.list);
  let [measure, listed]: [Measure, Rewrite[]] = [firstMeasure(report, sizing), report.rewrites];
  const show = (chosen: Measure, rewrites: Rewrite[]) => {
    [measure, listed] = [chosen, rewrites];
    fill(switches, ...measures.map(([key, label]) => toggle(key, key === measure, () => show(key, listed), label)));
    const all = h(
      "button",
      { class: "quiet", click: () => show(measure, report.rewrites) },
      `Show all ${exact(report.rewrites.length)}`,
    );
    fill(widen, listed.length < report.rewrites.length && all);
    browser.show(bars(report, listed, sizing, measure));
  };
  sizing.watch(() => show(measure, listed));
  const narrow = (positions: number[]) => {
    show(
      measure,
      positions.map((position) => item(report.rewrites, position)),
    );
    card.scrollIntoView();
  };
  return { elements: [card, browser.detail], narrow };
}
