"""Beliefs before and after evidence: what perturb, sweep and screen have in common."""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from traitnet.arrays import Bools, Floats, Ints
from traitnet.errors import listing
from traitnet.experiments.orientations import edge_listing, orientations, unsettled_edges
from traitnet.inference.beliefs import MEAN, VARIANCE, Beliefs, first_lines, lines_of
from traitnet.inference.engine import Budget, infer
from traitnet.inference.evidence import Evidence
from traitnet.inference.query import Query
from traitnet.network.edges import twin_note
from traitnet.network.graph import members
from traitnet.network.network import Network
from traitnet.network.nodes import ContinuousNode, DiscreteNode

RELATIONS = ("separated", "connected", "given", "do")
SEPARATED, CONNECTED, GIVEN, DO = range(4)
STILL = 1e-9  # a mean that moves by fewer prior SDs than this has not moved


class Lines:
    """One line per continuous node, or state of a discrete node."""

    def __init__(self, network: Network) -> None:
        self.first = first_lines(network)
        self.node = np.repeat(np.arange(len(network.nodes)), np.diff(self.first))
        self.discrete: Bools = np.array(network.sizes)[self.node] > 0
        self._network = network

    @classmethod
    def of(cls, network: Network) -> "Lines":
        if cls not in network.memo:
            network.memo[cls] = cls(network)
        lines: Lines = network.memo[cls]
        return lines

    def within(self, nodes: int) -> Bools:
        """Which lines belong to this set of nodes."""
        packed = np.frombuffer(nodes.to_bytes(len(self.first) // 8 + 1, "little"), dtype=np.uint8)
        return np.unpackbits(packed, bitorder="little").view(bool)[self.node]

    @cached_property
    def labels(self) -> dict[str, Any]:
        nodes = self._network.nodes
        return {
            "node": pd.array([nodes[i].name for i in self.node], dtype="str"),
            "state": pd.array([s for node in nodes for s in node.states or [None]], dtype="str"),
            "relation": pd.array(RELATIONS, dtype="str"),
        }


@dataclass(eq=False)
class Response:
    network: Network
    relation: Ints  # (lines,)
    before: Beliefs  # of one row
    after: Beliefs
    more: dict[str, Floats] = field(default_factory=dict)  # further columns, each (lines, rows)
    notes: list[str] = field(default_factory=list)

    @property
    def possible(self) -> Bools:
        return self.after.log_evidence > -np.inf

    @property
    def change(self) -> Floats:
        """after - before, and exactly 0 where only rounding would give it a sign."""
        change = self.after.figures[MEAN] - self.before.figures[MEAN]
        return np.where(np.abs(change) <= self.rounding, 0, change)

    @property
    def rounding(self) -> Floats:
        mean, variance = self.before.figures[:2]
        noise = np.abs(mean) * 8 * np.finfo(float).eps
        spread = np.where(variance > 0, np.sqrt(variance), 1e-4)
        return np.asarray(np.maximum(STILL * spread, noise))

    @cached_property
    def jsi(self) -> Floats:
        """Signed Jeffreys information: half the sum of the two Kullback-Leibler divergences."""
        (m0, v0), (m1, v1), change = self.before.figures[:2], self.after.figures[:2], self.change
        with np.errstate(all="ignore"):
            gaussian = (change**2 * (1 / v0 + 1 / v1) + (v0 - v1) ** 2 / (v0 * v1)) / 4
            discrete = (m1 - m0) * np.log(m1 / m0) / 2
            size = np.where(Lines.of(self.network).discrete[:, None], discrete, gaussian)
            defined = np.isfinite(size) & (self.relation < GIVEN)[:, None]
            return np.where(defined, np.sign(change) * size + 0.0, np.nan)

    def columns(self, lines: Ints, rows: Ints) -> dict[str, Any]:
        """The figures of these lines for each of these rows in turn, not yet labelled."""
        each_line = np.tile(lines, len(rows))
        before = self.before.figures[:, :, 0].take(each_line, axis=1)
        blank = np.where(Lines.of(self.network).discrete[each_line], np.nan, 0)

        def flat(figures: Floats) -> Floats:
            return figures[lines].T[rows].ravel()

        after = flat(self.after.figures[MEAN])
        has_ratio = np.isnan(blank) & (before[MEAN] > 0)
        columns = {
            "line": each_line,
            "relation": self.relation[each_line],
            "before": before[MEAN],
            "after": after,
            "var_before": before[VARIANCE] + blank,
            "var_after": flat(self.after.figures[VARIANCE]) + blank,
            "jsi": flat(self.jsi),
            "fold_change": after / np.where(has_ratio, before[MEAN], np.nan),
        } | {name: flat(figures) for name, figures in self.more.items()}
        if self.before.draws or self.after.draws:
            columns |= {
                "se_before": before[2],
                "se_after": flat(self.after.figures[2]),
                "se_var_before": before[3] + blank,
                "se_var_after": flat(self.after.figures[3]) + blank,
            } | {name: flat(errors) for name, errors in self._derived_errors().items()}
        return columns

    def _derived_errors(self) -> dict[str, Floats]:
        """The errors of jsi and fold change: how far the four figures' own errors move them."""
        squares = np.zeros(self.jsi.shape)
        for side in ("before", "after"):
            for figure in (MEAN, VARIANCE):
                beliefs: Beliefs = getattr(self, side)
                moved = beliefs.figures[:2].copy()
                moved[figure] += beliefs.figures[figure + 2]
                other = replace(self, **{side: replace(beliefs, figures=moved)})  # type: ignore[arg-type]
                squares += (np.abs(other.jsi) - np.abs(self.jsi)) ** 2
        (p0, e0), (p1, e1) = self.before.figures[::2], self.after.figures[::2]
        p0 = np.where(Lines.of(self.network).discrete[:, None] & (p0 > 0), p0, np.nan)
        moving = (self.relation != SEPARATED)[:, None]
        return {
            "se_jsi": np.sqrt(squares) * moving,
            "se_fold_change": np.hypot(e1, e0 * p1 / p0) / p0 * moving,
        }


def to_table(network: Network, leading: dict[str, Any], columns: dict[str, Any]) -> pd.DataFrame:
    labels, figures = Lines.of(network).labels, dict(columns)
    lines = figures.pop("line")
    names = {
        "node": labels["node"].take(lines),
        "state": labels["state"].take(lines),
        "relation": labels["relation"].take(figures.pop("relation")),
    }
    # The frame's own constructor would take longer than most queries.
    everything = leading | names | figures
    blocks = [
        (values[None] if isinstance(values, np.ndarray) else values, np.array([place]))
        for place, values in enumerate(everything.values())
    ]
    return create_dataframe_from_blocks(
        blocks, pd.RangeIndex(len(lines)), _header(*everything).view()
    )


@cache
def _header(*names: str) -> pd.Index:
    return pd.Index(names)


def prior(network: Network, budget: Budget) -> Beliefs:
    if ("prior", budget) not in network.memo:
        everything = (1 << len(network.nodes)) - 1
        network.memo["prior", budget] = infer(network, Evidence(), budget, everything)
    beliefs: Beliefs = network.memo["prior", budget]
    return beliefs


def respond(network: Network, evidence: Evidence, budget: Budget) -> Response:
    """The network's response, with the range over unoriented edges and the ensemble's spread."""
    choices = _responses(network, evidence, budget)
    response = choices[0]
    notes = _borrowing_notes(response)
    if evidence.cut:
        response = _settled(choices)
        if np.isnan(response.after.figures[MEAN][:, response.possible]).any():
            notes.append(
                "Some effects depend on arrows that the data cannot orient, so they have a range "
                "(do_low to do_high) and no single value. If you know the directions, settle them "
                f"with --require: {edge_listing(unsettled_edges(network, evidence.cut))}."
            )
    involved = [network.nodes[node].name for node in members(evidence.everything)]
    if network.twins and (note := twin_note(network, involved)):
        notes.append(f"In the data, {note}: this result holds for either.")
    notes += scale_notes(network, -1)
    if network.ensemble:
        response.more |= _spread(response, evidence, budget)
    if draws := max(response.before.draws, response.after.draws):
        notes.append(sampling_note(draws))
    response.notes = notes
    return response


def scale_notes(network: Network, shown: int) -> list[str]:
    """What a reader must know about the figures of this set of nodes."""
    nodes = [
        node
        for i, node in enumerate(network.nodes)
        if shown >> i & 1 and isinstance(node, ContinuousNode)
    ]
    notes = []
    if scaled := [f"{node.name} ({node.transform.kind})" for node in nodes if node.transform]:
        notes.append(f"Means and variances are on a transformed scale for {listing(scaled)}.")
    if sampled := [node.name for node in nodes if node.states and node.prevalence is None]:
        notes.append(
            f"The risks of {listing(sampled)} are those of the sample. If cases and controls were "
            "recruited separately, learn again with --prevalence for those of the population."
        )
    return notes


def sampling_note(draws: int) -> str:
    return (
        f"Some answers were sampled ({draws:,} draws), as exact tables would pass --memory or "
        "several related outcomes are given. The se_ columns are their standard errors."
    )


def _responses(network: Network, evidence: Evidence, budget: Budget) -> list[Response]:
    """One response for each orientation that matters."""
    lines, found = Lines.of(network), []
    for choice in orientations(network, evidence.cut):
        before, after = prior(network, budget), infer(choice, evidence, budget)
        connected = Query.of(choice, evidence).connected
        moved = lines.within(connected)
        if before.draws and not after.draws:
            # What could be answered exactly should not be compared with an estimate.
            own = infer(network, Evidence(), budget, connected)
            before = replace(before, figures=np.where(moved[:, None], own.figures, before.figures))
        after.figures[:, ~moved] = before.figures[:, ~moved]
        _enter_findings(network, evidence, after)
        relation = moved.astype(np.intp)
        relation += lines.within(evidence.everything)
        relation += lines.within(evidence.cut)
        found.append(Response(network, relation, before, after))
    return found


def _enter_findings(network: Network, evidence: Evidence, beliefs: Beliefs) -> None:
    nodes = members(evidence.certain)
    rows = {node: i for i, node in enumerate(evidence.nodes)}
    lines = lines_of(network, nodes)
    owner = Lines.of(network).node[lines]
    values = evidence.values[[rows[node] for node in owner.tolist()]]
    states = lines - np.array(first_lines(network))[owner]
    discrete = Lines.of(network).discrete[lines, None]
    beliefs.figures[:, lines] = 0
    beliefs.figures[MEAN, lines] = np.where(discrete, values == states[:, None], values)


def _settled(choices: list[Response]) -> Response:
    """What all orientations agree on. Those under which the evidence is impossible have no say."""
    possible = np.array([choice.possible for choice in choices])
    figures = np.array([choice.after.figures for choice in choices])
    figures = np.where(possible[:, None, None, :], figures, np.nan)
    low, high = np.fmin.reduce(figures), np.fmax.reduce(figures)
    first = max(choices, key=lambda choice: int(choice.possible.sum()))
    noise = 8 * high[2:]  # sampled answers differ by chance
    differ = high[MEAN] - low[MEAN] > first.rounding + noise[MEAN]
    spreads = high[VARIANCE] - low[VARIANCE] > STILL * high[VARIANCE] + noise[VARIANCE]
    agreed = np.where(first.possible, first.after.figures, low)
    more = {
        "do_low": np.where(differ, low[MEAN], agreed[MEAN]),
        "do_high": np.where(differ, high[MEAN], agreed[MEAN]),
    }
    agreed[:, differ] = np.nan
    agreed[1::2, spreads] = np.nan
    logs = np.array([choice.after.log_evidence for choice in choices])
    after = replace(
        first.after,
        figures=agreed,
        log_evidence=np.where(first.possible, first.after.log_evidence, logs.max(axis=0)),
    )
    relation = np.max([choice.relation for choice in choices], axis=0)
    return Response(first.network, relation, first.before, after, more)


def _spread(response: Response, evidence: Evidence, budget: Budget) -> dict[str, Floats]:
    """A member that leaves an effect's orientation open counts with the whole of its range."""
    ensemble = response.network.ensemble
    assert ensemble is not None
    lows, highs = np.full((2, len(ensemble.members), *response.jsi.shape), np.nan)
    votes = np.zeros((3, *response.jsi.shape))  # down, still, up
    for i, member in enumerate(ensemble.members):
        choices = _responses(member, evidence, budget)
        changes = np.array([np.where(c.possible, c.change, np.nan) for c in choices])
        lows[i], highs[i] = np.fmin.reduce(changes), np.fmax.reduce(changes)
        votes += (np.sign(changes) == np.arange(-1, 2).reshape(3, 1, 1, 1)).mean(axis=1)
        for kept in ("queries", "stock", "forms"):  # those of hundreds of members would add up
            member.memo.pop(kept, None)
    sign = np.sign(response.change)
    side = np.where(np.isnan(sign), np.where(votes[2] >= votes[0], 2, 0), sign + 1).astype(int)
    agreeing = np.take_along_axis(votes, side[None], axis=0)[0]
    blank = np.full(response.jsi.shape, np.nan)
    return {
        "change_low": _quantile(lows, 0.025) if ensemble.gives_intervals else blank,
        "change_high": _quantile(highs, 0.975) if ensemble.gives_intervals else blank,
        "sign_agreement": agreeing / np.where(votes.any(axis=0), votes.sum(axis=0), np.nan),
    }


def _quantile(values: Floats, level: float) -> Floats:
    """Along the first axis, without the members under which the evidence is impossible."""
    ordered, count = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    place = np.clip(level * (count + 1) - 1, 0, np.maximum(count - 1, 0))[None]
    below, above = (
        np.take_along_axis(ordered, nearest(place).astype(int), axis=0)
        for nearest in (np.floor, np.ceil)
    )
    return np.asarray((below + (above - below) * (place % 1))[0])


def _borrowing_notes(response: Response) -> list[str]:
    """Say so where an answer mostly rests on parent combinations that had no fit of their own."""
    network, first, notes = response.network, first_lines(response.network), []
    for index, node in enumerate(network.nodes):
        if not node.borrowed or response.relation[first[index]] in (SEPARATED, DO):
            continue
        names = node.parents if isinstance(node, DiscreteNode) else node.discrete_parents
        parents = [network.index(name) for name in names]
        shape = [network.sizes[parent] for parent in parents]
        rows = np.array(node.borrowed)
        if not parents:
            continue
        states = np.unravel_index(rows, shape)
        beliefs = response.after.figures[MEAN]
        weights = np.prod(
            [beliefs[first[p] + s] for p, s in zip(parents, states, strict=True)], axis=0
        )
        if weights.sum(axis=0).max() > 0.5:
            worst = weights.max(axis=1).argmax()
            where = ", ".join(
                f"{name}={network[name].states[own[worst]]}"
                for name, own in zip(names, states, strict=True)
            )
            notes.append(
                f"Too few or no observations support {node.name} at {where}; its answer there is "
                "borrowed from the pooled fit."
            )
    return notes
