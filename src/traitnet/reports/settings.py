"""Of the settings that a model records, those that had a part in making it."""

from collections.abc import Mapping
from typing import Any

from traitnet.network.network import Network
from traitnet.reports.page import flattened

# A setting that counts only under some values of another.
_ONLY_WITH = {
    "score penalty": ("score name", "ebic bic aic"),
    "score iss": ("score name", "bdeu bge"),
    "search width": ("search method", "tabu beam"),
    **dict.fromkeys(("alphas", "test"), ("search method", "pc")),
    **dict.fromkeys(("members", "chains", "steps"), ("search method", "mcmc")),
}
# A setting that does nothing at this value.
_IDLE = {
    "score extra": "0",
    "bootstrap": "0",
    "all markers": "no",
    "constraints adjust": "no",
    "constraints genotype edges": "yes",
    "constraints use roles": "yes",
}


def used_settings(network: Network) -> dict[str, str]:
    settings = network.provenance.get("settings", {})
    terms: Mapping[str, Any] = settings if isinstance(settings, dict) else {"settings": settings}
    texts = flattened(terms)
    unused = {term for term, value in _IDLE.items() if texts.get(term) == value}
    for term, (other, values) in _ONLY_WITH.items():
        if texts.get(other) not in values.split():
            unused.add(term)
    return {term: text for term, text in texts.items() if term not in unused}
