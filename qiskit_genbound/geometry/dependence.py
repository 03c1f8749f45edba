"""From the directions in which a state does not move to the weights that it can do without."""

from collections.abc import Mapping, Sequence

import numpy as np

from qiskit_genbound.checks import Array

_NEGLIGIBLE = 1e-4
_NAMED, _NAMED_PARTNERS = 8, 3


def dependents(null_space: Array) -> dict[int, list[int]]:
    """One weight for each column, with the kept weights that together have the same effect.

    Where several could go, the last does, unless it has only a small part in the direction.
    """
    rest, dropped = null_space.copy(), []
    for _ in range(null_space.shape[1]):
        parts = np.linalg.norm(rest, axis=1)
        dropped.append(int(np.flatnonzero(parts >= parts.max() / 2)[-1]))
        unit = rest[dropped[-1]] / parts[dropped[-1]]
        rest -= np.outer(rest @ unit, unit)
    dropped.sort()
    amounts = np.abs(null_space @ np.linalg.inv(null_space[dropped]))
    amounts[dropped] = 0
    return {
        k: np.flatnonzero(column > _NEGLIGIBLE).tolist() for k, column in zip(dropped, amounts.T)
    }


def redundancy_words(redundant: Mapping[str, Sequence[str]]) -> str:
    """What each of the first few does."""
    said = []
    for name, others in list(redundant.items())[:_NAMED]:
        mix = ", ".join(others) if len(others) <= _NAMED_PARTNERS else f"{len(others)} others"
        repeats = f"only repeats a mix of {mix}" if len(others) > 1 else f"only repeats {mix}"
        said.append(f"{name} {repeats if others else 'has no effect'}")
    more = f"; and {len(redundant) - _NAMED} more" if len(redundant) > _NAMED else ""
    return "; ".join(said) + more
