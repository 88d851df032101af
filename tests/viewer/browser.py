"""Drives pages from their files in the headless browser that TAUTOMER_BROWSER names.

A script error, a dialog or a request fails the test.
"""

import os
import shutil
import sys

from tool import HAS_VIEWER, ToolTest

try:
    from playwright.sync_api import expect, sync_playwright
except ImportError:
    sys.exit(77)

IS_FIREFOX = os.environ.get("TAUTOMER_BROWSER") == "firefox"
PROGRAMS = ("firefox-esr", "firefox") if IS_FIREFOX else ("chromium", "chromium-browser")
PROGRAM = next(filter(None, map(shutil.which, PROGRAMS)), None)
if not PROGRAM or not HAS_VIEWER:
    sys.exit(77)

expect.set_options(timeout=30_000)


class PageTest(ToolTest):
    @classmethod
    def setUpClass(cls):
        playwright = cls.enterClassContext(sync_playwright())
        if IS_FIREFOX:
            # The system's own Firefox, through WebDriver BiDi. Playwright 1.66 needs commands that ESR lacks.
            settings = {"dom.events.testing.asyncClipboard": True}
            browser = playwright.firefox.launch(
                channel="moz-firefox", executable_path=PROGRAM, firefox_user_prefs=settings
            )
            options = {}
        else:
            browser = playwright.chromium.launch(executable_path=PROGRAM)
            options = {"permissions": ["clipboard-read", "clipboard-write"]}
        cls.page = cls.enterClassContext(browser).new_context(**options).new_page()
        cls.faults, cls.requests = [], []
        cls.page.on("pageerror", lambda error: cls.faults.append(str(error)))
        # Chromium reports here what the content policy blocks.
        cls.page.on("console", lambda message: message.type == "error" and cls.faults.append(message.text))
        cls.page.on("dialog", lambda dialog: (cls.faults.append(dialog.message), dialog.dismiss()))
        cls.page.on("request", lambda request: cls.requests.append(request.url))

    def setUp(self):
        super().setUp()
        self.faults.clear()
        self.requests.clear()
        self.opened = set()
        self.page.set_viewport_size({"width": 1280, "height": 900})

    def tearDown(self):
        self.assertEqual(self.faults, [])
        # Firefox reports no request for a file.
        self.assertEqual({url.split("#")[0] for url in self.requests}, set() if IS_FIREFOX else self.opened)

    def open(self, path, fragment=""):
        self.opened.add(path.as_uri())
        self.page.goto(path.as_uri() + fragment)

    def open_in_sandbox(self, path):
        """As a notebook shows it."""
        source = path.read_text(encoding="utf-8").replace("&", "&amp;").replace('"', "&quot;")
        frame = f'<iframe sandbox="allow-scripts" width="1200" height="850" srcdoc="{source}"></iframe>'
        self.open(self.write("notebook.html", f'<!doctype html><meta charset="utf-8">{frame}'))
        return self.page.frame_locator("iframe")

    def button(self, name):
        return self.page.get_by_role("button", name=name).first

    def assert_fits_a_phone(self):
        self.page.set_viewport_size({"width": 360, "height": 700})
        self.assertLessEqual(self.page.evaluate("document.documentElement.scrollWidth"), 360)
