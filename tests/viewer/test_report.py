"""The report's page, in a browser."""

import json
import re
import unittest

from browser import PageTest, expect
from tool import HOSTILE, ROOT, quoted

ADAPTER = ROOT / "examples/adapter.tg"
TWO_SAVINGS = """
input x: f32[n, 64]
input u: f32[512, 64]
param A: f32[64, 64]
param B: f32[64, 64]
output varying = matmul(matmul(x, A), B)
output fixed = matmul(matmul(tanh(u), B), A)
"""
UNDECIDED = """
input a: f32[m, 32]
input b: f32[32, 8]
input c: f32[8, p]
output y = matmul(a, matmul(b, c))
"""


def value(op, *operands):
    kind = "operation" if op else "input"
    return {"name": None, "type": "f32[4]", "kind": kind, "op": op, "attributes": "", "operands": list(operands)}


def rewrite(name, saved, values, before, after):
    def work(flops):
        return {"flops": str(flops), "flops_assumed": flops, "operators": 1, "bytes_moved": "16"}

    graph = {"values": values, "before": before, "after": after}
    return {"nodes": [name], "before": work(saved), "after": work(0), "rules": ["r"], "graph": graph, "steps": None}


class Report(PageTest):
    def optimize(self, graph, *flags):
        path = self.write("model.tg", graph)
        self.call("optimize", path, "--dry-run", "--report", "report.json", "--html", "report.html", *flags)
        return json.loads((self.folder / "report.json").read_text(encoding="utf-8"))

    def show(self, graph, *flags):
        report = self.optimize(graph, *flags)
        self.open(self.folder / "report.html")
        return report

    def show_edited(self, **members):
        report = self.optimize(ADAPTER.read_text()) | {"savings": []} | members
        self.call("view", self.write("report.json", json.dumps(report)), "-o", "report.html")
        self.open(self.folder / "report.html")

    def size(self, name):
        return self.page.get_by_label(name, exact=True)

    def test_totals_follow_the_sizes_and_say_where_those_are_from(self):
        report = self.show(ADAPTER.read_text(), "--assume", "r=8", "--dim", "batch=2..4")
        expect(self.page.locator("h1")).to_have_text("model.tg")
        expect(self.size("r")).to_have_value("8")
        expect(self.size("batch")).to_have_value("2")
        expect(self.page.locator(".size")).to_contain_text(["example (2 to 4)", "assumed"])
        self.size("batch").fill("100")
        for figure, key in zip(
            self.page.get_by_label("FLOPs").locator(".figure").all(), ("before", "after"), strict=True
        ):
            expect(figure).to_have_attribute("title", f"{eval(report[key]['flops'], {'batch': 100, 'r': 8}):,}")
        expect(self.page.locator(".complaint")).to_have_text("batch was promised to be 2 to 4.")
        expect(self.page.get_by_label("Assumptions")).to_contain_text("r = 8")
        self.assert_fits_a_phone()

    def test_the_chart_puts_the_largest_saving_first(self):
        self.show(TWO_SAVINGS)
        rows = self.page.locator(".chart .row-label code")
        expect(rows).to_have_text(["fixed", "varying"])
        self.size("n").fill("4096")
        expect(rows).to_have_text(["varying", "fixed"])
        expect(self.page.locator(".chart .figure").first).to_have_attribute("title", f"{2 * 4096 * 64 * 64:,}")
        rows.first.click()
        expect(self.page.locator("h3")).to_have_text("varying")
        self.page.keyboard.press("ArrowDown")
        expect(self.page.locator("h3")).to_have_text("fixed")

    def test_steps_come_one_at_a_time(self):
        report = self.show(ADAPTER.read_text())
        steps = report["rewrites"][0]["steps"]
        self.assertGreater(len(steps), 0)
        listings = self.page.locator(".listing")

        def states():
            for summary in listings.locator("summary").all():
                summary.click()
            expect(listings.locator("pre")).to_have_count(2)
            return listings.locator("pre").all_text_contents()

        state, last = states()
        self.button("Next step").focus()
        for number, step in enumerate(steps, 1):
            self.button("Next step").press("Enter")
            expect(self.page.locator("option:checked")).to_contain_text(
                f"Step {number} of {len(steps)}: {step['rule']}"
            )
            text = report["rule_texts"][step["rule"]]
            expect(self.page.locator(".equation")).to_contain_text(text.get("lhs") or text["summary"])
            earlier, later = states()
            self.assertEqual(earlier, state)
            state = later
        self.assertEqual(state, last)
        expect(self.button("Next step")).to_be_disabled()

    def test_only_the_change_is_highlighted(self):
        pool = [value(None), value(None), value("neg", 0), value("neg", 2), value("add", 3, 1), value("exp", 4)]
        pool += [value("add", 0, 1), value("exp", 6), value("add", 1, 0), value("exp", 8)]
        self.show_edited(rewrites=[rewrite("cancel", 2, pool, [5], [7]), rewrite("commute", 1, pool, [7], [9])])
        removed, added = (self.page.locator(f".box.{tone} .heading") for tone in ("removed", "added"))
        expect(removed).to_have_text(["neg", "neg"])
        expect(added).to_have_count(0)
        self.button("commute").click()
        expect(removed).to_have_text(["add"])
        expect(added).to_have_text(["add"])

    def test_a_declined_form_shows_where_it_pays(self):
        (declined,) = self.show(UNDECIDED)["declined"]
        part = self.page.get_by_role("region", name="Declined")
        expect(part.locator(".condition")).to_have_text(declined["cheaper_when"])
        expect(part.get_by_role("img")).to_have_count(2)
        for m, p, verdict in [(1, 1000, "Pays at these sizes"), (1000, 1, "Does not pay at these sizes")]:
            self.size("m").fill(str(m))
            self.size("p").fill(str(p))
            expect(part).to_contain_text(verdict)
        self.assert_fits_a_phone()

    def test_a_verdict_agrees_with_its_figures(self):
        (declined,) = self.show(UNDECIDED)["declined"]
        for m, p in [(1, 1), (1, 2), (7, 8), (8, 8), (9, 8), (3, 90)]:
            self.size("m").fill(str(m))
            self.size("p").fill(str(p))
            before, after = (eval(declined[form]["flops"], {"m": m, "p": p}) for form in ("before", "after"))
            figures = (
                f"{abs(before - after):,} {'fewer' if after < before else 'more'} FLOPs"
                if before != after
                else "the same"
            )
            verdict = "Pays" if eval(declined["cheaper_when"], {"m": m, "p": p}) else "Does not pay"
            if abs(before - after) < 10_000:
                expect(self.page.locator(".verdict")).to_contain_text(f"{verdict} at these sizes: {figures}")
        expect(self.page.locator(".title")).not_to_contain_text("Nothing to gain")
        expect(self.page.locator(".advice code")).to_contain_text("--assume m=")

    def test_a_declined_form_names_what_is_at_stake(self):
        declined = self.optimize(UNDECIDED)["declined"][0] | {"cheaper_when": None}
        details = {"fusion": "it would keep a run-time from fusing gelu", "numerics": "'d' is small"}
        self.show_edited(declined=[declined | {"cause": cause, "detail": text} for cause, text in details.items()])
        expect(self.page.locator(".row-condition")).to_have_text(list(details.values()))
        expect(self.page.locator(".aside")).to_contain_text("fusing gelu")

    def test_the_account_adds_up_and_leads_to_its_rewrites(self):
        self.show(TWO_SAVINGS + "unused = exp(x)\noutput same = add(exp(u), exp(neg(neg(u))))", "--param", "u")
        self.size("n").fill("77")
        for column in (2, 3, 4):
            cells = self.page.locator(f".ledger tbody td:nth-child({column})")
            before, *changes, after = (int(cell.get_attribute("title").replace(",", "")) for cell in cells.all())
            self.assertEqual(before + sum(changes), after)
        expect(self.page.get_by_role("note")).to_contain_text("--param u")
        expect(self.page.locator(".title")).to_contain_text("Target: portable")
        expect(self.page.get_by_label("Operators").locator("tr", has_text="neg").locator("td").first).to_have_text("2")
        self.page.locator(".ledger button").first.click()
        expect(self.page.locator(".chart")).to_be_in_viewport()
        self.assert_fits_a_phone()

    def test_the_models_own_sizes_come_first_and_survive_a_reload(self):
        sizes = [
            {"name": name, "value": 5, "source": "example", "depends_on_data": name != "r"} for name in ("r", "batch")
        ]
        self.show_edited(sizes=sizes)
        expect(self.page.locator(".size code")).to_have_text(["r", "batch"])
        expect(self.page.locator(".size").last).to_contain_text("depends on data")
        self.size("r").fill("48")
        self.page.reload()
        expect(self.size("r")).to_have_value("48")

    def test_a_large_region_opens_legibly_and_keeps_its_zoom_over_any_step(self):
        pool = [value(None), *(value("exp", i) for i in range(40))]
        steps = [{"rule": "r", "forward": True, "results": [39 - i]} for i in range(20)]
        self.show_edited(rewrites=[rewrite("long", 9, pool, [40], [20]) | {"steps": steps}])
        box = self.page.get_by_role("img").first.locator(".result rect")
        width = "box => box.getBoundingClientRect().width / box.width.baseVal.value"
        self.page.locator(".clipped").first.scroll_into_view_if_needed()
        expect(box).to_be_in_viewport()
        self.assertGreater(box.evaluate(width), 0.8)
        self.page.get_by_role("img").first.press("+")
        zoomed = box.evaluate(width)
        self.page.get_by_label("Step", exact=True).select_option(index=17)
        expect(self.page.locator("figcaption strong")).to_have_text(["After step 16", "After step 17"])
        expect(self.page.locator(".clipped")).to_have_count(2)
        self.assertAlmostEqual(box.evaluate(width), zoomed, delta=0.05)

    def test_on_a_phone_a_tapped_row_scrolls_to_its_card(self):
        self.show_edited(rewrites=[rewrite(f"r{i}", 9 - i, [value(None), value("neg", 0)], [1], [0]) for i in range(8)])
        self.page.set_viewport_size({"width": 360, "height": 500})
        self.page.locator(".chart").evaluate("chart => chart.scrollIntoView()")
        self.button("r1").click()
        expect(self.page.locator("h3")).to_have_text("r1")
        expect(self.page.locator("h3")).to_be_in_viewport()

    def test_a_report_of_the_first_release_opens(self):
        self.call("view", ROOT / "tests/formats/v1/report.json", "-o", "report.html")
        self.open(self.folder / "report.html")
        expect(self.page.locator(".region").first).to_be_visible()

    def test_nothing_to_gain(self):
        self.show("input x: f32[2]\noutput y = tanh(x)")
        expect(self.page.locator(".title")).to_contain_text("Nothing to gain")
        expect(self.page.locator("h2")).to_have_text(["Assumptions"])

    def test_thousands_of_rewrites_and_a_region_of_thousands_of_values(self):
        pool = [value(None), value("neg", 0), *(value("exp", i) for i in range(1, 2000))]
        pool += [value("abs", 0), *(value("exp", i) for i in range(2001, 4000))]
        small = [rewrite(f"small-{i}", i, pool[:2], [1], [0]) for i in range(3000)]
        self.show_edited(rewrites=[*small, rewrite("long", 10**6, pool, [2000], [4000])])
        expect(self.page.locator(".box:is(.removed, .added) .heading")).to_have_text(["neg", "abs"])
        expect(self.page.locator(".excerpt-note")).to_contain_text(["of 2,001 values drawn"] * 2)
        self.button("Next page").click()
        expect(self.page.locator(".chart .row-label code").first).to_have_text("small-2992")

    def test_hostile_names_stay_text_in_a_sandboxed_frame(self):
        graph = TWO_SAVINGS.replace("fixed", quoted(HOSTILE)).replace("[n,", '["<b>n</b>",')
        self.optimize(re.sub(r"\bA\b", '"<i>A</i>"', graph))
        frame = self.open_in_sandbox(self.folder / "report.html")
        expect(frame.locator("h3")).to_have_text(HOSTILE)
        expect(frame.locator(".param .heading").get_by_text("<i>A</i>")).to_have_count(2)
        frame.get_by_label("<b>n</b>", exact=True).fill("4096")
        expect(frame.locator(".chart .row-label code")).to_have_text(["varying", HOSTILE])
        expect(frame.locator("img, b, i")).to_have_count(0)


if __name__ == "__main__":
    unittest.main()
