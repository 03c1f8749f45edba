"""`fit_twin`, and the simulator that it returns."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from qiskit_genbound import limits
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.geometry.budget import ShotBudget
from qiskit_genbound.geometry.point import Point
from qiskit_genbound.geometry.twin_fit.circuits import Counts, take_counts
from qiskit_genbound.geometry.twin_fit.family import Family, by_site
from qiskit_genbound.geometry.twin_fit.goodness import Goodness, directed_tests, outcome_tests
from qiskit_genbound.geometry.twin_fit.prior import FittedRates, posterior
from qiskit_genbound.models.fitted_noise import FittedNoise
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.noise import Noise
from qiskit_genbound.runners.protocol import Runner, check_call
from qiskit_genbound.simulator.runner import Simulator, exact_twin

_MOST_STEPS, _MOST_DERIVATIVES = 12, 3
_COSTLY_WIDTH = 7
# In units of chi-square: a step that moves the prediction by less is the last.
_SETTLED, _NEARLY_LINEAR = 1.0, 300.0
_REPLICAS = 300
# In counts. An outcome that is expected less often than this has no normal noise.
_RARE = 3
# An exact runner's outcomes are weighed as if each circuit had this many shots.
_EXACT_SHOTS = 10**7


class FittedTwin(Simulator):
    """An exact `Simulator` whose noise was fitted to counts. What it gives is model-based.

    Attributes:
        fit: How well it explains those counts, allowing for the rates that were fitted to them.
    """

    noise: FittedNoise

    def __init__(
        self, base: Noise, family: Family, found: FittedRates, fit: Goodness, runner: Runner
    ) -> None:
        super().__init__(FittedNoise(base, by_site(family.rates, found.rates)), seed=runner.seed)
        self.seeded, self.fit = runner.seeded, fit
        self._rates, self._least, self._posterior, self._checks = (
            family.rates,
            family.least,
            found,
            0,
        )

    @property
    def rates(self) -> dict[str, dict[str, float]]:
        """For each place, such as "pair 0 1", what was added to the first twin's noise."""
        return {
            " ".join(map(str, (s.name, *s.wires))): kinds for s, kinds in self.noise.rates.items()
        }

    def describe(self) -> str:
        return "Simulator with fitted noise, exact values"

    def check(
        self, model: Model, weights: Any, X: Any, runner: Runner, total_shots: int | None = None
    ) -> Goodness:
        """Test the twin on fresh counts, of other circuits around these weights and rows.

        It warns if they contradict the twin, as they will once a device has drifted.

        Args:
            model: The circuit that it was fitted to.
            weights: A value for each of the model's weights.
            X: Rows of angles, with a column for each of the model's inputs.
            runner: What is measured.
            total_shots: The most shots in all; by default each circuit takes the runner's number.

        Returns:
            How well the twin explains them.

        Raises:
            GenboundError: The twin was fitted to another circuit or other qubits.
        """
        point, budget = (
            checked_point(model, weights, X, runner),
            ShotBudget.of(runner, None, total_shots),
        )
        family = _family(point, runner, self.noise.base)
        if family.rates != self._rates:
            raise GenboundError(
                "the twin was fitted to another circuit or other qubits; fit it again"
            )
        self._checks += 1
        counts = take_counts(point, runner, self, family, budget, self._checks)
        at = self._posterior.rates, counts.circuits
        chances, slopes = family.chances(*at), family.slopes(*at)
        replicas = _replicas(counts, chances, slopes[: len(family.rates)], self._posterior.root)
        residual = counts.frequencies - chances
        return _warned(_goodness(family, counts, chances, slopes, residual, replicas))

    def plausible(self, count: int) -> Iterator[Simulator]:
        """Twins of one copy whose scatter is the fit's uncertainty, if its kinds are right."""
        found, draws = (
            self._posterior,
            np.random.default_rng(0).standard_normal((count, len(self._least))),
        )
        vectors = np.maximum(found.rates + draws @ found.root.T, self._least)
        return (
            Simulator(FittedNoise(self.noise.base, by_site(self._rates, v), copies=1))
            for v in vectors
        )


def fit_twin(
    model: Model,
    weights: Any,
    X: Any,
    runner: Runner,
    twin: Runner | None = None,
    total_shots: int | None = None,
) -> FittedTwin:
    """Fit the twin's noise, readout included, to 96 circuits on the runner.

    Args:
        model: The circuit, on at most 9 qubits. The rates belong to its gates and qubits.
        weights: Where some of the circuits are. The rates carry over to other weights.
        X: Their rows, of which the first seven are used.
        runner: What is measured.
        twin: The noise to start from; by default the runner's own model, `exact_twin(runner)`.
        total_shots: The most shots in all; by default each circuit takes the runner's number.

    Returns:
        An exact `Simulator`. Its `fit` says how well it explains the counts, and a warning is given
        if they contradict it.

    Raises:
        LimitError: The circuit is too wide. Nothing has been sent then.
        GenboundError: `total_shots` is too few for the circuits.

    Example:
        >>> device = gb.Simulator(gb.Depolarizing(0.02, "gates"), shots=1000, seed=0)
        >>> guess = gb.Simulator(gb.Depolarizing(0.01, "gates"))
        >>> twin = gb.fit_twin(gb.paper_model(2), np.ones(12), [[0.3, 0.5]], device, guess)
        >>> twin.fit.contradicted
        False
    """
    point = checked_point(model, weights, X, runner)
    fitted = measure_fit(
        point, runner, checked_twin(twin, runner), ShotBudget.of(runner, None, total_shots)
    )()
    _warned(fitted.fit)
    return fitted


