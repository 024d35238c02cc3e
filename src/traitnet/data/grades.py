"""The order of a column's states, where they show it themselves."""

import re
from collections.abc import Callable, Sequence

Key = tuple[float, ...]

# From low to high. Words that are joined by a slash mean the same.
_SCALES = [
    "never/no/non/none/not, former/ex/past/previous/previously/formerly/quit/ever, "
    "occasional/some day, current/currently/active/yes/daily/every day",
    "very poor/very bad, poor/bad, fair/average, good, very good, excellent",
    "none/no/absent/zero, very low/lowest, low/lower/lo, low middle/lower middle, "
    "medium/mid/middle/med/moderate/intermediate/normal/average, upper middle, "
    "high/higher/hi/upper, very high/highest",
    "none/no/absent/normal/healthy/control/unaffected/asymptomatic, minimal/trace/very mild, "
    "mild/slight, moderate, moderately severe, severe/marked, very severe/extreme/profound, "
    "critical",
    "none/no/never/non/sedentary/inactive, light/little, moderate/medium, heavy/vigorous/intense",
    "never/none, rarely/seldom, occasionally, sometimes, often/frequently, very often/usually, "
    "always",
    "never/none, yearly, monthly, weekly, daily",
    "strongly disagree, disagree, somewhat disagree, neutral/neither/neither agree nor disagree, "
    "somewhat agree, agree, strongly agree",
    "much worse, worse, same/unchanged/no change/stable, better/improved, much better",
    "very small, small, medium, large, very large",
    "underweight/under, normal/normal weight/healthy/healthy weight/lean, overweight/over, "
    "obese/obesity, severely obese/morbidly obese",
    "no/none/negative/normal/healthy, borderline/prediabetes/prediabetic/pre diabetes/impaired, "
    "yes/positive/diabetes/diabetic",
    "none, primary, secondary, tertiary",
    "none/no, some, marked/much/a lot",
    "very dissatisfied, dissatisfied, neutral/neither, satisfied, very satisfied",
    "too little, about right, too much",
    "placebo/control/sham/untreated/unexposed, treated/treatment/active/drug/intervention/exposed",
    "first, second, third, fourth, fifth",
]
_NUMERALS = ("0", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x")
_STAGE = re.compile(r"(0|[ivx]+) ?([a-d]?)(\d?)")
_NUMBER = r"(?:(?<![\w.])-)?\d*\.?\d+"
_CODE = re.compile(rf"\(?({_NUMBER})\s*[-.:=)_]\s*[^\W\d]")  # as in "1 - poor"
_BELOW = re.compile(r"<=?|≤|under|below|less than|fewer than|up to|or less|or fewer")
_ABOVE = re.compile(r">=?|≥|\+|over|above|more than|at least|or more|plus")
_REFUSAL = re.compile(
    r"refus|unknown|missing|not (known|applicable|stated|sure)|do(n.?t| not) know"
)
_REFUSAL_CODE = re.compile(r"([789])\1*|9+[78]")
_NOTHING = ("none", "never", "no")


def graded(states: Sequence[str]) -> tuple[str, ...] | None:
    """The states from low to high, or None unless numbers or the usual words tell that."""
    if _holds_refusals(states):
        return None
    readings: list[Callable[[Sequence[str]], list[Key] | None]] = [_numbers, _words, _stages]
    for reading in (*readings, _codes, _ranges_with_commas):
        keys = reading([state.casefold().replace("\N{MINUS SIGN}", "-") for state in states])
        if keys and len(set(keys)) == len(states):
            return tuple(state for _, state in sorted(zip(keys, states, strict=True)))
    return None


def _holds_refusals(states: Sequence[str]) -> bool:
    """Whether some states look like a survey's non-answers, as in 1, 2, 7, 9 or "9 - refused"."""
    codes = [state for state in states if _REFUSAL_CODE.fullmatch(state)]
    answers = {*states} - {*codes}
    apart = len(codes) > 1 and bool(answers) and answers <= {*"012345"}
    return apart or any(_REFUSAL.search(state.casefold()) for state in states)


def _numbers(labels: Sequence[str]) -> list[Key] | None:
    try:
        return [(float(label),) for label in labels]
    except ValueError:
        return None


def _phrases(labels: Sequence[str]) -> list[list[str]]:
    """The labels' words as they are, and without those that all have, such as stage or smoker."""
    spaced = (re.sub(r"^(non|ex)(?=smok|drink)", r"\1 ", label) for label in labels)
    words = [re.findall(r"[^\W_]+", label) for label in spaced]
    shared = {word for word in words[0] if all(word in others for others in words)}
    shared |= {"smoker", "smokers", "smoked", "smokes", "smoking", "drinker"}
    return [[" ".join(w for w in x if w not in left) for x in words] for left in (set(), shared)]


def _words(labels: Sequence[str]) -> list[Key] | None:
    for phrases in _phrases(labels):
        for scale in _SCALES:
            ranks = {x: i for i, alike in enumerate(scale.split(", ")) for x in alike.split("/")}
            if len({ranks[x] for x in phrases if x in ranks}) == len(phrases):
                return [(ranks[phrase],) for phrase in phrases]
    return None


def _stages(labels: Sequence[str]) -> list[Key] | None:
    """Roman numerals, perhaps with a letter, as in IIB."""
    found = [_STAGE.fullmatch(phrase) for phrase in _phrases(labels)[1]]
    keys: list[Key] = [
        (_NUMERALS.index(x[1]), *map(ord, x[2] + x[3])) for x in found if x and x[1] in _NUMERALS
    ]
    return keys if len(keys) == len(labels) else None


def _codes(labels: Sequence[str]) -> list[Key] | None:
    keys: list[Key] = [(float(x[1]),) for x in map(_CODE.match, labels) if x]
    return keys if len(keys) == len(labels) else None


def _ranges_with_commas(labels: Sequence[str]) -> list[Key] | None:
    """The comma of 2,600 may group thousands or mark decimals. Both must give one order."""
    grouped, decimal = (
        _ranges([re.sub(r"(?<=\d),(?=\d{3})", mark, label) for label in labels])
        for mark in ("", ".")
    )
    if not (grouped and decimal):
        return None
    ranks = [[sorted(keys).index(key) for key in keys] for keys in (grouped, decimal)]
    return grouped if ranks[0] == ranks[1] else None


def _ranges(labels: Sequence[str]) -> list[Key] | None:
    """Such as <18, 18-25 and 25+, or T1 and T2. Their other words, such as units, must agree."""
    keys, others = list[Key](), set[str]()
    for label in labels:
        numbers = [float(number) for number in re.findall(_NUMBER, label)]
        if label in _NOTHING:
            keys.append((-float("inf"),))
        elif not numbers:
            return None
        else:
            side = bool(_ABOVE.search(label)) - bool(_BELOW.search(label))
            keys.append((numbers[0], side if len(numbers) == 1 else 0.5))
            bare = re.sub(r"\bto\b|s\b", "", _ABOVE.sub("", _BELOW.sub("", label)))
            others.add("".join(re.findall(r"[^\W\d_]", bare)))
    return keys if len(others - {""}) <= 1 else None
