"""Bayesian networks of genotypes and traits, with exact in-silico experiments.

Start with `learn`, then `perturb`. `help(tn.learn)` lists a function's options, with an example.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from traitnet.version import __version__ as __version__

# Everything loads on first use, which keeps `traitnet --help` quick.
if TYPE_CHECKING:
    from traitnet._core.errors import InputError as InputError
    from traitnet.api import *  # noqa: F403
    from traitnet.data.cohort import Cohort as Cohort
    from traitnet.data.dataset import Dataset as Dataset
    from traitnet.experiments.perturb import Effect as Effect
    from traitnet.experiments.screen import Screen as Screen
    from traitnet.experiments.sweep import Sweep as Sweep
    from traitnet.gene_model.ranking import GeneRanking as GeneRanking
    from traitnet.inference.exact.junction import JunctionTree as JunctionTree
    from traitnet.learning.recovery import Recovery as Recovery
    from traitnet.mapping.mediation.mediate import Mediation as Mediation
    from traitnet.mapping.scan import Scan as Scan
    from traitnet.network.network import Network as Network

_CLASSES = {
    "Cohort": "data.cohort",
    "Dataset": "data.dataset",
    "Effect": "experiments.perturb",
    "GeneRanking": "gene_model.ranking",
    "InputError": "_core.errors",
    "JunctionTree": "inference.exact.junction",
    "Mediation": "mapping.mediation.mediate",
    "Network": "network.network",
    "Recovery": "learning.recovery",
    "Scan": "mapping.scan",
    "Screen": "experiments.screen",
    "Sweep": "experiments.sweep",
}


def __getattr__(name: str) -> Any:
    if name in _CLASSES:
        return getattr(import_module(f"traitnet.{_CLASSES[name]}"), name)
    if name == "__all__":
        return [*import_module("traitnet.api").__all__, *_CLASSES]
    if not name.startswith("_") and name in (api := import_module("traitnet.api")).__all__:
        return getattr(api, name)
    raise AttributeError(f"module 'traitnet' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__getattr__("__all__"), "__version__"]
