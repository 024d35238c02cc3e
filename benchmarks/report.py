"""Size and speed of the report, in headless Chromium.

Every node has a slider. The crosses are learnt from simulated data; in the other networks every
trait descends from the first, so that each slider moves them all. A step is from one stop of the
slider to the next frame on the screen.
"""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import SEED, show
from playwright.sync_api import Browser, sync_playwright

import traitnet as tn
from traitnet.network.checks import checked
from traitnet.network.nodes import GaussianNode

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
        nodes.append(GaussianNode(f"Gene{i}", (), parents, np.zeros(1), slopes, np.ones(1)))
    return checked(nodes)


def cross(traits: int, bootstrap: int = 0) -> tn.Network:
    return tn.learn(tn.simulate("cross", traits=traits, seed=SEED)[0], bootstrap=bootstrap)


NETWORKS = {
    "Connected": lambda: connected(20),
    "Connected, large": lambda: connected(1000),
    "Cross of 30 traits, 500 resamples": lambda: cross(30, 500),
    "Cross of 300 traits": lambda: cross(300),
    "Cross of 991 traits": lambda: cross(991),
}


def measure(browser: Browser, network: tn.Network, file: Path) -> tuple[float, ...]:
    start = time.process_time()
    tn.report(network, file, threads=1)
    writing = time.process_time() - start
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    start = time.perf_counter()
    page.goto(file.as_uri())
    page.wait_for_selector("main[aria-busy=false]")
    opening = time.perf_counter() - start
    step = np.median(page.evaluate(STEPS))
    stops = int(page.get_attribute("#slider", "max")) + 1
    page.close()
    return len(network.nodes), file.stat().st_size / 1e6, stops, writing, opening, step


def main() -> None:
    if not shutil.which("chromium"):
        return
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        file = Path(folder, "report.html")
        rows = ((name, *measure(browser, make(), file)) for name, make in NETWORKS.items())
        columns = ["Network", "Nodes", "MB", "Stops", "Writing, s", "Opening, s", "Slider step, ms"]
        show("Report", columns, rows)
        browser.close()
