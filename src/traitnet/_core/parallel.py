"""Independent tasks on threads or a cluster. Each has its own seed, so where cannot matter."""

import logging
import os
import pickle
import sys
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from typing import Any, TypeVar, get_type_hints

from traitnet._core.errors import InputError, log, require_whole
from traitnet._core.files import PathLike
from traitnet._core.progress import progress

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")
Final = TypeVar("Final")

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Workers:
    threads: int | None = None  # all cores by default
    scheduler: str | None = None  # the address of a Dask scheduler, to use instead of threads
    checkpoint: PathLike | None = None
    _stages: Iterator[int] = field(default_factory=count, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.threads is not None:
            require_whole("--threads", self.threads, 1, 4096)

    def map(
        self,
        function: Callable[[Shared, Task], Result],
        shared: Shared,
        tasks: Sequence[Task],
        label: str,
    ) -> list[Result]:
        """`function(shared, task)` for each task, in order.

        It must be a top-level function, and msgspec must be able to decode its return type, in
        which NumPy arrays may appear.
        """
        return self.map_then(function, shared, tasks, label, lambda _, result: result)

    def map_then(
        self,
        function: Callable[[Shared, Task], Result],
        shared: Shared,
        tasks: Sequence[Task],
        label: str,
        then: Callable[[Task, Result], Final],
    ) -> list[Final]:
        """As `map`, with `then` applied to each task and its result, on the task's thread if any.

        Its Python thus runs beside the other threads' kernels. It is neither sent nor saved.
        """
        with ExitStack() as stack:
            saved, results = None, dict[int, Result]()
            if self.checkpoint is not None:
                from traitnet._core.checkpoint import checkpoint_at

                work, kind = (function, shared, list(tasks)), get_type_hints(function)["return"]
                saved = stack.enter_context(
                    checkpoint_at(self.checkpoint, next(self._stages), work, kind)
                )
                if results := saved.results():
                    log.info(
                        "%s: %d of %d tasks come from the checkpoint.",
                        label,
                        len(results),
                        len(tasks),
                    )
            advance = stack.enter_context(progress(label, len(tasks), len(results)))
            left = {number: task for number, task in enumerate(tasks) if number not in results}
            finals = {number: then(tasks[number], result) for number, result in results.items()}
            running = stack.enter_context(closing(self._run(function, shared, left, then)))
            for number, result, final in running:
                finals[number] = final
                if saved:
                    saved.add(number, result)
                advance()
        return [finals[number] for number in range(len(tasks))]

    def _run(
        self,
        function: Callable[[Shared, Task], Result],
        shared: Shared,
        tasks: dict[int, Task],
        then: Callable[[Task, Result], Final],
    ) -> Generator[tuple[int, Result, Final], None, None]:
        def here(number: int) -> tuple[int, Result, Final]:
            result = function(shared, tasks[number])
            return number, result, then(tasks[number], result)

        threads = min(self.threads or _cores(), len(tasks))
        if tasks and self.scheduler is not None:
            with _cluster(self.scheduler, shared) as (executor, handle):
                sent = {executor.submit(function, handle, task): i for i, task in tasks.items()}
                for future in as_completed(sent):
                    number, result = sent[future], future.result()
                    yield number, result, then(tasks[number], result)
        elif threads > 1:
            with _one_blas_thread(), _threads(threads) as executor:
                for done in as_completed([executor.submit(here, number) for number in tasks]):
                    yield done.result()
        else:
            with _one_blas_thread():
                yield from map(here, tasks)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _one_blas_thread() -> Any:
    """Its own threads would compete with the tasks', and change the last digits of their sums."""
    return _pools(len(sys.modules)).limit(limits=1, user_api="blas")


@lru_cache(1)
def _pools(_modules: int) -> Any:
    """Finding them takes milliseconds, and only an import can add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def _threads(threads: int) -> Iterator[Executor]:
    executor = ThreadPoolExecutor(threads)
    try:
        yield executor
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _cluster(address: str, shared: Any) -> Iterator[tuple[Executor, Any]]:
    """The executor, and a handle by which each worker fetches the shared data once."""
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask. Install traitnet with its extra `cluster`."
        ) from error
    try:
        client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with _silenced("distributed.client"), _silenced("distributed.batched"), client:
        try:
            if not client.nthreads():
                log.info("Waiting for a worker to join %s.", address)
            with warnings.catch_warnings():
                # Unlike scattered data, a task's stays with the scheduler and outlives any worker.
                warnings.filterwarnings("ignore", "Sending large graph")
                handle = client.submit(pickle.loads, pickle.dumps(shared), pure=False)
            yield client.get_executor(pure=False), handle
        except KilledWorker as error:
            raise InputError("Workers keep dying on one task. Give each more memory.") from error
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise InputError(
                f"The Dask scheduler at {address} was lost. Start it, and run this again. "
                "With --checkpoint, finished work is kept."
            ) from error


@contextmanager
def _silenced(name: str) -> Iterator[None]:
    """Dask logs tracebacks about a lost connection, for which we have our own message."""
    logger = logging.getLogger(name)
    was, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was
