import "./style/base.css";
import "./style/graph.css";
import "./style/rules.css";
import "./style/report.css";

import type { Report } from "./report/format";
import { showReport } from "./report/page";
import { showExplorer } from "./rules/explorer";
import { type CallShapes, readRuleSet } from "./rules/rule";

/** What page.cpp embeds. */
type Data = { report: Report } | { title: string; shapes: CallShapes[]; set: unknown };

const data = JSON.parse(document.getElementById("data")?.textContent ?? "") as Data;
if ("report" in data) {
  showReport(data.report);
} else {
  showExplorer(data.title, readRuleSet(data.set, data.shapes));
}
