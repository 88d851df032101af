"""The rule explorer, in a browser."""

import json
import re
import unittest

from browser import PageTest, expect
from tool import HOSTILE, ROOT, quoted

ASSOC = {
    "name": "assoc",
    "shapes": "a=[*B,m,k] b=[k,n] c=[n,p]",
    "lhs": "matmul(matmul(a, b), c)",
    "rhs": "matmul(a, matmul(b, c))",
    "proof": "all-sizes",
}
COMMUTE = {"name": "commute", "shapes": "a=[m] b=[m]", "lhs": "add(a, b)", "rhs": "add(b, a)", "proof": "tested"}
SHARED = {
    "name": "shared",
    "shapes": "a=[m,n]",
    "lhs": "add(sum(a, axis=0), sum(a, axis=0))",
    "rhs": "mul(sum(a, axis=0), 2)",
    "when": "1 < n",
    "proof": "bounded",
}
FILLERS = [{"name": f"neg-{i:02}", "shapes": "a=[m]", "lhs": "neg(neg(a))", "rhs": "a"} for i in range(22)]
RULES = [SHARED, COMMUTE, *FILLERS, ASSOC]
NAMES = [rule["name"] for rule in RULES]


def rule_set(rules, version=1):
    return json.dumps({"format": "tautomer-rules", "version": version, "rules": rules})


