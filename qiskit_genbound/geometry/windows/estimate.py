"""Shares the shots between both ends of the bracket, and puts the result together."""

from collections.abc import Callable

import numpy as np

from qiskit_genbound import limits
from qiskit_genbound.checks import Array
from qiskit_genbound.geometry.budget import Record, ShotBudget, settled
from qiskit_genbound.geometry.diagonal import FisherDiagonal
from qiskit_genbound.geometry.fisher import Fisher
from qiskit_genbound.geometry.point import Point
from qiskit_genbound.geometry.windows.choice import LARGEST, choose_windows, in_decks
from qiskit_genbound.geometry.windows.lower import Deck, exact_lower_ends
from qiskit_genbound.geometry.windows.upper import (
    FEWEST_PARTS,
    generator_requests,
    upper_ends,
)
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.streams import Stream, generator

# Of the shifted circuits' shots, those that the unshifted ones and the upper ends get besides.
_CENTRE_SHARE, _UPPER_SHARE = 0.3, 0.06
_MOST_PARTS = 64
# A window's size, and the digits of its bases, from the tightest to the cheapest.
_LADDER = ((LARGEST, 4), (LARGEST, 3), (4, 3), (2, 3))


def measure_windows(
    point: Point, runner: Runner, twin: Runner, budget: ShotBudget
) -> Callable[[], Fisher]:
    """Take the shots, and return what turns them into the bounds."""
    if budget.exact:
        return lambda: _exact(point, runner, twin)
    record = settle_windows(point, runner, twin, budget)
    decks, shots = list(map(Deck.from_record, record["decks"])), record["shots"]
    asked = [
        deck.requests(point, runner, runs, shots) for deck, runs in zip(decks, record["repeats"])
    ]
    stopped = generator_requests(point, runner, record["stages"], record["parts"], shots)
    readings = runner.measure(point.model, [*(each for pair in asked for each in pair), *stopped])

    def finish() -> Fisher:
        lower, errors = np.zeros(point.model.n_weights), [np.zeros((1, point.model.n_weights))]
        for k, (deck, requests) in enumerate(zip(decks, asked)):
            value, scatter = deck.estimate(
                point, runner, twin, requests, readings[2 * k : 2 * k + 2]
            )
            lower, errors = lower + value, [*errors, scatter]
        upper = upper_ends(point, runner, stopped, readings[2 * len(decks) :])
        spent = sum(reading.spent for found in readings for reading in found)
        return FisherDiagonal.of((lower, np.concatenate(errors)), upper, len(point.X), spent)

    return finish


def settle_windows(point: Point, runner: Runner, twin: Runner, budget: ShotBudget) -> Record:
    """The windows, the circuits and their shots."""
    call = point.model, point.angles, budget, runner, twin
    return settled("windows", *call, lambda: _choose(point, runner, twin, budget))


def _exact(point: Point, runner: Runner, twin: Runner) -> Fisher:
    requests = generator_requests(
        point, runner, point.stages(runner, point.slots), FEWEST_PARTS, None
    )
    upper = upper_ends(point, runner, requests, runner.measure(point.model, requests))[0]
    lower = exact_lower_ends(point, runner, twin, choose_windows(point, twin, LARGEST))
    nothing: Array = np.zeros((1, len(lower)))
    return FisherDiagonal.of((lower, nothing), (upper, nothing), len(point.X), 0)


def _choose(point: Point, runner: Runner, twin: Runner, budget: ShotBudget) -> Record:
    rows, copies, stages = (
        len(point.X),
        len(point.programs(runner)),
        point.stages(runner, point.slots),
    )
    windows = {}
    for size, digits in _LADDER:
        if size not in windows:
            windows[size] = in_decks(choose_windows(point, twin, size))
        random, bases = generator(runner.seed, Stream.PAULI_BASES), 3**digits
        decks = [Deck.of(point, runner, deck, digits, bases, random) for deck in windows[size]]
        repeats = [max(round(2 * _CENTRE_SHARE * deck.pairs), 1) for deck in decks]
        each = [bases * (2 * deck.pairs + runs) for deck, runs in zip(decks, repeats)]
        parts = int(
            np.clip(_UPPER_SHARE * sum(each) / max(len(stages), 1), FEWEST_PARTS, _MOST_PARTS)
        )
        circuits = rows * max(sum(each) + parts * len(stages), 1)
        outcomes = [sum(2 ** len(window.qubits) for window in deck.windows) for deck in decks]
        numbers = 3 * rows * copies * int(np.dot(each, outcomes))
        if 8 * numbers <= limits.ARRAY_BYTES and budget.on(circuits) >= max(copies, 2) * circuits:
            break
    limits.check_array(numbers, "these windows", "use fewer rows or copies")
    return {
        "decks": [
            {name: getattr(deck, name) for name in deck.__dataclass_fields__} for deck in decks
        ],
        "repeats": repeats,
        "stages": stages,
        "parts": parts,
        "shots": budget.shots_for(circuits, copies),
    }
