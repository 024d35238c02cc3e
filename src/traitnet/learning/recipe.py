"""Every choice that shapes a learned network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from traitnet._core.errors import InputError, require_range, require_whole
from traitnet.learning.options import DEFAULTS
from traitnet.learning.parameters.estimation import Fitting
from traitnet.learning.scores.score import Score
from traitnet.learning.search.methods import Search
from traitnet.network.constraints import Constraints
from traitnet.network.network import EnsembleKind
from traitnet.network.structure import Edge

MOST_MEMBERS = 10_000


@dataclass(frozen=True)
class Recipe:
    score: Score = field(default_factory=Score)
    search: Search = field(default_factory=Search)
    constraints: Constraints = field(default_factory=Constraints)
    edge_odds: Mapping[Edge, float] = field(default_factory=dict)
    prior: float = DEFAULTS["prior"]
    prevalence: float | None = None
    pcs: int | None = None
    hidden: int | None = None
    kinship: bool | None = None  # by default, if there are relatives
    all_markers: bool = False
    bootstrap: int = DEFAULTS["bootstrap"]
    cutoff: float | None = None  # average the ensemble at this support; for MCMC, 0.5 by default
    alphas: Sequence[float] = (DEFAULTS["alpha"],)
    test: Any = DEFAULTS["test"]
    members: int = DEFAULTS["members"]
    chains: int = DEFAULTS["chains"]
    steps: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        require_whole("--bootstrap", self.bootstrap, 0, MOST_MEMBERS)
        require_whole("--hidden", self.hidden or 0, 0, 100)
        if self.hidden and self.score.local == "full":
            raise InputError("--hidden needs `--local additive` or dosage.")
        require_whole("--members", self.members, 1, MOST_MEMBERS)
        require_whole("--chains", self.chains, 2, 1000)
        require_whole("--steps", 1 if self.steps is None else self.steps, 1, 10**12)
        require_range("The number of --alpha levels", len(self.alphas), 1, 1000)
        for alpha in self.alphas:
            require_range("--alpha", alpha, 1e-300, 0.9)
        method = self.search.method
        if self.cutoff is not None:
            require_range("--cutoff", self.cutoff, 0.01, 1)
            if self.kind is None:
                raise InputError(
                    "--cutoff averages an ensemble. Add `--bootstrap N` or `--method mcmc`."
                )
        if self.bootstrap and self.kind != "bootstrap":
            raise InputError(
                f"This run of {method} makes its own ensemble, so leave out --bootstrap."
            )
        if method != "mcmc" and (self.members, self.chains, self.steps) != (
            Recipe.members,
            Recipe.chains,
            None,
        ):
            raise InputError(
                f"--members, --chains and --steps are for `--method mcmc`, not {method}."
            )
        if method != "pc" and (tuple(self.alphas), self.test) != (Recipe.alphas, Recipe.test):
            raise InputError(f"--alpha and --test are for `--method pc`, not {method}.")

    @property
    def fitting(self) -> Fitting:
        return Fitting(self.score.local, self.prior, self.prevalence)

    @property
    def seeks_hidden(self) -> bool:
        return self.hidden != 0 and self.score.local != "full"

    @property
    def kind(self) -> EnsembleKind | None:
        if self.search.method == "mcmc":
            return "mcmc"
        return "pc" if len(self.alphas) > 1 else "bootstrap" if self.bootstrap else None

    @property
    def settings(self) -> dict[str, Any]:
        """For the model file."""
        odds = [[*edge, value] for edge, value in self.edge_odds.items()]
        parts = {
            name: dict(vars(getattr(self, name))) for name in ("score", "search", "constraints")
        }
        return vars(self) | parts | {"edge_odds": odds}
