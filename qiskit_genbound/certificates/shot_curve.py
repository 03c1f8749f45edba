"""The certified error at each of several numbers of shots."""

from collections.abc import Sequence
from typing import Any

from qiskit_genbound import checks
from qiskit_genbound.certificates.certificate import Certificate
from qiskit_genbound.certificates.certify import certify
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.runner import Simulator


def error_against_shots(
    model: Model,
    X: Any,
    y: Any,
    runner: Runner,
    shots: Sequence[int] = (1, 5, 15, 101, 1001),
    delta: float = 0.05,
    seed: int | None = None,
    **options: Any,
) -> dict[int, Certificate]:
    """A certificate for each number of shots, in simulation of the runner's noise.

    `delta` is split between them, so all hold together and any one may be picked afterwards.

    Args:
        model: The circuit, with its inputs, weights and observables.
        X: As for `certify`.
        y: A label for each row, or for regression a number.
        runner: Whose noise counts. Its own shots are not used.
        shots: The numbers of shots to try.
        delta: The chance that any of the certificates is false.
        seed: As for `certify`.
        options: Passed to `certify`.

    Returns:
        The certificates, by their shots.

    Raises:
        GenboundError: As for `certify`.
    """
    share, seed = (
        checks.fraction("delta", delta) / max(len(shots), 1),
        runner.split_seed if seed is None else seed,
    )
    runners = {count: Simulator(runner.noise, count, seed) for count in shots}
    return {
        count: certify(model, X, y, r, delta=share, seed=seed, **options)
        for count, r in runners.items()
    }
