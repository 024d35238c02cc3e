"""New individuals from a model."""

import numpy as np

from traitnet._core.errors import InputError, require_whole
from traitnet._core.streams import check_seed
from traitnet.data.dataset import MISSING, Dataset, Variable
from traitnet.experiments.findings import Findings, by_name, to_evidence
from traitnet.experiments.orientations import edge_listing, unsettled_edges
from traitnet.experiments.units import own_draws
from traitnet.inference.sampling.ancestral import MOST_CELLS, draw_individuals
from traitnet.network.background import intervened
from traitnet.network.network import Network


def sample(network: Network, count: int, do: Findings, seed: int) -> Dataset:
    """Individuals drawn from the model. Traits are in their original units, except binned ones."""
    require_whole("--samples", count, 1, MOST_CELLS // len(network.nodes))
    check_seed(seed)
    interventions = to_evidence(network, {}, by_name(network, do))
    if unsettled := unsettled_edges(network, interventions.cut):
        raise InputError(
            "What this intervention does depends on arrows that the data cannot orient. Settle "
            f"them with --require: {edge_listing(unsettled)}."
        )
    acted = intervened(network, interventions.cut)
    values = draw_individuals(acted, interventions, count, seed)[: len(network.nodes)]
    variables, columns = [], []
    for node, own, column in zip(network.nodes, network.variables, values, strict=True):
        kind = Variable(node.name, node.role, node.states, role_known=True)
        variables.append(kind.changed(ordered=own.ordered, liability=own.liability))
        if node.states:
            columns.append(column.astype(np.min_scalar_type(MISSING * len(node.states))))
        else:
            columns.append(own_draws(network, node.name, column, interventions))
    width = len(str(count))
    ids = tuple(f"s{number:0{width}}" for number in range(1, count + 1))
    return Dataset(tuple(variables), tuple(columns), ids)
