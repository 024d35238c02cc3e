from pathlib import Path

import traitnet as tn
from traitnet.api.settings import as_network
from traitnet.cli.options import command
from traitnet.cli.output import Figure, check_output


@command(tn.edges, "network")
def edges(model: Path, /, *, output: Path | None = None, figure: Figure) -> None:
    check_output(output)
    network = as_network(model)
    (figure if figure.plot else figure._replace(around=None)).check("network", network)
    figure.emit(network, tn.edges(network, around=figure.around), output)
