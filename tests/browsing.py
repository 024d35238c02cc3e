"""A report open in headless Chromium, with no network."""

import shutil
from contextlib import contextmanager

import pandas as pd
import pytest

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("there is no chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=QUIET)
        yield browser.new_context(offline=True, viewport={"width": 1300, "height": 800})
        browser.close()


class Reader:
    """Notes every error on the console, and every request but that for the file itself."""

    def __init__(self, context):
        self.page, self.problems, self.opened = context.new_page(), [], set()
        self.page.on("console", lambda message: self.problems.append(message.text))
        self.page.on("pageerror", lambda error: self.problems.append(error.stack))
        self.page.on("request", self._requested)

    def _requested(self, request):
        if request.url not in self.opened and not request.url.startswith("data:"):
            self.problems.append(request.url)

    def open(self, file):
        self.opened.add(file.as_uri())
        self.page.goto(file.as_uri())
        return self.settled()

    def settled(self):
        self.page.wait_for_selector("main[aria-busy=false]")
        return self.page

    def node(self, name):
        return self.page.locator("#graph").get_by_role("button", name=name, exact=True)

    def fill(self, name):
        return self.node(name).locator("ellipse, rect, path").get_attribute("fill")

    def choose(self, name, mode="given"):
        self.page.check(f"[name=mode][value={mode}]")
        self.page.select_option("#source", label=name)
        self.settled()

    def slide(self, stop):
        """Returns the value, as the page states it."""
        self.page.fill("#slider", str(stop))
        return self.page.get_attribute("#slider", "aria-valuetext")

    def rows(self, table):
        cells = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText))"
        return self.page.locator(f"{table} tbody tr").evaluate_all(cells)

    def download(self, label):
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=label).click()
        return download.value.path()

    def table(self, label="Table (CSV)"):
        text = dict.fromkeys(["node", "state"], str)
        return pd.read_csv(self.download(label), dtype=text, keep_default_na=False, na_values=[""])
