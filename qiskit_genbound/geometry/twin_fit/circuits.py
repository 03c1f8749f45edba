"""The few circuits that a twin is fitted to."""

from dataclasses import dataclass

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.geometry.budget import Record, ShotBudget, settled
from qiskit_genbound.geometry.point import Point
from qiskit_genbound.geometry.readout import group_frequencies, inflation
from qiskit_genbound.geometry.twin_fit.family import Family, FitCircuit
from qiskit_genbound.geometry.witness.bases import random_axes
from qiskit_genbound.models.light_cone import stopped
from qiskit_genbound.models.program import X
from qiskit_genbound.runners.marginals import marginal_bases
from qiskit_genbound.runners.protocol import Request, Runner
from qiskit_genbound.simulator.marginals import string_codes
from qiskit_genbound.streams import Stream, generator

_OWN, _CLIFFORD, _SHORT = 7, 7, 2
_BASES, _SHARP_BASES, _TRIED_BASES = 6, 2, 729
CIRCUITS = (_OWN + _CLIFFORD + _SHORT) * _BASES


@dataclass(frozen=True)
class Counts:
    """What some circuits gave.

    Attributes:
        frequencies: Shaped (all their bases, outcomes). One that reads fewer qubits ends in zeros.
        shots: Behind each basis, or fewer if mitigation has added variance.
        spent: In all.
    """

    circuits: list[FitCircuit]
    frequencies: Array
    shots: float
    spent: int


def take_counts(
    point: Point, runner: Runner, twin: Runner, family: Family, budget: ShotBudget, stream: int
) -> Counts:
    """Measure `CIRCUITS` circuits and bases. Another `stream` gives other ones."""

    def choose() -> Record:
        shots = None if budget.exact else budget.shots_for(CIRCUITS, len(point.programs(runner)))
        random = generator(runner.seed, Stream.FIT_CIRCUITS, [stream])
        return {"circuits": _circuits(point, runner, family, random), "shots": shots}

    record = settled(f"fit {stream}", point.model, point.angles, budget, runner, twin, choose)
    circuits = [
        FitCircuit(np.array(a), tuple(before), np.array(b)) for a, before, b in record["circuits"]
    ]
    groups = [[tuple(range(circuit.axes.shape[1]))] for circuit in circuits]
    requests = [
        Request(
            angles[None],
            marginal_bases(group, axes),
            record["shots"],
            before=before,
            kept=frozenset() if before else point.reads,
        )
        for (angles, before, axes), group in zip(circuits, groups)
    ]
    found = runner.measure(point.model, requests)
    tables = [
        family.padded(group_frequencies(each, group)[0][0]) for each, group in zip(found, groups)
    ]
    readings = [reading for each in found for reading in each]
    shots, spent = readings[0].shots / inflation(readings), sum(each.spent for each in readings)
    return Counts(circuits, np.concatenate(tables), shots, spent)


def _circuits(
    point: Point, runner: Runner, family: Family, random: np.random.Generator
) -> list[FitCircuit]:
    """The user's own, some of quarter turns, and two that stop almost at once.

    Quarter turns give outcomes that only noise can cause, which fix small rates with few shots. The
    short ones tell readout error from noise late in the circuit, which no whole run can.
    """
    slots = point.angles.shape[1]
    own = point.angles[np.arange(_OWN) % len(point.X)]
    own[1:] += np.pi / 2 * random.choice([-1, 0, 1], own[1:].shape, p=[0.1, 0.8, 0.1])
    # From half turns alone, which entangle little, to any quarter turns.
    odd = random.random((_CLIFFORD, slots)) < np.linspace(0, 0.6, _CLIFFORD)[:, None]
    quarters = np.pi / 2 * (2 * random.integers(2, size=odd.shape) + odd)
    halves, early = np.outer([0, np.pi], np.ones(slots)), _early_stop(point, runner, family)
    kinds = (own, (), 1), (quarters, (), _SHARP_BASES), (halves, early, 0)
    asked = [
        (FitCircuit(row, before, np.empty(0)), sharp)
        for rows, before, sharp in kinds
        for row in rows
    ]
    found = []
    for (circuit, sharp), state in zip(asked, family.states([circuit for circuit, _ in asked])):
        tried = random_axes(len(circuit.before or point.qubits), _TRIED_BASES, random)
        if sharp:
            sharpness = np.sum(state[string_codes(tried)] ** 2, axis=1).round(6)
            # Between them, these three read each qubit along every axis.
            turned = (tried[0] + np.arange(3)[:, None]) % 3 + X
            axes = np.vstack(
                [tried[np.argsort(-sharpness, kind="stable")[:sharp]], turned, tried[1:]]
            )
        else:
            alone = np.arange(X, X + 3) << 2 * np.arange(tried.shape[1])[:, None]
            axes = np.tile(X + np.abs(state[alone]).round(6).argmax(axis=1), (_BASES, 1))
        found.append(circuit._replace(axes=axes[:_BASES]))
    return found


def _early_stop(point: Point, runner: Runner, family: Family) -> tuple[int, ...]:
    """Slots on wires that are read in the end, with one turn before them if that reads as many."""
    program, options = family.programs[0], []
    for stage in point.stages(runner, range(point.angles.shape[1]))[1::-1]:
        wires = stopped(program, tuple(stage)).wires
        options.append(tuple(slot for slot, wire in zip(stage, wires) if wire in program.wires))
    return max(options, key=len, default=())
