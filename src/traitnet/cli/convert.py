from pathlib import Path

import traitnet as tn
from traitnet.cli.options import command


@command(tn.convert)
def convert(source: str, target: Path, /) -> None:
    tn.convert(source, target)
