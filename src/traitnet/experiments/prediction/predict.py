"""One answer per new individual."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError, listing, log
from traitnet._core.frames import text_array
from traitnet.data.dataset import Dataset
from traitnet.experiments.findings import impossible, on_model_scale
from traitnet.experiments.notes import sampling_note, scale_notes
from traitnet.experiments.prediction.founders import with_expected_shifts
from traitnet.experiments.prediction.polygenic import with_polygenic_nodes, with_weak_terms
from traitnet.experiments.units import log_jacobian, own_beliefs, scaled_nodes
from traitnet.inference.beliefs import (
    MEAN,
    MEAN_ERROR,
    VARIANCE,
    VARIANCE_ERROR,
    Beliefs,
)
from traitnet.inference.engine import Budget, Engine
from traitnet.inference.evidence import Evidence
from traitnet.network.graph import as_set, nodes_in
from traitnet.network.network import Network
from traitnet.network.nodes.scales import shown_scale

_SLOTS_AT_ONCE = 2**22


def findings_in(network: Network, data: Dataset) -> Evidence:
    """Each individual as a row of evidence. The dataset must have the model's states."""
    nodes = tuple(network.index(variable.name) for variable in data.variables)
    values = data.matrix()
    for row, node in enumerate(nodes):
        if not data.variables[row].discrete:
            values[row] = on_model_scale(network.nodes[node], values[row])
    return Evidence(nodes, values)


def predict(network: Network, data: Dataset, target: str, budget: Budget) -> pd.DataFrame:
    absent = [name for name in network.names if name not in data.names and name != target]
    network = with_polygenic_nodes(network, data)
    index = network.index(target)
    node = network.nodes[index]
    known = data.keep(i for name, i in data.names.items() if name != target)
    if not known.variables:
        others = listing(name for name in network.names if name != target)
        raise InputError(
            f"The data have no column to predict {target} from. The model has {others}."
        )
    if absent:
        log.info("Not in the data, and so treated as unknown: %s.", listing(absent))
    ids = _ids(data)
    if target in network.weak:
        network, known = with_weak_terms(network, known, findings_in(network, known), target)

    beliefs = _for_each_individual(network, known, 1 << index, budget)
    if (refused := np.flatnonzero(beliefs.log_evidence == -np.inf)).size:
        raise impossible(f"of individual {listing(ids[row] for row in refused.tolist())}")
    moments, draws = beliefs.moments, beliefs.draws

    table: dict[str, object] = {"id": text_array(ids)}
    columns: dict[str, tuple[Floats, Floats]]
    if node.states:
        table["predicted"] = text_array(node.states).take(moments[MEAN].argmax(axis=0))
        columns = {
            f"p_{state}": (moments[MEAN, i], moments[MEAN_ERROR, i])
            for i, state in enumerate(node.states)
        }
    else:
        columns = {
            "mean": (moments[MEAN, 0], moments[MEAN_ERROR, 0]),
            "variance": (moments[VARIANCE, 0], moments[VARIANCE_ERROR, 0]),
        }
    for note in scale_notes(network, 1 << index):
        log.warning(note)
    table |= {name: values for name, (values, _) in columns.items()}
    if draws:
        log.warning(sampling_note(draws))
        table |= {f"se_{name}": errors for name, (_, errors) in columns.items()}
    return pd.DataFrame(table)


def heldout(network: Network, data: Dataset, budget: Budget) -> pd.DataFrame:
    """Each individual's log likelihood: of what was observed, on the scale of the answers."""
    if not data.variables:
        raise InputError(f"The data have none of the model's nodes: {listing(network.names)}.")
    if absent := [name for name in network.names if name not in data.names]:
        log.warning("Not in the data, and so not counted: %s.", listing(absent))
    beliefs = _for_each_individual(network, data, 0, budget)
    evidence, automatic = findings_in(network, data), scaled_nodes(network)
    table = {
        "id": text_array(_ids(data)),
        "n": np.count_nonzero(~np.isnan(data.matrix()), axis=0),
        "log_likelihood": beliefs.log_evidence + log_jacobian(network, evidence, automatic),
    }
    if named := as_set(i for i, node in enumerate(network.nodes) if shown_scale(node)):
        jacobian = log_jacobian(network, evidence, automatic | named)
        table["in_own_units"] = beliefs.log_evidence + jacobian
    if beliefs.log_evidence_error.any():
        log.warning(sampling_note(beliefs.draws))
        table["se_log_likelihood"] = beliefs.log_evidence_error
    return pd.DataFrame(table)


def _ids(data: Dataset) -> Sequence[str]:
    return data.samples or [str(row) for row in range(1, len(data) + 1)]


def _for_each_individual(network: Network, data: Dataset, targets: int, budget: Budget) -> Beliefs:
    """Beliefs with only the targets' slots."""
    network, data, density = with_expected_shifts(network, data)
    evidence, count = findings_in(network, data), len(data)
    slots = network.graph.slots_of(nodes_in(targets))
    beliefs = Beliefs(np.empty((4, len(slots), count)), np.empty(count), np.empty(count))
    step = max(1, _SLOTS_AT_ONCE // network.graph.first_slots[-1])
    for start in range(0, count, step):
        rows = slice(start, start + step)
        some = evidence.take(rows)
        part = Engine.of(network).infer(some, budget, targets)
        if scaled := targets & scaled_nodes(network):
            part = own_beliefs(network, some, part, scaled, budget)
        beliefs.put(rows, replace(part, moments=part.moments[:, slots]))
    return replace(beliefs, log_evidence=beliefs.log_evidence - density)
