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

# Each with its line in `traitnet --help`, which would be a quarter slower if it imported them all.
COMMANDS = {
    "demo": "Try it all on a simulated mouse cross.",
    "inspect": "Show how your files were understood.",
    "scan": "Find each trait's QTLs.",
    "select": "Cut a genome-wide study down to a target's surroundings.",
    "mediate": "Find which gene carries a QTL's effect, and its targets.",
    "learn": "Learn a network's structure and parameters.",
    "fit": "Fit the parameters of a structure that you give.",
    "edges": "List a model's edges.",
    "hidden": "List a model's hidden factors and confounders.",
    "perturb": "Observe or set some nodes, and see what the rest do.",
    "sweep": "Take one node, or two, through their range.",
    "screen": "Perturb every node in turn.",
    "predict": "Predict a node for new individuals.",
    "sample": "Draw individuals from a model.",
    "recovery": "See how much of a network a study of each size would find.",
    "compare": "Hold one network's edges against another's.",
    "heldout": "Score a model on data that it has not seen.",
    "genes": "Rank genes from the variants and expression of cases and controls.",
    "simulate": "Simulate a study whose truth is known.",
    "report": "Write an interactive HTML page.",
    "convert": "Convert a network to another file format.",
}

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
            _app(sys.argv[1:] if arguments is None else arguments)(
                arguments, exit_on_error=False, print_error=False
            )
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


def _app(arguments: Sequence[str]) -> App:
    app = App(
        name="traitnet",
        help="Learn a network of genotypes and traits, and ask what changing one gene does.",
        version=__version__,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    listing = COMMANDS.keys().isdisjoint(arguments)  # else a line would replace the command's help
    for position, (name, line) in enumerate(COMMANDS.items()):
        module = f"traitnet.cli.{name}:{name}"
        app.command(module, name=name, sort_key=position, help=line if listing else None)
    return app
