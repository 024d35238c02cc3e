"""What users give as evidence, checked and turned into the engine's numbers."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError, listing, unknown
from traitnet.data.founders import founders_paired_in
from traitnet.genetics.genotypes import state_numbers
from traitnet.inference.evidence import Evidence
from traitnet.network.graph import as_set
from traitnet.network.network import Network
from traitnet.network.nodes import Node

# A state or a number; a (value, measurement SD) pair; or a likelihood per state.
Finding = str | float | tuple[float, float] | Mapping[Any, float]
# By node, or as the command line has them: NODE=VALUE.
Findings = Mapping[str, Finding] | Iterable[str] | None

_LARGEST = 1e100  # its square, over a small variance, must stay finite


def by_name(network: Network, findings: Findings) -> dict[str, Finding]:
    if findings is None:
        return {}
    if isinstance(findings, Mapping | pd.Series):
        return {str(name): finding for name, finding in findings.items()}
    found: dict[str, Finding] = {}
    for text in [findings] if isinstance(findings, str) else findings:
        splits = [(text[: sign.start()], text[sign.end() :]) for sign in re.finditer("=", text)]
        if not splits:
            raise InputError(f"Cannot read {text!r}. Write a node and its value as NODE=VALUE.")
        splits += [(name.strip(), value.strip()) for name, value in splits]
        name, value = next((pair for pair in splits if pair[0] in network.names), splits[0])
        if found.setdefault(name, value) != value:
            raise InputError(f"{name} is given twice, as {found[name]} and as {value}.")
    return found


def to_evidence(
    network: Network, given: Mapping[str, Finding], do: Mapping[str, Finding]
) -> Evidence:
    if both := given.keys() & do.keys():
        raise InputError(f"{listing(sorted(both))} cannot be both observed and set. Choose one.")
    values, errors, likelihoods = {}, {}, {}
    for name, finding in (*given.items(), *do.items()):
        index = network.index(name)
        node = network.nodes[index]
        if node.states:
            state = _state(node, finding)
            if state is None:
                likelihoods[index] = _likelihood(node, finding)
            else:
                values[index] = float(state)
        else:
            values[index], error = _measurement(node, finding)
            if error:
                errors[index] = error
        if name in do and (index in errors or index in likelihoods):
            raise InputError(
                f"An intervention sets {name} to one value, so it cannot be {finding}."
            )
    column = np.array(list(values.values())).reshape(-1, 1)
    return Evidence(tuple(values), column, as_set(map(network.index, do)), errors, likelihoods)


def describe(given: Mapping[str, Finding], do: Mapping[str, Finding]) -> str:
    observed = [f"{name}={finding}" for name, finding in given.items()]
    return listing([*observed, *(f"do({name}={finding})" for name, finding in do.items())], 20)


def impossible(evidence: str) -> InputError:
    return InputError(
        f"The evidence {evidence} is impossible in this model: its probability is 0. Check the "
        "values, or fit with --prior above 0 so that what was never seen stays possible."
    )


def on_model_scale(node: Node, values: Floats) -> Floats:
    if node.transform is None:
        return values
    if node.transform.kind == "log" and (values <= 0).any():
        value = values[values <= 0][0]
        raise InputError(f"{node.name} is modelled by its logarithm, so it cannot be {value:g}.")
    return node.transform.apply(values)


def _number(value: object) -> float | None:
    try:
        number = float(value.replace("\N{MINUS SIGN}", "-") if isinstance(value, str) else value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return None
    return number if abs(number) < _LARGEST else None


def _state(node: Node, finding: object) -> int | None:
    """The number of the state, or None for uncertain evidence."""
    if isinstance(finding, Mapping):
        return None
    text, number = str(finding), _number(finding)
    if text in node.states:
        return node.states.index(text)
    if len(founders := founders_paired_in(node.states)) > 2 and text in founders:
        return node.states.index(f"{text}/{text}")
    if number is not None and node.transform:
        return int(node.transform.apply(np.array([number]))[0])
    (state,) = state_numbers([text], node.states, node.role == "genotype")
    if state is not None:
        return state
    if isinstance(finding, str) and ":" in finding:
        return None
    raise unknown("state", text, node.states, node.name)


def _likelihood(node: Node, finding: Any) -> Floats:
    pairs = (
        finding.items()
        if isinstance(finding, Mapping)
        else [part.strip().rpartition(":")[::2] for part in finding.split(",")]
    )
    likelihood = np.zeros(len(node.states))
    for name, weight in pairs:
        state, number = _state(node, name), _number(weight)
        if state is None or number is None or number < 0 or likelihood[state]:
            raise InputError(
                f"Cannot read {finding} for {node.name}. Give each state once, with a likelihood "
                f"that is not negative, as in {node.states[0]}:0.9,{node.states[-1]}:0.1."
            )
        likelihood[state] = number
    return likelihood


def _measurement(node: Node, finding: Finding) -> tuple[float, float]:
    parts = re.split(r"\+/?-|±", finding) if isinstance(finding, str) else finding
    numbers = [_number(part) for part in (parts if isinstance(parts, list | tuple) else [parts])]
    value, error = (*numbers, 0.0)[:2] if len(numbers) in (1, 2) else (None, None)
    if value is None or error is None or error < 0:
        raise InputError(
            f"{node.name} is continuous, so it needs a number such as -1.5, or a number with its "
            f"measurement SD such as -1.5+-0.2, not {finding!r}."
        )
    if node.transform is None:
        return value, error
    if node.transform.automatic:  # its slope changes from knot to knot
        low, middle, high = node.transform.apply(value + error * np.arange(-1.0, 2))
        return float(middle), float(high - low) / 2
    step = 1e-6 * max(abs(value), error, math.ulp(1.0))
    here, further = on_model_scale(node, np.array([value, value + step]))
    return float(here), float(error * (further - here) / step)
