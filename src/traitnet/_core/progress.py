"""How far long work has come: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from traitnet._core.errors import log

_SECONDS_BETWEEN_LINES = 15


@contextmanager
def progress(label: str, total: int, done: int = 0) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each task."""
    if total - done > 1 and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bars:
            bars.console.show_cursor()  # Ctrl-C leaves no chance to bring it back
            bar = bars.add_task(label, total=total, completed=done)
            yield lambda: bars.advance(bar)
        return

    start = told = time.monotonic()
    count = done

    def advance() -> None:
        nonlocal count, told
        count, now = count + 1, time.monotonic()
        if now - told > _SECONDS_BETWEEN_LINES and count < total:
            left = timedelta(seconds=round((now - start) * (total - count) / (count - done)))
            log.info("%s: %d%% done, about %s left.", label, 100 * count // total, left)
            told = now

    yield advance
