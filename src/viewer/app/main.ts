import "./style/base.css";
import "./style/graph.css";
import "./style/rules.css";
import "./style/report.css";

import type { Signature } from "./notation/operators";
import type { Report } from "./report/format";
import { showReport } from "./report/page";
import { showExplorer } from "./rules/explorer";
import { type ComputedRule, type Known, readRuleSet } from "./rules/rule";
import { h } from "./ui/dom";

/** What page.cpp embeds. */
type Data =
  | { report: Report }
  | { title: string; operators: Record<string, Signature>; computed: ComputedRule[]; known: Known[]; set: unknown };

function show(data: Data): void {
  if ("report" in data) {
    showReport(data.report);
    return;
  }
  const operators = new Map(Object.entries(data.operators));
  showExplorer(
    { title: data.title, rules: readRuleSet(data.set, operators, data.known), computed: data.computed },
    operators,
  );
}

try {
  show(JSON.parse(document.getElementById("data")?.textContent ?? "") as Data);
} catch (error) {
  document.body.append(h("p", { class: "notice bad", role: "alert" }, `This page cannot be shown. ${String(error)}`));
  throw error;
}
