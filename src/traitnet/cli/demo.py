import shlex
from pathlib import Path

import traitnet as tn
from traitnet._core.errors import log
from traitnet._core.files import filling
from traitnet.cli.output import emit


def demo(folder: Path = Path("traitnet-demo"), /) -> None:
    """Simulate a mouse cross, learn its network, and knock a gene down.

    Parameters
    ----------
    folder
        Gets the data, the model and the figures.
    """
    with filling(folder) as scratch:
        _run(folder, scratch)
    log.info(
        "\nLook at %s and %s, then open %s in a browser.",
        *(folder / name for name in ("effect.png", "sweep.png", "report.html")),
    )


def _run(folder: Path, scratch: Path) -> None:
    """The commands that it shows name `folder`, and the files go to `scratch`."""
    from traitnet.simulation.cross import HUB

    def step(what: str, *command: object) -> None:
        log.info("\n%s\n  $ traitnet %s", what, shlex.join(map(str, command)))

    data, model = folder / "data.csv", folder / "model.json"
    simulating = "simulate", "cross", folder, "--hidden", 1
    step("1. Simulate an F2 cross with a batch effect that nobody recorded.", *simulating)
    truth = tn.simulate("cross", scratch, hidden=1).truth

    learning = "learn", data, "--bootstrap", 100, "-o", model
    step("2. Learn the network, and how sure each edge is.", *learning)
    network = tn.learn(scratch / data.name, bootstrap=100)
    tn.save(network, scratch / model.name)
    found = tn.compare(network, truth).iloc[0]
    log.info(
        "Found %d of the %d true edges, and %d false.",
        found.true_edges - found.missing,
        found.true_edges,
        found.extra,
    )

    picture = folder / "effect.png"
    perturbing = "perturb", model, "--given", f"{HUB}=-1.5", "--plot", picture
    step(f"3. If {HUB} is low, what happens to the rest?", *perturbing)
    effect = tn.perturb(network, given={HUB: -1.5})
    emit(effect.table.query("relation != 'separated'").drop(columns=["var_before", "var_after"]))
    tn.plot(effect, scratch / picture.name)

    curves = folder / "sweep.png"
    step(f"4. Take {HUB} through its range.", "sweep", model, HUB, "--plot", curves)
    tn.plot(tn.sweep(network, HUB), scratch / curves.name)

    page = folder / "report.html"
    step("5. Write a report that anyone can explore.", "report", model, "-o", page)
    tn.report(network, scratch / page.name)
