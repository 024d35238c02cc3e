"""The score of each MCMC chain along its way, to show whether the chains agree."""

import numpy as np

from traitnet._core.errors import InputError, counted
from traitnet.learning.search.mcmc import Diagnostics
from traitnet.network.network import Network
from traitnet.plotting.parts.canvas import Canvas
from traitnet.plotting.parts.colours import state_colour
from traitnet.plotting.parts.focus import Focus
from traitnet.plotting.parts.legends import caption, line_key

_MOST_CHAINS = 8


def traces(network: Network, canvas: Canvas, focus: Focus) -> None:
    try:
        found = Diagnostics(**network.provenance["mcmc"])
        scores, converged = np.array(found.traces, dtype=float, ndmin=2), found.converged
        best = scores.max()
    except (KeyError, TypeError, ValueError):
        raise InputError(
            "This model has no MCMC traces to draw. Learn it with `--method mcmc`."
        ) from None
    below, chains = scores[:_MOST_CHAINS] - best, len(scores)
    ax, beside = canvas.given, None
    if ax is None:
        ax, beside = canvas.sized(6.8, 2.9).subplots(1, 2, sharey=True, width_ratios=(5, 1))
        beside.set(xticks=[], xlabel="Frequency")
    bins = np.histogram_bin_edges(below, 20).tolist()
    for number, trace in enumerate(below):
        colour = state_colour(number)
        ax.plot(np.linspace(0, 100, len(trace)), trace, color=colour, lw=0.6, alpha=0.85)
        if beside:
            beside.hist(trace, bins, orientation="horizontal", histtype="step", color=colour)
    ax.set(xlim=(0, 100), xlabel="Progress after burn-in (%)", ylabel="Score, from the best drawn")
    verdict = "agree" if converged else "have not converged"
    caption(
        canvas,
        f"The {counted(chains, 'MCMC chain')} {verdict}",
        f"R-hat is {found.r_hat:.3f}, and the largest standard error of an edge's support is "
        f"{found.disagreement:.3f}.",
        f"The first {_MOST_CHAINS} are drawn." if chains > _MOST_CHAINS else "",
        keys=[line_key(f"chain {i + 1}", color=state_colour(i)) for i in range(len(below))],
    )
