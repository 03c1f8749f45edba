"""The random streams that follow from one seed. No two uses share one."""

import zlib
from enum import IntEnum
from typing import Any

import numpy as np

DEFAULT_SEED = 0
_SALT_ROWS, _SALT_CELLS = 64, 2048


class Stream(IntEnum):
    """Stored runs repeat these numbers, so none may change. 0 is `default_rng(seed)` itself."""

    AER_SHOTS = 1
    PAULI_BASES = 2
    SPLIT = 3
    LOADED_DRAWS = 4
    TEST_ROWS = 5
    PAPER_ROWS = 6
    COUNTED_DRAWS = 8
    FIT_CIRCUITS = 9
    SIMULATED_SHOTS = 0x5107
    COUNTED_SHOTS = 0xC007


class MethodStream(IntEnum):
    """The streams of each method in one certificate."""

    SEARCH = 1
    DRAWS = 2


def generator(seed: int, stream: Stream, rows: Any = None) -> np.random.Generator:
    """That stream of the seed. With `rows`, other rows get another stream from the same seed."""
    if rows is None:
        return np.random.default_rng([seed, int(stream)])
    cells = np.asarray(rows[:_SALT_ROWS]).ravel()[:_SALT_CELLS].tolist()
    return np.random.default_rng([seed, int(stream), zlib.crc32(repr(cells).encode())])


def method_generator(seed: int, position: int, stream: MethodStream) -> np.random.Generator:
    """That stream of the method at `position` among those that share delta."""
    return np.random.default_rng([seed, position, int(stream)])
