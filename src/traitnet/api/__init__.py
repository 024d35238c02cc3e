"""The public functions, where paths and frames are accepted.

`--help` is made from their signatures and docstrings, so each imports the inner layers when called.
"""

from traitnet.api.experiments import perturb, predict, sample, screen, sweep
from traitnet.api.files import convert, load, plot, report, save
from traitnet.api.genes import rank_genes
from traitnet.api.mediation import mediate
from traitnet.api.networks import (
    blanket,
    compare,
    edges,
    fit,
    heldout,
    hidden,
    junction_tree,
    learn,
    recovery,
)
from traitnet.api.studies import inspect, read, scan, select, simulate

__all__ = [
    "blanket",
    "compare",
    "convert",
    "edges",
    "fit",
    "heldout",
    "hidden",
    "inspect",
    "junction_tree",
    "learn",
    "load",
    "mediate",
    "perturb",
    "plot",
    "predict",
    "rank_genes",
    "read",
    "recovery",
    "report",
    "sample",
    "save",
    "scan",
    "screen",
    "select",
    "simulate",
    "sweep",
]
