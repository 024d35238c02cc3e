"""Size and speed of the report, in headless Chromium.

    python benchmarks/report.py [MODEL]...

Without a model it takes simulated networks of 20 and 1,000 traits. Every trait of these descends
from the first, so that each slider moves the whole network. A step is from one stop of the slider
to the next frame on the screen.
"""

import logging
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, sync_playwright

import traitnet as tn
from traitnet.network.checks import checked
from traitnet.network.nodes import ContinuousNode

STEPS = """async () => {
  const slider = document.getElementById("slider"), times = [];
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  for (let step = 0; step < 40; step++) {
    const start = performance.now();
    slider.value = step % (Number(slider.max) + 1);
    slider.dispatchEvent(new Event("input"));
    await frame();
    times.push(performance.now() - start);
  }
  return times;
}"""


def connected(size: int) -> tn.Network:
    random, nodes = np.random.default_rng(0), []
    for i in range(size):
        parents = tuple(f"Gene{p}" for p in random.choice(i, min(i, 2), replace=False))
        slopes = random.uniform(-0.8, 0.8, (1, len(parents)))
        nodes.append(ContinuousNode(f"Gene{i}", (), parents, np.zeros(1), slopes, np.ones(1)))
    return checked(nodes)


def measure(browser: Browser, network: tn.Network, file: Path) -> None:
    start = time.process_time()
    tn.report(network, file)
    writing = time.process_time() - start
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    start = time.perf_counter()
    page.goto(file.as_uri())
    page.wait_for_selector("main[aria-busy=false]")
    opening = time.perf_counter() - start
    print(f"{network}\n  {file.stat().st_size / 1e6:.2f} MB, written in {writing:.1f} CPU s")
    print(f"  opens in {opening:.2f} s; median step {np.median(page.evaluate(STEPS)):.0f} ms")
    if page.is_visible("#views"):
        page.check("[value=whole]")
        print(f"  median step with the whole network {np.median(page.evaluate(STEPS)):.0f} ms")
    page.close()


def main() -> None:
    logging.getLogger("traitnet").setLevel(logging.ERROR)
    networks = [tn.load(path) for path in sys.argv[1:]] or [connected(20), connected(1000)]
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for network in networks:
            measure(browser, network, Path(folder) / "report.html")
        browser.close()


if __name__ == "__main__":
    main()
