"""Small random damage to a text file."""

import re


def mangled(text, rng):
    pieces = re.findall(r"[\w.+-]+|\s+|.", text)
    odd = ["", "-1", "0", "1e999", "1e300", "9" * 30, "null", "[]", "{}", "()", '"', "/*", "%"]
    odd += ["\n", ",", ";", "\t", "-", "NA", "\0", "é", "1,5", "inf", "\r", "./.", "0|7"]
    for _ in range(rng.randint(1, 2)):
        at = rng.randrange(len(pieces))
        span = rng.choice([0, 1, 1, 1, 1, 6, 40])
        pieces[at : at + span] = [rng.choice(rng.choice([odd, pieces]))]
    return "".join(pieces)
