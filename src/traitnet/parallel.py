"""Independent tasks on several cores. Each has its own seed, so results never depend on how."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from traitnet.errors import require_range

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")


def task_random(seed: int, *task: int) -> np.random.Generator:
    require_range("--seed", seed, 0, 2**63 - 1)
    return np.random.default_rng([seed, *task])


@dataclass(frozen=True)
class Workers:
    threads: int | None = None  # all cores by default

    def __post_init__(self) -> None:
        if self.threads is not None:
            require_range("--threads", self.threads, 1, 4096)

    def map(
        self,
        function: Callable[[Shared, Task], Result],
        shared: Shared,
        tasks: Sequence[Task],
        label: str,
    ) -> list[Result]:
        """`function(shared, task)` for each task, in order."""
        threads = min(self.threads or _cores(), len(tasks))
        work = partial(function, shared)
        with _progress(label, len(tasks)) as done:
            if threads <= 1:
                return [done(work(task)) for task in tasks]
            executor = ThreadPoolExecutor(threads)
            try:
                return [done(result) for result in executor.map(work, tasks)]
            finally:
                executor.shutdown(wait=False, cancel_futures=True)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def _progress(label: str, total: int) -> Iterator[Callable[[Result], Result]]:
    """Yield a function to pass each result through; on a terminal it moves a progress bar."""
    if total < 2 or not sys.stderr.isatty():
        yield lambda result: result
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task(label, total=total)

        def done(result: Result) -> Result:
            progress.advance(bar)
            return result

        yield done
