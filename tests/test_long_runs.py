"""Clusters, checkpoints, interruptions and failed writes."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import pandas as pd
import pytest

import traitnet as tn
from traitnet._core import files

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
def cluster(tmp_path):
    """A scheduler's address on loopback, and its two workers' processes."""
    distributed = pytest.importorskip("distributed")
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
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.communicate()


def test_a_cluster_gives_one_threads_result_even_if_a_worker_dies(study, cluster, tmp_path):
    address, workers = cluster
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


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes_to_the_same_result(study, run, tmp_path, stop):
    command = start(
        *learning(study, tmp_path),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    wait_until(lambda: finished_tasks(tmp_path) >= 2)
    command.send_signal(stop)
    assert "Traceback" not in command.communicate()[1]
    assert command.returncode == (130 if stop == signal.SIGINT else -stop)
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
