"""What the benchmarks share: timers, the reference folder, the peers and the tables."""

import importlib
import json
import os
import subprocess
import sys
import time
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

REFERENCE = Path(os.environ.get("TRAITNET_REFERENCE", "../shared")).resolve()
RSCRIPT = os.environ.get("RSCRIPT", "Rscript")
SEED = 500  # no setting was chosen on this seed or the next few


def tool(name):
    """A module of the reference folder's independent generators and scorers."""
    sys.dont_write_bytecode = True
    if str(REFERENCE / "tools") not in sys.path:
        sys.path.append(str(REFERENCE / "tools"))
    return importlib.import_module(name)


def seconds(work, repeats=5, clock=time.process_time):
    """The best of several runs, but of fewer if they are slow."""
    times = []
    while len(times) < repeats and sum(times) < 5:
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def process(*arguments):
    """A process's CPU seconds and peak MB. A small go-between keeps our own memory out of it."""
    script = (
        "import resource as r, subprocess as s, sys;"
        "s.run(sys.argv[1:], stdout=s.DEVNULL, stderr=s.DEVNULL, check=True);"
        "u = r.getrusage(r.RUSAGE_CHILDREN); print(u.ru_utime + u.ru_stime, u.ru_maxrss / 1024)"
    )
    output = subprocess.check_output([sys.executable, "-c", script, sys.executable, *arguments])
    return tuple(map(float, output.split()))


def peer(script, *arguments):
    """What a peer's timer printed, or None if that peer is not installed."""
    program = RSCRIPT if script.endswith(".R") else sys.executable
    command = [program, REFERENCE / "tools/peers" / script, *map(str, arguments)]
    try:
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None
    return json.loads(output.strip().splitlines()[-1])


def workload(name, seed):
    """The data and true edges, under names whose order says nothing of the graph's."""
    random = np.random.default_rng([seed, zlib.crc32(name.encode())])
    made = tool("make_workloads").WORKLOADS[name](random)
    numbers = zip(made.columns, random.permutation(len(made.columns)), strict=True)
    names = {old: f"{'snp' if old.startswith('snp') else 'v'}{n}" for old, n in numbers}
    frame = pd.DataFrame(made.columns).rename(columns=names).sort_index(axis=1)
    return frame.round(6), [(names[parent], names[child]) for parent, child in made.edges]


def show(title, header, rows):
    """Print a Markdown table row by row, as the figures come in."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(cell, row))} |", flush=True)


def cell(value):
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
