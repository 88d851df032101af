import { type Child, h, icon } from "../ui/dom";
import { counted, exact, percent } from "../ui/numbers";
import { copy, mount } from "../ui/shell";
import { ledger, operatorTable } from "./account";
import { declinedList } from "./declined";
import type { Report } from "./format";
import { savings } from "./savings";
import { Sizing } from "./sizing";
import { assumptions, sizePanel, tiles } from "./summary";

/** A smaller saving is not worth a flag, as in the summary. */
const leastShare = 0.0005;

function section(title: string, lead: string, ...content: Child[]): HTMLElement {
  const head = h("header", {}, h("h2", {}, title), h("p", "muted", lead));
  return h("section", { class: "part", "aria-label": title }, head, ...content);
}

function outcome({ changed, finished, rewrites, declined, too_large_to_fold, target }: Report): string {
  const hadChances = declined.length > 0 || too_large_to_fold > 0 || !finished;
  const unchanged = hadChances ? "The graph is as it was" : "Nothing to gain: the graph is as it was";
  const made = !changed
    ? unchanged
    : rewrites.length > 0
      ? `${counted(rewrites.length, "rewrite")} made`
      : "Cleaned up";
  return `${made}${declined.length > 0 ? `; ${exact(declined.length)} declined` : ""}. Target: ${target ?? "portable"}.`;
}

/** The flags that make the result compute something else than the input. */
function specialization({ flags }: Report): Child {
  if (!flags) return null;
  const given = [
    ...Object.entries(flags.bind).map(([name, value]) => `--bind ${name}=${value}`),
    ...flags.output.map((name) => `--output ${name}`),
    ...flags.param.map((name) => `--param ${name}`),
    ...Object.entries(flags.input_shape).map(([name, shape]) => `--input-shape ${name}=${shape.join()}`),
    ...(flags.freeze ? ["--freeze"] : []),
  ];
  const lead = "The result is specialized by these flags. FLOPs, bytes and time assume them before as well as after.";
  const chips = h("p", "chips", ...given.map((text) => h("code", "chip", text)));
  return given.length > 0 && h("div", { class: "notice flags", role: "note" }, h("p", {}, lead), chips);
}

function adviceOn({ advice, changed }: Report): Child {
  if (!advice || (changed && advice.share < leastShare)) return null;
  const saving = advice.share > 0 ? `${percent(advice.share)} of the FLOPs` : "nodes";
  const words = h(
    "p",
    {},
    `Declined forms would save ${saving} at these sizes. If yours are like them, add `,
    h("code", "chip", advice.flags),
  );
  return h(
    "div",
    "card advice",
    words,
    h("button", { class: "quiet", click: () => copy(advice.flags, "the flags") }, icon("copy"), "Copy"),
  );
}

export function showReport(report: Report): void {
  const { rewrites, declined, warnings } = report;
  const sizing = new Sizing(report);
  const chart = savings(report, sizing);
  const [account, operators] = [ledger(report, sizing, chart.narrow), operatorTable(report)];
  const name = report.input ?? "Optimization report";
  document.title = `${name} · Tautomer report`;
  const content = h(
    "main",
    "wide report",
    h("div", "title", h("h1", {}, name), h("p", "muted", outcome(report))),
    warnings.length > 0 && h("ul", "notice warnings", ...warnings.map((warning) => h("li", {}, warning))),
    specialization(report),
    tiles(report, sizing),
    sizePanel(sizing),
    adviceOn(report),
    account && section("What changed", "The rows add up to the totals. Constant nodes are not counted.", account),
    rewrites.length > 0 && section("Rewrites", "Largest saving first. Choose one to see it.", ...chart.elements),
    declined.length > 0 && section("Declined", "Forms that were found and not used.", ...declinedList(report, sizing)),
    report.changed && operators && section("Operators", "Nodes in the two files.", operators),
    section("Assumptions", "What the result rests on.", assumptions(report)),
  );
  mount("Optimization report", [], content);
}
