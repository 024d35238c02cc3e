"""Names, numbers and findings as a figure writes them."""

import re
from collections.abc import Iterable, Mapping
from os.path import commonprefix

from traitnet._core.errors import counted, listing
from traitnet.data.genome import Locus
from traitnet.experiments.findings import Finding
from traitnet.experiments.perturb import Effect
from traitnet.network.network import Network
from traitnet.network.nodes import Node
from traitnet.plotting.parts.colours import Scale

JSI = "Signed Jeffreys information"
UNKNOWN_DIRECTIONS = "depends on unknown directions"
SEPARATED_TEXT = "separated: does not respond in this network"
MINUS = "\N{MINUS SIGN}"


def short(name: str, most: int = 40) -> str:
    """A long name loses its middle, since names in a family tend to differ at the end."""
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    if len(name) <= most:
        return name
    return f"{name[: most // 2]}…{name[most // 2 + 1 - most :]}"


def distinct(names: Iterable[str], most: int = 40) -> dict[str, str]:
    """Each name's `short` form, or one around where it differs from those with the same form."""
    alike: dict[str, list[str]] = {}
    labels = dict.fromkeys(names, "")
    for name in labels:
        alike.setdefault(short(name, most), []).append(name)
    for label, family in alike.items():
        if len(family) == 1 or len(max(family, key=len)) <= most:
            labels |= dict.fromkeys(family, label)
            continue
        start = len(commonprefix(family))  # noqa: RUF071
        shared_end = len(commonprefix([name[start:][::-1] for name in family]))  # noqa: RUF071
        for name in family:
            first = max(start - most // 2, 0)
            end = max(len(name) - shared_end, first + most - 2)
            part = name[first:end]
            labels[name] = "…" * (first > 0) + short(part, len(part)) + "…" * (end < len(name))
    return labels


def folded(name: str, width: int = 20) -> list[str]:
    """The lines of a name, broken after punctuation where there is some."""
    rest, lines = short(name, 3 * width), []
    while len(rest) > width:
        breaks = [found.end() for found in re.finditer(r"[ _.:/|,;-]", rest[:width])]
        end = breaks[-1] if breaks and breaks[-1] > width // 3 else min(width, len(rest) - 4)
        lines.append(rest[:end].rstrip())
        rest = rest[end:]
    return [*lines, rest]


def number(value: float, digits: int = 3) -> str:
    text = f"{value:,.0f}" if 10**digits <= abs(value) < 1e10 else f"{value + 0.0:.{digits}g}"
    return text.replace("-", MINUS)


def signed(value: float) -> str:
    return "+" * bool(value > 0) + number(value)


def percent(probability: float) -> str:
    """Only certainty reads as 0% or 100%."""
    if 1e-12 < probability < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= probability < 1 - 1e-12 else f"{probability:.0%}"


def chance(node: Node, probability: float) -> str:
    """A small risk keeps two digits, as a change from 0.1% to 0.4% matters."""
    if node.has_liability and 1e-6 < probability < 0.0995:
        return f"{100 * probability:#.2g}%"
    return percent(probability)


def tick_labels(scale: Scale) -> list[str]:
    labels = [number(tick) for tick in scale.ticks]
    if len(labels[1]) > 6:
        labels[1] = labels[-2] = ""
    if scale.clipped:
        labels[0], labels[-1] = f"≤ {labels[0]}", f"≥ {labels[-1]}"
    return labels


def state_text(state: str) -> str:
    """A state, ahead of its probability."""
    return f"{'state ' if state[:1].isdigit() else ''}{short(state, 20)}:"


def finding_text(node: Node, finding: Finding) -> str:
    if isinstance(finding, Mapping):
        return short(", ".join(f"{state}:{weight}" for state, weight in finding.items()), 24)
    if node.states:
        return short(str(finding), 24)
    parts = finding if isinstance(finding, list | tuple) else re.split(r"\+/?-|±", str(finding))
    return " ± ".join(number(float(str(part).replace(MINUS, "-")), 4) for part in parts)


def marker_place(name: str, network: Network) -> str:
    """Where in the genome a node comes from, if it does."""
    is_ancestry = any(name in scores.weights for scores in network.scores)
    return "ancestry" if is_ancestry else locus_text(name, network.loci.get(name))


def locus_text(name: str, locus: Locus | None) -> str:
    """Such as "chr3: 81.8 Mb"; empty for a marker without a position, or whose name gives it."""
    if locus is None or not locus.chromosome:
        return ""
    if locus.in_base_pairs and re.search(rf"\D{locus.physical or 0:.0f}(?!\d)", name):
        return ""
    place, position = f"chr{short(locus.chromosome.removeprefix('chr'), 12)}", locus.position
    if position is None:
        return place
    if not locus.in_base_pairs:
        return f"{place}: {position:.1f} {'cM' if locus.by_cm else 'Mb'}"
    return (
        f"{place}: {position / 1e6:.2f} Mb"
        if position >= 1e6
        else f"{place}: {position / 1e3:.4g} kb"
    )


def factor_note(network: Network) -> str:
    factors = sum(cause.kind == "factor" for cause in network.hidden)
    return (
        f"Allows for {counted(factors, 'hidden factor')} behind all the traits, not drawn."
        if factors
        else ""
    )


def network_title(network: Network) -> str:
    nodes, edges = counted(len(network.nodes), "node"), counted(len(network.edges), "edge")
    return f"Network of {nodes} and {edges}"


def effect_title(effect: Effect) -> str:
    findings = conditions(effect.network, effect.given, effect.do)
    if effect.versus:
        findings += f" versus {_some(effect.network, effect.versus)}"
    return f"Effect of {findings}" if findings else "Beliefs without evidence"


def conditions(network: Network, given: Mapping[str, Finding], do: Mapping[str, Finding]) -> str:
    """Such as "observing Tlr12 = 1 and setting Ak2 = 0"."""

    verbs = {"observing": given, "setting": do}
    return " and ".join(f"{verb} {_some(network, found)}" for verb, found in verbs.items() if found)


def sides(effect: Effect) -> tuple[str, str]:
    """What `before` and `after` are called: in a contrast, by their findings."""
    if not effect.versus:
        return "before", "after"
    findings = {**effect.given, **effect.do}
    compared = {name: findings[name] for name in effect.versus}
    return _some(effect.network, effect.versus), _some(effect.network, compared)


def _some(network: Network, findings: Mapping[str, Finding]) -> str:
    return listing((f"{short(n)} = {finding_text(network[n], x)}" for n, x in findings.items()), 3)
