"""The `traitnet` command. Each module parses one command's options, calls the API and prints."""

import atexit
import gc
import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Sequence
from itertools import pairwise

from cyclopts import App, CycloptsError, Parameter

from traitnet._core.errors import InputError, log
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
_SECONDS_TO_TIDY = 1


def run() -> None:
    """The program: `main`, with a watch that ends it after Ctrl-C even within compiled code."""
    signals, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    signal.set_wakeup_fd(wakeup.fileno())

    def watch() -> None:
        while signals.recv(1)[0] != signal.SIGINT:
            pass
        time.sleep(_SECONDS_TO_TIDY)
        os._exit(INTERRUPTED)

    threading.Thread(target=watch, daemon=True).start()
    wakeup.detach()  # it must stay open for as long as the program runs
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
        _spare_inputs(sys.argv[1:] if arguments is None else list(arguments))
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
    except BrokenPipeError:
        _discard_output()  # the reader, such as `head`, has what it wanted
    except OSError as error:  # such as a full disk behind standard output
        print(f"Error: {error}", file=sys.stderr)
        _discard_output()
        sys.exit(BAD_INPUT)
    finally:
        log.removeHandler(notes)


def _discard_output() -> None:
    """Spare a second complaint when Python flushes standard output at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _spare_inputs(arguments: list[str]) -> None:
    """Refuse to write over a file that the same command names for anything else."""
    words = [
        part for word in arguments for part in (word.split("=", 1) if word[:2] == "--" else [word])
    ]
    files = [os.path.realpath(word) for word in words if os.path.isfile(word)]  # noqa: PTH113
    for flag, value in pairwise(words):
        if flag in ("-o", "--output", "--plot") and files.count(os.path.realpath(value)) > 1:
            raise InputError(
                f"{flag} would write over {value}, which this command also uses. Give another name."
            )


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
