"""Chooses Aer's simulation method for a circuit, or refuses one that none can hold."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qiskit_genbound import limits
from qiskit_genbound.errors import LimitError
from qiskit_genbound.models.program import Op, is_unitary
from qiskit_genbound.threads import thread_count

# Aer seeds shot j of a PUB's row i with seed + 2113 i + j, so where noise is sampled shot by shot,
# neighbouring rows share random numbers beyond 2,113 shots.
# Drawing it is slow too, and parts far smaller than that keep a progress bar moving.
TRAJECTORY_SHOTS = 256
# Each call takes a seed of its own, so this must not follow the number of threads.
TRAJECTORY_ROWS = 2
# Aer's Sampler holds every shot of a call as a Python string.
EXECUTIONS_A_CALL = 2_000_000
_SMALL_STATEVECTOR = 14
_MOST_CROSSINGS = 8


def aer_method(ops: Sequence[Op], wires: Sequence[int]) -> str:
    """The method for `ops` on a circuit whose qubits are `wires`, in that order."""
    unitary = is_unitary(ops)
    if len(wires) <= (_SMALL_STATEVECTOR if unitary else limits.MIXED_QUBITS):
        return "statevector" if unitary else "density_matrix"
    position = {wire: index for index, wire in enumerate(wires)}
    crossings = np.zeros(len(wires))
    for op in ops:
        if is_unitary([op]):
            places = [position[wire] for wire in op.qubits]
            crossings[min(places) : max(places)] += 1
    if crossings.max() <= _MOST_CROSSINGS:
        return "matrix_product_state"
    if len(wires) <= limits.PURE_QUBITS:
        return "statevector"
    raise LimitError(
        f"the observable depends on {len(wires)} entangled qubits, past Aer's limit of "
        f"{limits.PURE_QUBITS}; use a local observable or fewer layers"
    )


def check_total_shots(shots: int) -> None:
    """Refuse a call that would keep Aer drawing shots for hours."""
    way_out = "use fewer, or the Simulator, whose time does not grow with them"
    limits.check_count(shots, limits.AER_SHOTS, "shots in one call to Aer", way_out)


def aer_options(method: str) -> dict[str, Any]:
    """`AerSimulator` options. A PUB's rows run side by side, where the method allows that."""
    threads = thread_count()
    rows = 1 if method == "matrix_product_state" else threads
    return {"method": method, "max_parallel_threads": threads, "max_parallel_experiments": rows}


def samples_trajectories(ops: Sequence[Op], method: str) -> bool:
    """Whether Aer would draw this circuit's noise shot by shot."""
    return method != "density_matrix" and not is_unitary(ops)
