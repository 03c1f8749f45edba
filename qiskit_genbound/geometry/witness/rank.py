"""How many directions a measured witness shows to be there, and what the rest would take."""

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.geometry.shot_fisher import noise_level

_REPLICAS = 48
# The noise pulls the smallest eigenvalue down too, and more shots get a smaller ridge.
_CLEARANCE = 2.2


def resolved_rank(
    value: Array, expected: Array, noise: Array, most: int
) -> tuple[int, float, float]:
    """The rank shown, about the least eigenvalue that could show, and a factor for the shots.

    A weak direction has a small L and so little noise. The test is therefore made where the twin's
    `expected` witness is the identity, on its leading axes, which the counts did not choose. By
    Weyl's inequality, noise lifts no more eigenvalues above its own norm than W has positive ones,
    and W has no more than the QFIM. With that factor more shots, `most` axes would be resolved.
    """
    sizes, axes = np.linalg.eigh(expected)
    most = min(most, int(np.sum(sizes > 1e-13 * max(sizes[-1], 1e-10))))
    if not most:
        return 0, 0.0, 1.0
    scaled = axes[:, : -most - 1 : -1] / np.sqrt(sizes[: -most - 1 : -1])
    value, noise = scaled.T @ value @ scaled, scaled.T @ noise[:_REPLICAS] @ scaled

    def test(count: int) -> tuple[int, float]:
        level = noise_level(np.linalg.eigvalsh(noise[:, :count, :count])[:, -1])
        return int(np.sum(np.linalg.eigvalsh(value[:count, :count]) > max(level, 1e-6))), level

    resolved, level = test(most)
    high = most
    while high - resolved > 1:
        middle = (resolved + high + 1) // 2
        found = test(middle)[0]
        resolved, high = max(resolved, found), high if found == middle else middle
    return resolved, level**2 * sizes[-most], (_CLEARANCE * level) ** 2
