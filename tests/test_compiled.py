import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

import traitnet as tn
from traitnet._core.compiled import address_of, call_address, kernel


@kernel
def halved(x):
    return x / 2


@kernel
def called(address, x):
    return call_address(address, (x,))


def test_threads_that_start_together_share_one_compilation():
    together = Barrier(8)

    def first_use(_):
        together.wait()
        return address_of(halved, 1.0)

    with ThreadPoolExecutor(8) as pool:
        (address,) = set(pool.map(first_use, range(8)))
    assert called(address, 3.0) == 1.5


@kernel
def doubled(x):
    return 2 * x


@kernel
def with_literals():
    return doubled(1) + doubled(-1) + doubled(5)


def test_literal_arguments_share_one_compilation():
    with_literals.outer.recompile()  # or a cached caller would never ask for the other
    assert with_literals() == 10
    assert len(doubled.inner.signatures) == 1


def test_kernels_count_no_references():
    @kernel
    def allocating():
        return len([1, 2])

    with pytest.raises(Exception, match="NRT"):
        allocating()


def python(*arguments, **environment):
    command = [sys.executable, "-W", "error::RuntimeWarning", *map(str, arguments)]
    done = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_truncated_cache_is_compiled_again_and_then_kept(tmp_path):
    (tmp_path / "script.py").write_text(f"""
from pathlib import Path
from traitnet._core.compiled import kernel

def halved(x):
    return x / 2

def use():
    compiled = kernel(halved)
    print(compiled(3.0), "kept" if compiled.outer.stats.cache_hits else "compiled")

use()
for pattern in "*.nbi", "*.nbc":
    for share in 0, 0.5:
        (file,) = Path({str(tmp_path)!r}).rglob(pattern)
        file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
        use()
        use()
""")
    printed = python(tmp_path / "script.py", NUMBA_CACHE_DIR=str(tmp_path))
    assert printed.splitlines() == ["1.5 compiled", *["1.5 compiled", "1.5 kept"] * 4]


def test_without_the_compiler_learn_and_perturb_give_the_same(tmp_path):
    tn.simulate("cross", tmp_path, traits=4, chromosomes=2, markers=2, samples=150)
    data, model, table = (tmp_path / name for name in ("data.csv", "m.json", "effect.json"))
    for words in (
        ("learn", data, "--restarts", 2, "-o", model),
        ("perturb", model, "--given", "Gene1=-1", "-o", table),
    ):
        python("-m", "traitnet", *words, NUMBA_DISABLE_JIT="1")
    network = tn.learn(data, restarts=2)
    assert tn.load(model).edges == network.edges
    assert len(network.edges) >= 3
    after = [row["after"] for row in json.loads(table.read_text())]
    assert after == pytest.approx(list(tn.perturb(network, {"Gene1": -1}).table["after"]))


def test_kept_code_loads_without_the_compilers_library(tmp_path):
    (tmp_path / "script.py").write_text("""
import sys
import numpy as np
from traitnet._core.compiled import kernel

@kernel
def root_of_sum(values):
    total = 0.0
    for value in values[1:]:
        total += value
    return np.sqrt(total)

@kernel
def halved(x):
    return x / 2

print(root_of_sum(np.array([5.0, 7, 9])), "numba.np.arraymath" in sys.modules)
print(halved(int(sys.argv[1]) if sys.argv[1].isdigit() else float(sys.argv[1])))
""")
    runs = [python(tmp_path / "script.py", x, NUMBA_CACHE_DIR=str(tmp_path)) for x in (3, 5.0)]
    assert [run.split() for run in runs] == [["4.0", "True", "1.5"], ["4.0", "False", "2.5"]]
