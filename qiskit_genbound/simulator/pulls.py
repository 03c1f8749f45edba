"""Which outputs a kernel's backward pass serves: one of them, or a weighted sum of all."""

from typing import Any

from qiskit_genbound.checks import Array
from qiskit_genbound.simulator.lanes import gather, inlined, splat


@inlined
def gradient_passes(outputs: int, jacobian: Array, pulls: Array) -> tuple[int, int]:
    """The passes for each row, and the derivatives that each finds. Values alone take one."""
    passes = outputs if jacobian.shape[2] and not len(pulls) else 1
    return passes, jacobian.shape[2] // passes


@inlined
def outputs_in(which: int, passes: int, outputs: int) -> range:
    """The outputs of that pass."""
    return range(outputs) if passes == 1 else range(which, which + 1)


@inlined
def pull_on(pulls: Array, row: int, output: int, lanes: Any) -> Any:
    """The factor on an output's gradient, for the tile from `row` on."""
    return gather(pulls, row, len(pulls) - 1, output, lanes) if len(pulls) else splat(1.0, lanes)
