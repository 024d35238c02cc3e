"""A report open in a headless browser: `Reader` in Chromium, and `Tab` there or in Firefox."""

import base64
import gzip
import json
import re
import shutil
from contextlib import contextmanager

import pandas as pd
import pytest

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
SETTLED = "main[aria-busy=false]:not([hidden])"


def content_of(file):
    text = file.read_text(encoding="utf-8")
    return json.loads(re.search('id="content">(.*?)</script>', text)[1])


def unpacked(text):
    return json.loads(gzip.decompress(base64.b64decode(text)))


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
        if request.url.partition("#")[0] not in self.opened and not request.url.startswith("data:"):
            self.problems.append(request.url)

    def open(self, file):
        self.opened.add(file.as_uri())
        self.page.goto(file.as_uri())
        return self.settled()

    def settled(self):
        self.page.wait_for_selector(SETTLED)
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


class ChromiumTab(Reader):
    """The few things that `Tab` needs of a browser."""

    def __init__(self, context):
        super().__init__(context)
        page = self.page
        self.back, self.reload, self.close = page.go_back, page.reload, page.close
        self.evaluate, self.click_at, self.press = (
            page.evaluate,
            page.mouse.click,
            page.keyboard.press,
        )

    def goto(self, address):
        self.opened.add(address.partition("#")[0])
        self.page.goto(address)

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})


class Tab:
    """A reader's actions, the same in either browser. Each returns once the page has settled."""

    def __init__(self, browser):
        self.browser = browser

    def open(self, address):
        self.browser.goto(address)
        self.settle()

    def settle(self):
        self.browser.evaluate(
            f"""new Promise((done) => {{
              const look = () => document.querySelector("{SETTLED}") ? done() : setTimeout(look, 5);
              requestAnimationFrame(() => setTimeout(look));
            }})"""
        )

    def each(self, selector, expression):
        """The expression's value for each element, which it calls `e`."""
        elements = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.browser.evaluate(f"{elements}.map((e) => {expression})")

    def text(self, selector):
        return " ".join(" ".join(self.each(selector, "e.innerText")).split())

    def rows(self, table):
        cells = self.each(f"{table} tbody tr", "[...e.cells].map((cell) => cell.innerText)")
        return [[" ".join(cell.split()) for cell in row] for row in cells]

    def boxes(self, selector):
        return self.each(selector, "e.getBoundingClientRect().toJSON()")

    def nodes(self):
        """The lines of text in each node of the picture, by its name."""
        lines = "[...e.querySelectorAll('text')].map((line) => line.textContent)"
        return dict(self.each(".node", f"[e.getAttribute('aria-label'), {lines}]"))

    def click(self, selector, text=""):
        """With the pointer, on the first that holds this text."""
        found = f"""(() => {{
          const all = [...document.querySelectorAll({json.dumps(selector)})];
          const e = all.find((e) => e.textContent.includes({json.dumps(text)}));
          e.scrollIntoView({{ block: "center" }});
          return (e.getClientRects()[0]).toJSON();
        }})()"""
        box = self.browser.evaluate(found)
        self.browser.click_at(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        self.settle()

    def press(self, *keys):
        for key in keys:
            self.browser.press(key)
        self.settle()

    def find(self, name, box="#search"):
        self.click(box)
        self.press(*name, "Enter")

    def set(self, selector, value):
        events = "['input', 'change'].forEach((type) => e.dispatchEvent(new Event(type)))"
        self.each(selector, f"(e.value = {json.dumps(value)}, {events})")
        self.settle()

    def saved(self, label):
        """The text of the file that a button saves."""
        self.browser.evaluate("void (URL.createObjectURL = (blob) => (window.saved = blob, '#'))")
        self.browser.evaluate("void (HTMLAnchorElement.prototype.click = () => {})")
        self.click("#saving button", label)
        return self.browser.evaluate("window.saved.text()")

    @property
    def address(self):
        return self.browser.evaluate("location.href")