class Explorer(PageTest):
    def page_of(self, rules):
        self.call("view", self.write("set.json", rule_set(rules)), "-o", "rules.html")
        return self.folder / "rules.html"

    def show(self, rules=RULES, fragment=""):
        self.open(self.page_of(rules), fragment)

    def expect_rules(self, names):
        expect(self.page.locator("article h2")).to_have_text(names)

    def pick(self, name, text):
        self.page.locator("input[type=file]").set_input_files(self.write(name, text))

    def copied(self, label):
        self.button(label).click()
        expect(self.page.locator(".toast")).to_contain_text(label.split()[-1])
        return self.page.evaluate("navigator.clipboard.readText()")

    def test_a_rule_shows_graphs_shapes_and_costs(self):
        self.show([SHARED, ASSOC])
        shared, assoc = self.page.locator("article").all()
        left = shared.get_by_role("img").first
        expect(left.locator("text")).to_have_text(["add", "[n]", "sum", "axis=0", "[n]", "a", "[m, n]"])
        expect(left.locator(".wire")).to_have_count(3)
        for text in ("1 < n", "Proved at some sizes", "Both ways"):
            expect(shared).to_contain_text(text)
        expect(assoc.locator(".operation .type")).to_have_text(["[*B, m, p]", "[*B, m, n]", "[*B, m, p]", "[k, p]"])
        expect(assoc.locator(".cost code")).to_have_text(["2*B*m*n*(k + p)", "2*k*p*(B*m + n)"])
        self.assert_fits_a_phone()

    def test_search_filters_and_sorting(self):
        self.show()
        search = self.page.get_by_role("searchbox")
        for text, names in [
            ("ADD", ["shared", "commute"]),
            ("add(b, a)", ["commute"]),
            ("neg 21", ["neg-21"]),
            ("?", []),
        ]:
            search.fill(text)
            self.expect_rules(names)
        self.button("Clear").click()
        for switch, names in [
            ("Conditional", ["assoc"]),
            ("Both ways", ["shared", "commute", "assoc"]),
            ("add 2", ["shared", "commute"]),
            ("Tested only 1", ["commute"]),
        ]:
            self.button(switch).click()
            self.expect_rules(names)
        self.page.reload()
        self.expect_rules(["commute"])
        self.button("Clear").click()
        for order, first in [("Name", "assoc"), ("Largest saving", "neg-00"), ("Fewest operators", "commute")]:
            self.page.get_by_label("Sort").select_option(label=order)
            expect(self.page.locator("article h2").first).to_have_text(first)

    def test_paging(self):
        self.show()
        self.expect_rules(NAMES[:10])
        self.button("Next page").click()
        self.expect_rules(NAMES[10:20])
        self.page.get_by_label("Rules on a page").select_option("5")
        self.expect_rules(NAMES[10:15])
        self.page.get_by_label("Page", exact=True).first.press_sequentially("99")
        self.page.keyboard.press("Enter")
        self.expect_rules(NAMES[20:])
        expect(self.button("Next page")).to_be_disabled()

    def test_links_and_copies(self):
        self.show(fragment="#q=assoc")
        self.assertEqual(
            json.loads(text := self.copied("Copy as JSON"))["rules"][0]["cheaper_when"], "k*p*(B*m + n) < B*m*n*(k + p)"
        )
        self.assertIn("1 proved for all sizes", self.call("rules", "check", self.write("copy.json", text)))
        self.assertIn("assoc", self.call("rules", "list", self.write("copy.tr", self.copied("Copy as text"))))
        link = self.copied("Copy a link")
        self.page.goto("about:blank")
        self.page.goto(link)
        self.expect_rules(NAMES[20:])
        expect(self.page.get_by_role("article", name="assoc")).to_be_focused()
        expect(self.page.get_by_role("article", name="assoc")).to_be_in_viewport()
        self.page.goto(link + "-gone")
        expect(self.page.get_by_role("alert")).to_contain_text("No rule here is named 'assoc-gone'")

    def test_the_calculator_is_exact(self):
        self.show([ASSOC])
        result = self.page.locator("output")
        huge = 10**18 + 1
        for sizes, verdict in [
            ((1, 2, 50, 3, 70), "first"),
            ((huge, 7, 3, huge, 2), "second"),
            ((1, 4, 4, 4, 4), "tie"),
        ]:
            for name, size in zip("Bmknp", sizes, strict=True):
                self.page.get_by_label(name, exact=True).fill(str(size))
            b, m, k, n, p = sizes
            expect(result).to_contain_text(verdict)
            expect(result.locator(".figure")).to_have_text(
                [f"{2 * b * m * n * (k + p):,}", f"{2 * k * p * (b * m + n):,}"]
            )
        self.page.get_by_label("k", exact=True).fill("0")
        expect(result).to_have_text("k must be a whole number from 1 up.")

    def test_expressions_mean_what_they_do_in_python(self):
        texts = ["(3 - m)//2 + (3 - m) % 7", "-m**2 + 2**3**2 - 1 - 1", "min(m, 3)*max(m, 20)//7*2", "m//(m - 8)"]
        stated = {"direction": "conditional", "cheaper_when": "m >= 2 and m != 8", "rhs_flops": 1}
        self.show([ASSOC])
        self.pick("e.json", rule_set([COMMUTE | stated | {"name": text, "lhs_flops": text} for text in texts]))
        self.expect_rules(texts)
        *results, undefined = self.page.locator("output").all()
        for text, result in zip(texts, results, strict=False):
            expect(result.locator(".figure").first).to_have_text(f"{eval(text, {'m': 8}):,}")
        expect(undefined).to_have_text("The second side is not cheaper.")

    def test_other_files_by_picker_and_drop(self):
        self.show([ASSOC])
        with self.page.expect_file_chooser() as chooser:
            self.button("Open rules").click()
        chooser.value.set_files(ROOT / "rules/synthesized.json")
        count = len(json.loads((ROOT / "rules/synthesized.json").read_text())["rules"])
        expect(self.page.locator(".found")).to_have_text(f"{count:,} rules")
        text = 'shapes a=[m] b=[n] # two\n"x#y": neg(neg(a))\n  <=> a when m > 1\nown: abs(v) => v for v=[k]\n'
        self.page.evaluate(
            """text => {
                const dataTransfer = new DataTransfer();
                dataTransfer.items.add(new File([text], "dropped.tr"));
                document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
            }""",
            text,
        )
        self.expect_rules(["x#y", "own"])
        expect(self.page.locator(".premises code")).to_have_text(["a [m]", "m > 1", "v [k]"])

    def test_a_bad_file_gets_a_message_and_changes_nothing(self):
        self.show([ASSOC])
        for name, text, message in [
            ("a.json", "{oops", "not valid JSON"),
            ("b.json", "null", "not a rule set"),
            ("c.json", rule_set([], version=3), "version 3 of the rule format is newer"),
            ("d.json", rule_set([COMMUTE | {"lhs": "add(a, b"}]), "rule 'commute': lhs: column 9: expected ',' or ')'"),
            ("e.json", rule_set([COMMUTE | {"when": "alert(1)"}]), "rule 'commute': when: column 1"),
            ("f.json", rule_set([COMMUTE, COMMUTE]), "two rules are named 'commute'"),
            ("h.onnx", "\x08\x00", "not a text file"),
        ]:
            self.pick(name, text)
            expect(self.page.get_by_role("alert")).to_contain_text(f"{name}: {message}")
        self.expect_rules(["assoc"])

    def test_a_mistyped_file_gets_the_place_that_the_command_gives(self):
        self.show([ASSOC])
        for index, (rule, cause) in enumerate(
            [
                ("r: neg(z) => a", "unknown name 'z'"),
                ("r: nge(a) => a", "unknown operator 'nge'"),
                ("r: add(a) => a", "add takes 2 operands, not 1"),
                ("r: sum(a, axes=0) => a", "no attribute 'axes'"),
                ("r: concat(a, a) => a", "needs the attribute 'axis'"),
                ("r: neg(neg(a) => a", "expected ',' or ')'"),
                ("r: neg(neg(a))\n  => a + a", "found '+'"),
                ("r: neg(neg(a)) -> a", "no '=>'"),
                ("r: neg(neg(v)) => v # why\n  for v=[m n]", "found 'n'"),
                ("r: neg(neg(a)) => a wehn m > 1", "found 'wehn'"),
                ("r: neg(neg(a)) => a when k > 1", "no shape has a size 'k'"),
                ("r neg(a) => a", "expected 'NAME: LHS => RHS'"),
            ]
        ):
            name = f"typo{index}.tr"
            self.pick(name, f"shapes a=[m]\n\n{rule}\n")
            place = re.search(rf"{name}:\d+:(\d+: )?", self.call("rules", "list", name, status=2))[0]
            expect(self.page.get_by_role("alert")).to_contain_text(place)
            expect(self.page.get_by_role("alert")).to_contain_text(cause)

    def test_back_undoes_a_page_and_then_the_search(self):
        self.show()
        self.page.get_by_label("Rules on a page").select_option("5")
        self.page.get_by_role("searchbox").press_sequentially("neg")
        for _ in range(2):
            self.button("Next page").click()
        self.expect_rules(NAMES[12:17])
        for names in (NAMES[7:12], NAMES[2:7], NAMES[:5]):
            self.page.evaluate("history.back()")
            self.expect_rules(names)

    def test_a_link_to_a_rule_of_an_opened_file_carries_that_rule(self):
        self.show([ASSOC])
        self.pick("mine.tr", "assoc: add(add(a, b), c) => add(a, add(b, c)) for a=[m] b=[m] c=[m]")
        expect(self.page.locator("h1")).to_have_text("mine.tr")
        self.assertNotIn("proof", self.copied("Copy as text"))
        link = self.copied("Copy a link")
        self.page.reload()
        expect(self.page.get_by_role("alert")).to_contain_text("This address is for the file 'mine.tr'")
        self.page.goto("about:blank")
        self.page.goto(link)
        expect(self.page.locator(".linked .term").first).to_have_text("add(add(a, b), c)")

    def test_a_copy_keeps_starred_axes_of_attributes_and_the_level_of_proof(self):
        self.show([ASSOC])
        rule = "neg(broadcast_to(a, shape=[*C,m])) => broadcast_to(neg(a), shape=[*C,m]) proof all-sizes"
        self.pick("mine.tr", f"shapes a=[m] *C\nr: {rule}")
        expect(self.page.locator("h1")).to_have_text("mine.tr")
        self.assertIn("proof all-sizes", text := self.copied("Copy as text"))
        self.assertIn("1 proved for all sizes", self.call("rules", "check", self.write("copy.tr", text)))

    def test_a_typed_size_is_seen_whole_and_outlasts_paging(self):
        self.show([ASSOC, *FILLERS])
        field = self.page.get_by_label("k", exact=True)
        field.fill("128256")
        self.assertTrue(field.evaluate("field => field.scrollWidth <= field.clientWidth"))
        self.button("Next page").click()
        expect(field).to_have_count(0)
        self.button("Previous page").click()
        expect(field).to_have_value("128256")

    def test_core_lists_its_computed_rules(self):
        self.call("view", "core", "-o", "core.html")
        self.open(self.folder / "core.html", "#q=contraction")
        expect(self.page.locator(".title")).to_contain_text("computed")
        expect(self.page.locator(".computed dt").first).to_have_text("contraction-order")

    def test_general_rules_are_drawn_whole_and_explained(self):
        text = """version 2
            shapes a=[*A,m,*B] x=[*B,k] u=[k,m] c=[*B,k] w=[m+p+n] q=perm(B) p>=0 t=[*B]
            part: neg(slice(w, axis=0, start=m + p, stop=m+n+p)) => slice(neg(w), axis=0, start=m + p, stop=m+n+p)
            axis: relu(max(a, axis=len(A))) => max(relu(a), axis=len(A))
            order: neg(transpose(t, perm=q)) => transpose(neg(t), perm=q)
            cancel: div(mul(x, c), c) => x when c != 0
            both: neg(neg(x)), matmul(x, u) => x, matmul(x, u)"""
        path = self.write("general.tr", re.sub(r"\n +", "\n", text))
        self.call("view", path, "-o", "rules.html")
        self.open(self.folder / "rules.html")
        for _ in ("from the command", "opened in the page"):
            part, axis, order, cancel, both = (self.page.locator("article").nth(at) for at in range(5))
            expect(part.get_by_role("img").first).to_contain_text("start=m + p,")
            expect(axis.locator(".glossary")).to_contain_text("*A, *B any number of axes")
            expect(order.locator(".premises")).to_contain_text("q=perm(B)")
            expect(cancel.locator(".condition")).to_have_text("c != 0")
            expect(both.locator(".result")).to_have_count(4)
            expect(both.locator("figcaption > .eyebrow")).to_have_text(["First side", "Second side"])
            self.button("Several outputs").click()
            self.expect_rules(["both"])
            self.page.locator("input[type=file]").set_input_files(path)
            expect(self.page.locator(".title")).to_contain_text("The page has checked")

    def test_a_term_nested_10000_deep_is_drawn_in_part(self):
        self.show([ASSOC])
        self.pick("deep.tr", f"deep: {'neg(' * 10_000}a{')' * 10_000} => a for a=[m]")
        expect(self.page.locator(".excerpt-note")).to_contain_text("24 of 10,001 values")
        self.button("Draw more").click()
        expect(self.page.get_by_role("img").first.locator(".box")).to_have_count(48)

    def test_keyboard_and_mouse(self):
        self.show()
        keys = self.page.keyboard
        keys.press("]")
        self.expect_rules(NAMES[10:20])
        keys.press("/")
        keys.type("assoc [")
        self.expect_rules(["assoc"])
        self.button("Copy as JSON").focus()
        keys.press("Tab")
        graph = self.page.get_by_role("img").first
        expect(graph).to_be_focused()
        box = graph.locator(".result")
        start = box.bounding_box()
        keys.press("+")
        self.assertGreater(box.bounding_box()["width"], 1.2 * start["width"])
        keys.press("0")
        keys.press("ArrowLeft")
        self.assertGreater(box.bounding_box()["x"], start["x"] + 20)
        keys.press("0")
        self.page.mouse.move(start["x"] - 120, start["y"])
        self.page.mouse.down()
        self.page.mouse.move(start["x"] - 120, start["y"] - 30)
        self.page.mouse.up()
        self.assertAlmostEqual(box.bounding_box()["y"], start["y"] - 30, delta=1)
        self.button("Conditional").press("Space")
        expect(self.page.get_by_role("button", name="Conditional", pressed=True)).to_be_focused()

    def test_hostile_names_stay_text(self):
        variable = quoted('<b>"x"</b>')
        rule = {"name": HOSTILE, "shapes": f'{variable}=["</script>"]', "lhs": f"neg(neg({variable}))", "rhs": variable}
        self.call("view", self.write("<i>'.json", rule_set([*FILLERS, rule])), "-o", "rules.html")
        self.open(self.folder / "rules.html", "#q=script")
        self.page.goto(self.copied("Copy a link"))
        expect(self.page.locator(".linked h2")).to_have_text(HOSTILE)
        expect(self.page.locator(".linked .input text")).to_have_text(['<b>"x"</b>', '["</script>"]'] * 2)
        expect(self.page.locator("h1")).to_have_text("<i>'.json")
        expect(self.page.locator("img, b, i")).to_have_count(0)
        self.assert_fits_a_phone()

    def test_in_a_sandboxed_frame(self):
        frame = self.open_in_sandbox(self.page_of(RULES))
        light = frame.locator("body").evaluate("body => getComputedStyle(body).backgroundColor")
        frame.get_by_role("button", name="light and dark").click()
        expect(frame.locator("body")).not_to_have_css("background-color", light)
        frame.get_by_role("searchbox").fill("assoc")
        expect(frame.locator("article h2")).to_have_text(["assoc"])
        frame.get_by_role("button", name="Copy as text").click()
        expect(frame.locator(".toast")).to_have_text("Copied the rule as text")
        # Chromium logs the clipboard API's refusal, after which the page copies by selecting.
        self.faults[:] = [fault for fault in self.faults if "Clipboard API" not in fault]


if __name__ == "__main__":
    unittest.main()
