"""The `traitnet` command. Each module parses one command's options, calls the API and prints."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any

from cyclopts import App, CycloptsError, Parameter

from traitnet._core.errors import InputError, log
from traitnet._core.files import sparing_inputs
from traitnet._core.spelling import command_line
from traitnet.version import __version__

COMMANDS = (
    "demo",
    "inspect",
    "scan",
    "select",
    "learn",
    "fit",
    "edges",
    "perturb",
    "sweep",
    "screen",
    "predict",
    "sample",
    "recovery",
    "compare",
    "heldout",
    "genes",
    "simulate",
    "report",
    "convert",
)

BAD_INPUT = 2
INTERRUPTED = 130


class _Output(io.FileIO):
    """Standard output that outlives its reader, such as `head`, so that files are still saved."""

    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except BrokenPipeError:
            return len(content)


def run() -> None:
    """The program: `main`, in a process of its own."""
    # Python's own handler would wait until compiled code returns.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.stdout is None:
        sys.stdout = io.TextIOWrapper(io.FileIO(os.devnull, "w"))
    elif not sys.stdout.isatty():
        output = io.BufferedWriter(_Output(sys.stdout.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(output, sys.stdout.encoding, sys.stdout.errors)
    atexit.register(gc.freeze)  # or Python spends half a second sweeping Numba's objects at exit
    main()


@command_line()
def main(arguments: Sequence[str] | None = None) -> None:
    # Our own threads use the cores, and results must not depend on how many the BLAS would take.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    notes = logging.StreamHandler(sys.stderr)
    log.addHandler(notes)
    log.setLevel(logging.INFO)
    try:
        with sparing_inputs():
            _app()(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except (InputError, CycloptsError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except MemoryError:
        print("Error: Out of memory. Ask for less, or lower --memory.", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except OSError as error:  # such as a full disk behind standard output
        print(f"Error: {error}", file=sys.stderr)
        _discard_output()
        sys.exit(BAD_INPUT)
    finally:
        log.removeHandler(notes)


def _discard_output() -> None:
    """Spare a second complaint when Python flushes standard output at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _app() -> App:
    app = App(
        name="traitnet",
        help="Learn a network of genotypes and traits, and ask what changing one gene does.",
        version=__version__,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    for position, name in enumerate(COMMANDS):
        app.command(f"traitnet.cli.{name}:{name}", name=name, sort_key=position)
    return app
