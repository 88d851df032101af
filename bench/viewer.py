"""Times the opening of the rule explorer in headless Chromium. Arguments name other counts of rules than 5,000."""

import json
import shutil
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from bench import ROOT, TOOL
from bench.measure import print_table, run

HEAD = ("Rules", "`view`, s", "Page, KiB", "First screen, ms", "All ten rules, ms", "Search, ms", "Next page, ms")
RUNS = 5
# Each returns the milliseconds until the frame after its action is drawn.
PAINTED = "await new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
OPENING = f"""async () => {{
    do {PAINTED}; while (document.querySelector("[aria-busy=true]"));
    {PAINTED};
    return [performance.getEntriesByName("first-contentful-paint")[0].startTime, performance.now()];
}}"""
SEARCH = f"""async () => {{
    const start = performance.now(), field = document.querySelector("[type=search]");
    field.value = "matmul";
    field.dispatchEvent(new Event("input"));
    {PAINTED};
    return performance.now() - start;
}}"""
NEXT_PAGE = f"""async () => {{
    const start = performance.now();
    document.querySelector("[title='Next page']").click();
    {PAINTED};
    return performance.now() - start;
}}"""


def rule_set(count: int) -> str:
    """The synthesized rules, repeated under new names."""
    document = json.loads((ROOT / "rules" / "synthesized.json").read_text())
    rules = document["rules"]
    document["rules"] = [rules[i % len(rules)] | {"name": f"rule-{i}"} for i in range(count)]
    return json.dumps(document)


def visit(browser: Browser, path: Path) -> list[float]:
    """In a new context, so that nothing is cached."""
    with browser.new_context() as context:
        page = context.new_page()
        # A new window keeps Chromium busy with its own pages for a while.
        page.wait_for_timeout(3000)
        page.goto(path.as_uri())
        times = [*page.evaluate(OPENING), page.evaluate(SEARCH), page.evaluate(NEXT_PAGE)]
        if not page.locator("article .box").count():
            raise RuntimeError("the page drew no rule")
        return times


def measure(browser: Browser, count: int) -> Sequence[object]:
    with tempfile.TemporaryDirectory() as folder:
        rules, page = Path(folder, "rules.json"), Path(folder, "rules.html")
        rules.write_text(rule_set(count))
        writing = run([TOOL, "view", rules, "-o", page])
        visits = [visit(browser, page) for _ in range(RUNS)]
        medians = (f"{statistics.median(times):.0f}" for times in zip(*visits, strict=True))
        return (f"{count:,}", f"{writing.seconds:.2f}", f"{page.stat().st_size / 1024:,.0f}", *medians)


def main(arguments: Sequence[str]) -> None:
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        sys.exit("this benchmark needs chromium on the PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        print_table(HEAD, (measure(browser, int(count)) for count in arguments or ("5000",)))
