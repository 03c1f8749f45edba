"""The lower ends: a witness on each window, whose state shows no more than the whole does."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.geometry.budget import Record
from qiskit_genbound.geometry.point import Point
from qiskit_genbound.geometry.readout import Readout, group_frequencies, reads_patches_apart
from qiskit_genbound.geometry.windows.choice import Window, shifted_together, slots_of
from qiskit_genbound.geometry.witness.bases import (
    Frame,
    balanced_axes,
    costs_in_all_bases,
    random_axes,
)
from qiskit_genbound.geometry.witness.operators import EXACT_RIDGE, Tangents, products
from qiskit_genbound.runners.marginals import marginal_bases
from qiskit_genbound.runners.protocol import Reading, Request, Runner

_RIDGE = 0.002


@dataclass(frozen=True, eq=False)
class Deck:
    """Windows that share no qubit, and the circuits that read them all.

    Attributes:
        slots, circuits: For each window, the slots shifted for it, and in which pair of circuits.
        shifted, centre: The bases of those circuits and of the unshifted one, by qubit.
    """

    windows: list[Window]
    slots: list[list[int]]
    circuits: list[list[int]]
    shifted: Array
    centre: Array

    @classmethod
    def of(
        cls,
        point: Point,
        runner: Runner,
        windows: list[Window],
        digits: int,
        sampled: int,
        random: Any,
    ) -> Deck:
        """With 3^digits fixed bases for the shifted circuits, and `sampled` for the other."""
        program, n = point.programs(runner)[0], point.model.n_qubits
        return cls(
            windows,
            [slots_of(point, program, window).tolist() for window in windows],
            shifted_together(point, program, windows),
            balanced_axes([window.qubits for window in windows], n, digits),
            random_axes(n, sampled, random),
        )

    @classmethod
    def from_record(cls, record: Record) -> Deck:
        """From its fields, which may have been through JSON."""
        windows = [Window(tuple(qubits), weights) for qubits, weights in record["windows"]]
        axes = np.array(record["shifted"]), np.array(record["centre"])
        return cls(windows, record["slots"], record["circuits"], *axes)

    @cached_property
    def pairs(self) -> int:
        """How many pairs of shifted circuits a row takes."""
        return 1 + max(max(numbers, default=0) for numbers in self.circuits)

    def requests(self, point: Point, runner: Runner, repeats: int, shots: int) -> list[Request]:
        """Each row unshifted, `repeats` times, and each row's shifted pairs."""
        moves = np.zeros((self.pairs, 2, point.angles.shape[1]))
        for slots, circuits in zip(self.slots, self.circuits):
            moves[circuits, :, slots] = [np.pi / 2, -np.pi / 2]
        shifted = (point.angles[:, None, None] + moves).reshape(-1, moves.shape[2])
        groups, apart = [w.qubits for w in self.windows], reads_patches_apart(runner, point.model)
        parts = (point.angles.repeat(repeats, 0), self.centre), (shifted, self.shifted)
        # Every deck runs the whole circuit, so that all windows are of one state.
        return [
            Request(angles, marginal_bases(groups, axes), shots, apart, kept=point.reads)
            for angles, axes in parts
        ]

    def estimate(
        self,
        point: Point,
        runner: Runner,
        twin: Runner,
        requests: Sequence[Request],
        readings: Sequence[Sequence[Reading]],
    ) -> tuple[Array, Array]:
        """Each weight's lower end, and each basis's part of its error: (bases, weights).

        Bases are independent, whatever ties the windows within a shot, so their scatter about the
        twin's prediction gives the standard errors. A poor twin makes those too large, not small.
        """
        rows, groups = len(point.X), [window.qubits for window in self.windows]
        tables = [group_frequencies(found, groups) for found in readings]
        value = np.zeros(point.model.n_weights)
        parts = [np.zeros((len(axes), len(value))) for axes in (self.centre, self.shifted)]
        for k, (group, weights) in enumerate(self.windows):
            centre, shifted = Frame(self.centre[:, group], True), Frame(self.shifted[:, group])
            unshifted, pairs = (
                Readout.of(runner, point.model, request.reads, group, frame.axes)
                .undone(table[k])
                .reshape(rows, -1, *frame.codes.shape)
                for request, frame, table in zip(requests, (centre, shifted), tables)
            )
            slots, circuits = np.array(self.slots[k], int), np.array(self.circuits[k], int)
            for row in range(rows):
                chain = point.chain(row, slots)[:, weights]
                guess = Tangents.of(point.states(twin, row, group, slots), chain)
                operators = guess.operators(_RIDGE * shifted.costs)
                squares = products(operators, operators)
                seen = (pairs[row, 2 * circuits] - pairs[row, 2 * circuits + 1]) / 2
                slopes = np.tensordot(chain.T, seen, 1) - shifted.chances(guess.slopes)
                state = unshifted[row].mean(axis=0) - centre.chances(guess.state)
                parts[0][:, weights] -= np.vecdot(centre.scores(squares), state).T
                parts[1][:, weights] += 2 * np.vecdot(shifted.scores(operators), slopes).T
                value[weights] += _diagonal(guess, operators, squares)
        value += sum(part.sum(axis=0) for part in parts)
        scatter = [(part - part.mean(axis=0)) * (1 - 1 / len(part)) ** -0.5 for part in parts]
        return value / rows, np.concatenate(scatter) / rows


def exact_lower_ends(
    point: Point, runner: Runner, twin: Runner, windows: Sequence[Window]
) -> Array:
    """What the decks would estimate, with no shots to spare the operators for."""
    value = np.zeros(point.model.n_weights)
    for group, weights in windows:
        slots = slots_of(point, point.programs(runner)[0], Window(group, weights))
        for row in range(len(point.X)):
            chain = point.chain(row, slots)[:, weights]
            true = Tangents.of(point.states(runner, row, group, slots), chain)
            if twin.noise is runner.noise:
                value[weights] += np.sum(true.factor() ** 2, axis=1)
                continue
            guess = Tangents.of(point.states(twin, row, group, slots), chain)
            operators = guess.operators(EXACT_RIDGE * costs_in_all_bases(len(group)))
            value[weights] += _diagonal(true, operators, products(operators, operators))
    return value / len(point.X)


def _diagonal(tangents: Tangents, operators: Array, squares: Array) -> Array:
    return 2 * np.vecdot(tangents.slopes, operators) - squares @ tangents.state
