"""Scores of how harmful a variant is, turned so that higher is worse."""

import math
import re
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError, log, require_choice
from traitnet.data.cells import GAPS_AMONG_NUMBERS, PLAIN_NUMBER
from traitnet.data.consequences import Consequence
from traitnet.io.cohort.options import GeneOptions
from traitnet.io.tables import headings

NO_SCORE = "none"
# Searched for in a name without case or punctuation. The first that is found decides.
_WORSE = (
    ("higher", re.compile(r"rankscore|converted|^1sift|^ljb(?:sift|lrt)|fathmm(?:mkl|xf)")),
    ("lower", re.compile(r"(?<!snp)sift|lrt|provean|fathmm|esm(?:1|score|$)|popeve|benign")),
    (
        "higher",
        re.compile(
            r"revel|cadd|polyphen|pph2|alphamissense|primateai|meta(?:svm|lr|rnn)|mutpred|bayesdel"
            r"|mutation(?:assessor|taster)|clinpred|deogen|lists2|varity|condel|grantham|gerp|phylop"
            r"|phastcons|siphy|^(?:dbnsfp|score)?(?:mcap|vest\d?|g?mvp|mpc|dann|eigen|eve)(?:score|raw|$)"
            r"|pathogenicity|deleterious|damaging|harm"
        ),
    ),
)
_WRAPPED = re.compile(rf"(?:[^()]*\(|[^:]*:)?({PLAIN_NUMBER.pattern})\)?")
_BETWEEN = re.compile(r" *(?:[&;,]|%3B|\\x3b) *")
_MOST_SEEN, _AGREES, _DISAGREES = 100_000, 2, -3  # the last two in standard errors


class Score:
    """One score. If its name does not say which end is worse, the consequences must."""

    def __init__(self, options: GeneOptions, heading: str = "") -> None:
        self.name = heading or asked_score(options)
        require_choice("--worse", options.get("worse") or "higher", ("higher", "lower"))
        self._worse = options.get("worse") or worse_end(self.name)
        self._seen: list[tuple[int, float]] = []

    def worst_in(self, text: str, place: str = "") -> float:
        return number_in(text, self.name, place, min if self._worse == "lower" else max)

    def oriented(self, value: float, effect: Consequence) -> float:
        if not self._worse and value == value and len(self._seen) < _MOST_SEEN:
            self._seen.append((effect, value))
        return 1 - value if self._worse == "lower" else value

    def check(self) -> None:
        """Once all values are seen. A column called score is by definition worse where higher."""
        if not self._seen:
            return
        seen = pd.DataFrame(self._seen)
        ranks, agreement = seen[seen[0] != Consequence.UNSPECIFIED].rank(), 0.0
        if (ranks.nunique() > 1).all():
            agreement = ranks[0].corr(ranks[1]) * math.sqrt(len(ranks) - 1)
        if agreement < _DISAGREES:
            why = f"{self.name} is lower for variants with a worse consequence"
        elif agreement < _AGREES and headings.key(self.name) != "score":
            why = f"Neither its name nor the consequences tell which end of {self.name} is harmful"
        else:
            return
        raise InputError(
            f"{why}. Say which scores are worse with `--worse lower` or `--worse higher`, or add "
            f"`--score {NO_SCORE}`."
        )


def asked_score(options: GeneOptions) -> str:
    return "" if options.get("score") == NO_SCORE else options.get("score", "")


def worse_end(name: str) -> str | None:
    """'higher' or 'lower', for a score that is known by this name."""
    return next((end for end, names in _WORSE if names.search(headings.key(name))), None)


def number_in(
    text: str, name: str, place: str = "", pick: Callable[[Iterable[float]], float] = max
) -> float:
    """One of the numbers in `0.2`, `0.1&0.2`, `benign(0.2)` or `A:0.2`."""
    values = []
    for piece in _BETWEEN.split(text):
        if piece == "unknown(0)":  # PolyPhen's, where it has no prediction
            continue
        if match := _WRAPPED.fullmatch(piece):
            values.append(float(match[1]))
        elif piece not in GAPS_AMONG_NUMBERS:
            raise InputError(
                f"{place}{name} holds {text[:60]!r}, which is not a number. Name another."
            )
    return pick(values) if values else math.nan


def as_probabilities(scores: Floats) -> Floats:
    """Scores on another scale than 0 to 1, such as CADD's, become ranks."""
    if not ((scores < 0) | (scores > 1)).any():
        return scores
    log.info("The scores do not lie between 0 and 1, so their ranks are used.")
    ranks = pd.Series(scores).rank().to_numpy()
    return np.asarray((ranks - 0.5) / np.isfinite(ranks).sum())