def checked_point(model: Model, weights: Any, X: Any, runner: Runner) -> Point:
    """The first arguments of a call."""
    check_call(model, runner)
    return Point(model, model.check_weights(weights), model.check_rows(X))


def checked_twin(twin: Any, runner: Runner) -> Runner:
    """The twin of a call."""
    if not isinstance(twin, Runner | None):
        raise GenboundError(f"twin must be a Simulator, such as Simulator(noise), not {twin!r}")
    return twin or exact_twin(runner)


def measure_fit(
    point: Point, runner: Runner, twin: Runner, budget: ShotBudget
) -> Callable[[], FittedTwin]:
    """Take the shots, and return what fits the twin to them."""
    # A fit of a fit would count on the first one's guesses as if they were calibrated.
    base = twin.noise.base if isinstance(twin.noise, FittedNoise) else twin.noise
    family = _family(point, runner, base)
    counts = take_counts(point, runner, twin, family, budget, 0)
    return lambda: FittedTwin(base, family, *_fitted(family, counts), runner)


def _family(point: Point, runner: Runner, base: Noise) -> Family:
    way_out = 'use method="windows" for bounds on the diagonal'
    limits.check_count(point.model.n_qubits, limits.MIXED_QFIM_QUBITS, "qubits to fit", way_out)
    family = Family(point.programs(Simulator(base)), not runner.corrects_readout)
    limits.check_count(family.width, limits.MIXED_QFIM_QUBITS, "qubits, with routing,", way_out)
    limits.check_array(
        len(family.rates + family.probes) * 4**family.width // 2, "fitting this twin", way_out
    )
    return family


def _fitted(family: Family, counts: Counts) -> tuple[FittedRates, Goodness]:
    """Gauss-Newton steps on the multinomial likelihood."""
    rates, shots = np.zeros(len(family.rates)), counts.shots or _EXACT_SHOTS
    chances, moved, derivatives = family.chances(rates, counts.circuits), np.inf, 0
    for step in range(_MOST_STEPS):
        affordable = family.width < _COSTLY_WIDTH or derivatives < _MOST_DERIVATIVES
        if moved > _NEARLY_LINEAR and affordable:
            slopes, derivatives = family.slopes(rates, counts.circuits), derivatives + 1
        # At first, an outcome that the twin calls impossible must not decide the fit.
        floor = 0.3 / shots + 0.1 ** (step + 1) / chances.shape[1]
        weights = (shots / (chances.clip(0) + floor)).ravel()
        flat = slopes[: len(rates)].reshape(len(rates), -1).astype(float)
        curvature = flat * weights @ flat.T
        pull = flat @ (weights * (counts.frequencies - chances).ravel()) + curvature @ rates
        found = posterior(family, curvature, pull)
        moved, rates = (found.rates - rates) @ curvature @ (found.rates - rates), found.rates
        chances = family.chances(rates, counts.circuits)
        if step and moved < _SETTLED:
            break
    # What a linear fit leaves of the counts, and of replicas of them.
    own = (counts.frequencies - chances).ravel() + rates @ flat
    replicas = _replicas(counts, chances, slopes[: len(rates)], found.prior)
    left = np.vstack([own, replicas.reshape(_REPLICAS, -1)])
    left -= (left * weights @ flat.T) @ found.root @ found.root.T @ flat
    left = left.reshape(-1, *chances.shape)
    return found, _goodness(family, counts, chances, slopes, left[0], left[1:])


def _replicas(counts: Counts, chances: Array, slopes: Array, root: Array) -> Array:
    """Residuals as shot noise and rates with that root of their covariance would leave them."""
    random, shots = np.random.default_rng(0), max(round(counts.shots or _EXACT_SHOTS), 1)
    chances = chances.clip(0) / chances.clip(0).sum(axis=1, keepdims=True)
    drawn = random.multinomial(shots, chances, (_REPLICAS, len(chances))) / shots
    rates = random.standard_normal((_REPLICAS, len(root))) @ root.T
    return drawn - chances + np.tensordot(rates, slopes, 1)


def _goodness(
    family: Family, counts: Counts, chances: Array, slopes: Array, residual: Array, replicas: Array
) -> Goodness:
    probes = slopes[len(family.rates) :]
    # Each kind is also probed at all its sites at once.
    kinds = np.array([kind for _, kind in family.probes])
    shared = np.tensordot(np.unique(kinds)[:, None] == kinds, probes, 1)
    directions = np.concatenate([probes, shared]) / (
        chances.clip(0) + _RARE / (counts.shots or _EXACT_SHOTS)
    )
    overall = outcome_tests(counts.frequencies - chances, chances, replicas)
    tails = [*overall[0], *directed_tests(residual, directions, replicas)]
    return Goodness(min(min(tails) * len(tails), 1.0), overall[1], counts.spent, len(chances))


def _warned(fit: Goodness) -> Goodness:
    if fit.contradicted:
        warnings.warn(str(fit), stacklevel=3)
    return fit
