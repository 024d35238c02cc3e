"""Random streams, each named for its use so that no two uses share their numbers."""

import zlib

import numpy as np

from traitnet._core.errors import require_whole


def check_seed(seed: int) -> None:
    require_whole("--seed", seed, 0, 2**63 - 1)


def random_stream(seed: int, name: str, *task: int) -> np.random.Generator:
    """The generator of one use and one task, the same whatever else runs, and wherever."""
    check_seed(seed)
    key = zlib.crc32(name.encode()), *task
    return np.random.default_rng(np.random.SeedSequence(int(seed), spawn_key=key))
