"""Every intervention on one node of an additive network, from one inverse.

Setting a trait, or a genotype that its neighbours do not follow, is linear algebra. Setting another
discrete node replaces one table of the chain, between messages that all such nodes share.
"""

from functools import cached_property
from typing import Self

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet.inference.beliefs import MEAN, VARIANCE, Beliefs
from traitnet.inference.evidence import Evidence
from traitnet.inference.stacked.chain import Route, Step, route, transition
from traitnet.inference.stacked.posterior import slot_values
from traitnet.inference.stacked.stack import Stack, stacks
from traitnet.network.graph import as_set, children_of, lineages, nodes_in, union
from traitnet.network.network import Network

_LEAST_LEFT = 1e-6  # of a variance: if an intervention leaves less, subtraction has lost its digits
_MOST_CELLS = 2**22  # of the transition matrices


class Interventions:
    def __init__(self, network: Network, stack: Stack, chain: Route) -> None:
        self.graph, self.layout, self.background = network.graph, stack.layout, network.background
        slots = self.layout.slots
        following = [() if self.background >> i & 1 else p for i, p in enumerate(network.parents)]
        self.reached = lineages(children_of(following), reversed(network.order))
        # What follows these is not linear in them: a covariate's copy, or another discrete node.
        discrete = as_set(self.layout.discrete) & ~self.background
        nonlinear = (i for i in nodes_in(self.background) if self.reached[i] & discrete)
        self._declined = self.background if network.causal else as_set(nonlinear)
        lines = network.undirected - network.background_edges
        self._declined |= as_set(network.names[name] for edge in lines for name in edge)
        self._tabled = discrete
        self._tables = [network.nodes[node].table for node in self.layout.discrete]  # type: ignore[union-attr]
        self._families, self._chain = self.layout.families(network), chain
        self._means = stack.means[0, :slots]

        forms = stack.solved(stack.units(range(stack.noise.shape[1])))[0, :slots]
        self._pushes, noisy = forms, np.flatnonzero(stack.noise[0])
        if not all(network[child].states for _, child in network.background_edges):
            held = stack.held(self.graph.slots_within(self.background))
            self._pushes = held.solved(stack.units(range(slots)))[0, :slots]
        effects = forms.take(self.layout.states, axis=1)
        self._loadings = forms.take(noisy, axis=1) * np.sqrt(stack.noise[0, noisy])
        self._noise = np.einsum("ij,ij->i", self._loadings, self._loadings)
        # Centred node by node, so that no square of a mean is subtracted.
        weighted = effects.T * self._means[self.layout.states, None]
        centres = np.add.reduceat(weighted, self.layout.starts, axis=0)
        self._effects = np.ascontiguousarray(effects.T - centres.repeat(self.layout.sizes, axis=0))
        self._pass_messages()

    @classmethod
    def of(cls, network: Network, memory: float) -> Self | None:
        """None for a network that is not additive, or whose matrices would pass the memory."""
        slots = network.graph.first_slots[-1]
        stack = next(stacks([network], 1), None) if 48 * slots**2 <= memory else None
        if stack is None:
            return None
        chain = route(stack.layout.families(network), stack.layout.sizes)
        narrow = sum(width**2 for width in chain.widths) <= _MOST_CELLS
        fits = narrow and 48 * slots * sum(chain.widths) <= memory
        return cls(network, stack, chain) if fits else None

    def covers(self, source: int) -> bool:
        return not (self._declined >> source & 1 or self.reached[source] & self.graph.ordered)

    def beliefs(self, questions: list[Evidence]) -> list[Beliefs | None]:
        """Each sets one covered node. Only the others that it reaches are filled in, if sure."""
        graph = self.graph
        sources = [evidence.nodes[0] for evidence in questions]
        linear = as_set(sources) & ~self._tabled
        slots, reached = (
            np.flatnonzero(graph.slots_within(nodes))
            for nodes in (linear, union(self.reached, linear))
        )
        covariances = np.zeros((len(slots), self.layout.slots))
        covariances[:, reached] = self._loadings[slots] @ self._loadings[reached].T
        covariances[:, reached] += self._with_states[:, slots].T @ self._effects[:, reached]
        found: list[Beliefs | None] = []
        for source, evidence in zip(sources, questions, strict=True):
            beliefs, own = Beliefs.blank(graph, evidence.rows), graph.slots_of([source])
            below = np.flatnonzero(graph.slots_within(self.reached[source] ^ 1 << source))
            if self._tabled >> source & 1:
                states = evidence.values[0].astype(np.intp)
                means, variances = self._with_table_replaced(source)[:, states][..., below]
            else:
                pushes, together = (
                    self._pushes[below, own[:, None]],
                    covariances[slots.searchsorted(own)],
                )
                gaps = slot_values(graph, evidence, own) - self._means[own, None]
                lost = (pushes * (2 * together[:, below] - together[:, own] @ pushes)).sum(axis=0)
                means, variances = (
                    self._means[below] + gaps.T @ pushes,
                    self._variances[below] - lost,
                )
            continuous = ~graph.state_slots[below]
            beliefs.moments[MEAN, below] = np.where(continuous, means, means.clip(0, 1)).T
            beliefs.moments[VARIANCE, below] = np.atleast_2d(variances * continuous).T
            doubtful = continuous & (variances < _LEAST_LEFT * self._variances[below])
            found.append(None if doubtful.any() else beliefs)
        return found

    def _pass_messages(self) -> None:
        """A message has, for each cell of a step, the moments 0 to 2 of each slot's effects."""
        slots, transitions = self.layout.slots, []
        for each in self._chain.steps:
            tables = [self._tables[family[-1]][None] for family in each.families]
            transitions.append(transition(each, self.layout.sizes, tables))
        self._inward, self._outward = list[Floats](), list[Floats]()
        message = nothing = np.eye(3, 1)[None].repeat(slots, axis=2)
        for step, matrix in enumerate(transitions):
            self._inward.append(message)
            message = self._with_effects(step, _moved(matrix, message))
        self._variances = self._noise + message[:, 2].sum(axis=0)
        self._with_states = np.empty_like(self._effects)  # covariances of indicators and slots
        message = nothing.repeat(len(message), axis=0)
        for step, matrix in reversed(list(enumerate(transitions))):
            self._outward.insert(0, message := self._with_effects(step, message))
            joint = _product(_moved(matrix, self._inward[step]), message)[:, 1]
            self._with_states[self._states_at(step)] = joint.reshape(*matrix.shape[1:3], -1).sum(1)
            message = _moved(matrix.reshape(len(message), -1).T, message)

    def _states_at(self, step: int) -> Ints:
        node = self._chain.steps[step].after[0]
        return np.arange(self.layout.sizes[node]) + int(self.layout.starts[node])

    def _with_effects(self, step: int, message: Floats) -> Floats:
        states = self._states_at(step)
        effects = self._effects[states.repeat(len(message) // len(states))]
        return _product(np.stack([np.ones_like(effects), effects, effects**2], axis=1), message)

    def _with_table_replaced(self, source: int) -> Floats:
        """(mean and variance, the states at which it is set, slots)."""
        node, sizes = self.layout.discrete.index(source), self.layout.sizes
        number, step = self._steps[node]
        tables = [self._tables[family[-1]][None] for family in step.families]
        certain = np.eye(sizes[node])[:, None].repeat(len(self._tables[node]), axis=1)
        tables[step.families.index(self._families[node])] = certain
        inward, outward = self._inward[number], self._outward[number]
        moved = _moved(transition(step, sizes, tables), inward).reshape(-1, *outward.shape)
        _, means, squares = _product(moved, outward).sum(axis=1).swapaxes(0, 1)
        return np.array([self._means + means, self._noise + squares - means**2])

    @cached_property
    def _steps(self) -> dict[int, tuple[int, Step]]:
        """For each discrete node, the step that holds its table."""
        steps = enumerate(self._chain.steps)
        return {family[-1]: (i, step) for i, step in steps for family in step.families}


def _moved(matrix: Floats, message: Floats) -> Floats:
    moved = matrix.reshape(-1, len(message)) @ message.reshape(len(message), -1)
    return moved.reshape(-1, *message.shape[1:])


def _product(one: Floats, other: Floats) -> Floats:
    """The moments, (..., 3, slots), of a sum of two parts that are independent in each cell."""
    found = one * other[..., :1, :]
    found[..., 1:, :] += one[..., :1, :] * other[..., 1:, :]
    found[..., 2, :] += 2 * one[..., 1, :] * other[..., 1, :]
    return found
