import { type Child, h } from "../ui/dom";
import { counted, exact } from "../ui/numbers";
import { mount } from "../ui/shell";
import { declinedList } from "./declined";
import type { Report } from "./format";
import { savings } from "./savings";
import { Sizing } from "./sizing";
import { assumptions, sizePanel, tiles } from "./summary";

function section(title: string, lead: string, ...content: Child[]): HTMLElement {
  const head = h("header", {}, h("h2", {}, title), h("p", "muted", lead));
  return h("section", { class: "part", "aria-label": title }, head, ...content);
}

function outcome({ changed, rewrites, declined, merged, folded }: Report): string {
  const parts = [
    rewrites.length > 0 && `${counted(rewrites.length, "rewrite")} made`,
    merged > 0 && `${counted(merged, "node")} merged`,
    folded > 0 && `${counted(folded, "constant")} folded`,
  ].filter(Boolean);
  const made = changed ? parts.join(", ") || "Changed without a rewrite" : "Nothing to gain: the graph is as it was";
  return declined.length > 0 ? `${made}; ${exact(declined.length)} declined` : made;
}

export function showReport(report: Report): void {
  const { rewrites, declined, warnings } = report;
  const sizing = new Sizing(report);
  const name = report.input ?? "Optimization report";
  document.title = `${name} · Tautomer report`;
  const content = h(
    "main",
    "wide report",
    h("div", "title", h("h1", {}, name), h("p", "muted", outcome(report))),
    warnings.length > 0 && h("ul", "notice warnings", ...warnings.map((warning) => h("li", {}, warning))),
    tiles(report, sizing),
    sizePanel(sizing),
    rewrites.length > 0 &&
      section("Rewrites", "Largest saving first. Choose one to see it.", ...savings(report, sizing)),
    declined.length > 0 &&
      section("Declined", "Forms that were found and not used.", ...declinedList(declined, sizing)),
    section("Assumptions", "What the result rests on.", assumptions(report)),
  );
  mount("Optimization report", [], content);
}
