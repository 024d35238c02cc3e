"""Clusters, checkpoints, interruptions and failed writes."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import traitnet as tn
from traitnet._core import files
from traitnet._core.arrays import Floats
from traitnet._core.parallel import Workers

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and limits")
RESAMPLES = 600


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A folder with data, and the model that one thread learns from them."""
    folder = tmp_path_factory.mktemp("study")
    tn.simulate("cross", folder, traits=25)
    tn.save(tn.learn(folder / "data.csv", bootstrap=RESAMPLES, threads=1), folder / "expected.json")
    return folder


def start(*arguments, module="traitnet", **options):
    command = [sys.executable, "-m", module, *map(str, arguments)]
    return subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options
    )


def learning(study, folder, *options):
    saving = "--checkpoint", folder / "run.db", "-o", folder / "model.json"
    return "learn", study / "data.csv", "--bootstrap", RESAMPLES, *saving, *options


def wait_until(condition):
    for _ in range(6000):
        with suppress(sqlite3.Error):
            if condition():
                return
        time.sleep(0.02)
    pytest.fail("it never happened")


def finished_tasks(folder):
    with closing(sqlite3.connect(f"file:{folder / 'run.db'}?mode=ro", uri=True)) as database:
        return database.execute("SELECT count(*) FROM results").fetchone()[0]


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """A scheduler's address on loopback, and its process and its two workers'."""
    distributed = pytest.importorskip("distributed")
    # The BLAS rounds by its number of threads, and local tasks have one.
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    card = "--scheduler-file", tmp_path / "scheduler.json"
    processes = [start("scheduler", *local, *card, "--port", 0, module="dask")]
    try:
        processes += [
            start("worker", *local, *card, "--nthreads", 1, "--no-nanny", module="dask")
            for _ in range(2)
        ]
        with distributed.Client(scheduler_file=card[1], timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.communicate()


def test_a_cluster_gives_one_threads_result_even_if_a_worker_dies(study, cluster, tmp_path):
    address, (scheduler, *workers) = cluster
    network = tn.load(study / "truth.json")
    for work in (
        lambda **where: tn.screen(network, **where).table,
        lambda **where: tn.recovery(network, [50], replicates=3, **where).runs,
        lambda **where: tn.scan(study / "data.csv", **where).table,
        lambda **where: tn.edges(
            tn.learn(study / "data.csv", method="mcmc", steps=10**5, members=20, **where)
        ),
        lambda **where: tn.edges(tn.learn(study / "data.csv", bootstrap=50, **where)),
    ):
        pd.testing.assert_frame_equal(work(scheduler=address), work(threads=1), check_exact=True)

    command = start(*learning(study, tmp_path, "--scheduler", address))
    wait_until(lambda: finished_tasks(tmp_path) >= 2)
    workers[0].kill()
    assert finished_tasks(tmp_path) < RESAMPLES // 25
    notes = command.communicate(timeout=240)[1]
    assert command.returncode == 0, notes
    assert (tmp_path / "model.json").read_bytes() == (study / "expected.json").read_bytes()

    (tmp_path / "run.db").unlink()
    command = start(*learning(study, tmp_path, "--scheduler", address))
    wait_until(lambda: finished_tasks(tmp_path) >= 1)
    scheduler.kill()
    notes = command.communicate(timeout=240)[1]
    assert f"The Dask scheduler at {address} was lost" in notes
    assert (command.returncode, "Traceback" in notes) == (2, False), notes


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes_to_the_same_result(study, run, tmp_path, stop):
    command = start(
        *learning(study, tmp_path),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    wait_until(lambda: finished_tasks(tmp_path) >= 2)
    command.send_signal(stop)
    assert "Traceback" not in command.communicate()[1]
    assert command.returncode == -stop
    assert not (tmp_path / "model.json").exists()
    assert "come from the checkpoint" in run(*learning(study, tmp_path)).err
    assert (tmp_path / "model.json").read_bytes() == (study / "expected.json").read_bytes()


def test_every_kind_of_result_comes_back_from_a_checkpoint(study, tmp_path, caplog):
    caplog.set_level("INFO", "traitnet")
    network = tn.learn(study / "data.csv", bootstrap=3)
    for number, work in enumerate(
        (
            lambda **where: (
                tn.screen(network, intervene=True, sources=["Gene1", "D1M1"], **where).table
            ),
            lambda **where: tn.recovery(network, [50], replicates=3, **where).runs,
            lambda **where: tn.scan(study / "data.csv", **where).table,
            lambda **where: tn.edges(
                tn.learn(study / "data.csv", method="mcmc", steps=10**5, members=20, **where)
            ),
        )
    ):
        first = work(checkpoint=tmp_path / f"{number}.db")
        caplog.clear()
        pd.testing.assert_frame_equal(
            work(checkpoint=tmp_path / f"{number}.db"), first, check_exact=True
        )
        assert "come from the checkpoint" in caplog.text


def test_a_checkpoint_is_refused_for_other_data_or_settings(study, tmp_path):
    frame, options = (
        pd.read_csv(study / "data.csv"),
        {"bootstrap": 4, "checkpoint": tmp_path / "run.db"},
    )
    tn.learn(frame, **options)
    for data, change in (
        (frame[1:], {}),
        (frame, {"seed": 1}),
        (frame, {"bootstrap": 5}),
        (frame, {"max_parents": 1}),
    ):
        with pytest.raises(tn.InputError, match="other data, settings"):
            tn.learn(data, **options | change)
    before = (study / "truth.json").read_bytes()
    with pytest.raises(tn.InputError, match="as a checkpoint"):
        tn.learn(frame, bootstrap=4, checkpoint=study / "truth.json")
    assert (study / "truth.json").read_bytes() == before


def noise(size, seed) -> tuple[int, Floats]:
    return seed, np.random.default_rng(seed).normal(size=size)


def test_a_flipped_bit_in_a_checkpoint_never_changes_a_result(tmp_path):
    def answers(checkpoint):
        found = Workers(1, checkpoint=checkpoint).map(noise, 50, range(8), "Drawing")
        return [(seed, values.tolist()) for seed, values in found]

    expected, random, recovered = answers(tmp_path / "run.db"), np.random.default_rng(0), 0
    whole = np.fromfile(tmp_path / "run.db", np.uint8)
    used = np.flatnonzero(whole)
    for place in [*random.choice(used, 100), *random.choice(used[used < 3 * 4096], 100)]:
        damaged = whole.copy()
        damaged[place] ^= 1 << int(random.integers(8))
        damaged.tofile(tmp_path / "run.db")
        with suppress(tn.InputError):
            assert answers(tmp_path / "run.db") == expected
            recovered += 1
    assert recovered > 90


def in_the_program(body, *arguments):
    """Run some lines in place of a command."""
    script = f"""
import os, signal, sys, threading, traitnet.cli
signal.signal(signal.SIGINT, signal.default_int_handler)
def command(*arguments, **options):{body}
traitnet.cli._app = lambda arguments: command
traitnet.cli.run()
"""
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=240, check=False)


def test_ctrl_c_ends_compiled_code_that_would_never_return():
    done = in_the_program("""
    import numba
    @numba.njit("f8(f8)", nogil=True)
    def forever(x):
        while x > 0:
            x = x ** 0.5
        return x
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    forever(2.0)""")
    assert (done.returncode, done.stderr) == (-signal.SIGINT, "")


def test_ctrl_c_during_a_write_leaves_nothing_behind(tmp_path):
    body = """
    with traitnet._core.files.replacing(sys.argv[1]) as scratch:
        scratch.write_text("half")
        signal.raise_signal(signal.SIGINT)"""
    done = in_the_program(body, tmp_path / "model.json")
    assert (done.returncode, done.stderr, list(tmp_path.iterdir())) == (130, "", [])


@pytest.mark.parametrize("closed", ["at the start", "by its reader"])
def test_a_figure_is_saved_though_standard_output_is_closed(study, tmp_path, closed):
    reader, writer = os.pipe()
    os.close(reader)
    words = "sweep", study / "truth.json", "Gene1", "--plot", tmp_path / "p.png"
    done = subprocess.run(
        [sys.executable, "-m", "traitnet", *words],
        stdout=writer,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=(lambda: os.close(1)) if closed == "at the start" else None,
        check=False,
    )
    os.close(writer)
    assert (done.returncode, "Error" in done.stderr) == (0, False), done.stderr
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_a_full_disk_leaves_the_previous_file_whole(study, tmp_path):
    import resource

    target = tmp_path / "model.json"
    target.write_text("previous")
    command = start(
        "convert",
        study / "expected.json",
        target,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, 10**5)),
    )
    assert "Cannot write" in command.communicate()[1]
    assert command.returncode == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["previous"]


def test_a_kill_during_a_write_leaves_the_previous_file_whole(tmp_path):
    target = tmp_path / "model.json"
    files.write_bytes(target, b"previous")
    script = f"""
import os, traitnet._core.files
with traitnet._core.files.replacing({str(target)!r}) as scratch:
    scratch.write_text("half")
    os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -9
    assert target.read_text() == "previous"


@pytest.mark.parametrize("threads", [1, 2])
def test_tasks_have_one_blas_thread_and_the_caller_keeps_its_own(threads):
    def most(*_):
        return max(x["num_threads"] for x in threadpool_info() if x["user_api"] == "blas")

    with threadpool_limits(2):
        assert Workers(threads).map(most, None, [0, 1], "Tasks") == [1, 1]
        assert most() == 2
