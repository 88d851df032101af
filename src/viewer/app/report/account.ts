// The tables that account for the whole difference between the two graphs.
import { type Child, fill, h } from "../ui/dom";
import { compact, counted, exact, magnitude } from "../ui/numbers";
import { nodesOf, type Report, type Saving } from "./format";
import type { Sizing } from "./sizing";

const operatorsInView = 10;

type Amounts = (bigint | null)[];

const head = (...labels: string[]) =>
  h("thead", {}, h("tr", {}, ...labels.map((label) => h("th", { scope: "col" }, label))));

function changeCell(amount: bigint | null, unit = ""): HTMLElement {
  if (amount === null || amount === 0n)
    return h("td", { class: "muted", title: amount === null ? "Not counted" : "0" }, "–");
  const text = `${amount < 0n ? "−" : "+"}${compact(magnitude(amount), unit)}`;
  return h("td", { class: amount < 0n ? "good" : "worse", title: exact(amount) }, text);
}

function totalCell(amount: bigint | null, unit = ""): HTMLElement {
  return amount === null ? h("td", "muted", "–") : h("td", { title: exact(amount) }, compact(amount, unit));
}

function row(label: Child[], [flops = null, bytes = null, nodes = null]: Amounts, cell: typeof totalCell): HTMLElement {
  return h(
    "tr",
    cell === totalCell ? "total" : "",
    h("th", { scope: "row" }, ...label),
    cell(flops),
    cell(bytes, "B"),
    cell(nodes),
  );
}

/** From the totals before to those after, a row for each kind of change. `show` is called with a row's rewrites. */
export function ledger(report: Report, sizing: Sizing, show: (rewrites: number[]) => void): Child {
  const savings = report.savings?.filter(({ kind }) => kind !== "constants") ?? [];
  if (savings.length === 0) return null;
  const label = ({ what, place, rewrites, time_share }: Saving): Child[] => [
    what,
    time_share > 0 && h("span", "badge gain", `about ${Math.round(100 * time_share)}% of the time`),
    place && h("code", "muted", place),
    rewrites.length > 0 &&
      h("button", { class: "link", click: () => show(rewrites) }, counted(rewrites.length, "rewrite")),
  ];
  const lost = (text: string) => {
    const amount = sizing.value(text);
    return amount === null ? null : -amount;
  };
  const body = h("tbody");
  sizing.watch(() => {
    const total = (name: string, totals: Report["before"]) =>
      row([name], [sizing.amount(totals, "flops"), sizing.amount(totals, "bytes_moved"), nodesOf(totals)], totalCell);
    const rows = savings.map((saving) => ({ saving, flops: lost(saving.flops) }));
    rows.sort(
      (a, b) =>
        b.saving.time_share - a.saving.time_share ||
        Number((a.flops ?? 0n) - (b.flops ?? 0n)) ||
        b.saving.nodes - a.saving.nodes,
    );
    const changes = rows.map(({ saving, flops }) =>
      row(label(saving), [flops, lost(saving.bytes_moved), BigInt(-saving.nodes)], changeCell),
    );
    fill(body, total("Before", report.before), ...changes, total("After", report.after));
  });
  return h("div", "card", h("table", "account ledger", head("", "FLOPs", "Bytes moved", "Nodes"), body));
}

/** The nodes of each operator before and after, the largest change first. */
export function operatorTable({ before, after }: Report): Child {
  if (!before.by_operator || !after.by_operator) return null;
  const [was, is] = [new Map(Object.entries(before.by_operator)), new Map(Object.entries(after.by_operator))];
  const counts = [...new Set([...was.keys(), ...is.keys()])]
    .filter((name) => name !== "Constant")
    .map((name) => ({ name, from: BigInt(was.get(name) ?? 0), to: BigInt(is.get(name) ?? 0) }));
  counts.sort((a, b) => Number(magnitude(b.to - b.from) - magnitude(a.to - a.from)) || Number(b.to - a.to));
  const rows = counts.map(({ name, from, to }) =>
    h("tr", {}, h("th", { scope: "row" }, h("code", {}, name)), totalCell(from), totalCell(to), changeCell(to - from)),
  );
  const body = h("tbody", {}, ...rows.slice(0, operatorsInView));
  const more = h("button", "quiet", `All ${exact(rows.length)} operators`);
  more.addEventListener("click", () => {
    body.append(...rows.slice(operatorsInView));
    more.remove();
  });
  return h(
    "div",
    "card",
    h("table", "account", head("", "Before", "After", "Change"), body),
    rows.length > operatorsInView && more,
  );
}
