"""Runs a job on this machine under the backend's calibration, one patch of the chip at a time."""

import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import numpy as np
from qiskit.circuit import Delay
from qiskit.transpiler import PassManager
from qiskit.transpiler.passes import ALAPScheduleAnalysis, PadDelay
from qiskit_aer import AerSimulator
from qiskit_aer.noise import LocalNoisePass, NoiseModel, QuantumError
lazy from qiskit_ibm_runtime import Executor

from qiskit_genbound import limits
from qiskit_genbound.checks import Array
from qiskit_genbound.devices.compiled import Compiled
from qiskit_genbound.errors import LimitError
from qiskit_genbound.hardware.options import Options
from qiskit_genbound.hardware.programs import PatchCircuit, prepared
from qiskit_genbound.hardware.results import read_result
from qiskit_genbound.hardware.work import Work
from qiskit_genbound.models.gate_noise import READOUT
from qiskit_genbound.models.program import Channel, Transfer
from qiskit_genbound.models.transfers import to_confusion, to_kraus
from qiskit_genbound.progress import progress_bar
from qiskit_genbound.runners.aer_method import (
    EXECUTIONS_A_CALL,
    TRAJECTORY_ROWS,
    TRAJECTORY_SHOTS,
    aer_method,
    aer_options,
    samples_trajectories,
)
from qiskit_genbound.runners.marginals import Marginals
from qiskit_genbound.runners.packing import Piece
from qiskit_genbound.runners.protocol import Request
from qiskit_genbound.runners.pubs import Raw, counted, join_raws
from qiskit_genbound.simulator.marginals import marginal_chances
from qiskit_genbound.simulator.runner import outcome_chances

# From rows of angles and a number of shots to bits (rows, shots, bits), or to an Estimator's `Raw`.
Run = Callable[[Array, int], Any]


class _Reseeded(AerSimulator):
    """Local mode gives every circuit of a job one seed, which ties ZNE's noise factors."""

    _runs = 0

    def run(self, circuits: Any, parameter_binds: Any = None, **options: Any) -> Any:
        self._runs += 1
        seed = np.random.default_rng([options["seed_simulator"], self._runs]).integers(2**31)
        return super().run(circuits, parameter_binds, **{**options, "seed_simulator": int(seed)})


def run_locally(compiled: Compiled, work: Work, options: Options) -> list[Raw]:
    """The result of each PUB. The shots depend on nothing but the job's key."""
    random = np.random.default_rng(list(work.key.encode()))

    @lru_cache(maxsize=1)
    def group_chances(request: Request) -> list[list[Array]]:
        programs = (p.before(request.before).scheduled(request.reads) for p in compiled.patches)
        return [marginal_chances(program, request.bases, request.angles) for program in programs]

    return [_run(compiled, piece, options, random, group_chances) for piece in work.pieces]


def _run(
    compiled: Compiled,
    piece: Piece,
    options: Options,
    random: Any,
    group_chances: Callable[[Request], list[list[Array]]],
) -> Raw:
    is_plain = options.kind == "sampler" and not options.rewrites_circuits
    if is_plain and isinstance(piece.basis, Marginals):
        place = piece.rows, piece.request.bases.index(piece.basis)
        with suppress(LimitError):
            groups = itertools.chain(*group_chances(piece.request))
            return _counted([_bits(chances[place], piece.shots, random) for chances in groups])
    runs: Sequence[Run] = []
    most, most_rows = piece.shots, len(piece.angles)
    # Aer would take each patch's circuits in turn, at a fixed cost that dwarfs their few shots,
    # and would draw the noise of a wide circuit shot by shot.
    is_wide = len(PatchCircuit([compiled.patches[0]], piece).qubits) > limits.MIXED_QUBITS
    if (compiled.others or is_wide) and is_plain:
        with suppress(LimitError):
            runs = [_on_our_engine(patch, piece, random) for patch in compiled.patches]
    if not runs:
        runs, sampled = zip(*(_on_aer(p, piece, options, random) for p in compiled.patches))
        # Twirled blocks would be rounded anew in each part; each has a seed of its own anyway.
        if any(sampled) and not options.rewrites_circuits:
            most = TRAJECTORY_SHOTS
        if any(sampled):
            most_rows = TRAJECTORY_ROWS

    def run(angles: Array, shots: int) -> tuple[Raw, int]:
        found = [each(angles, shots) for each in runs]
        if options.kind == "estimator":
            return {name: np.hstack([raw[name] for raw in found]) for name in found[0]}, shots
        return _counted(found), shots

    parts = [min(most, piece.shots - done) for done in range(0, piece.shots, most)]
    step = max(1, min(most_rows, EXECUTIONS_A_CALL // options.taken(most).spent))
    blocks = [piece.angles[start : start + step] for start in range(0, len(piece.angles), step)]
    label, calls = f"Rehearsing {piece.executions:,} shots", len(blocks) * len(parts)
    with progress_bar(label, calls, None if calls > 1 else False) as advance:

        def watched(angles: Array, shots: int) -> tuple[Raw, int]:
            found = run(angles, shots)
            advance()
            return found

        return join_raws([[watched(block, shots) for shots in parts] for block in blocks])


def _on_our_engine(patch: Compiled, piece: Piece, random: Any) -> Run:
    axes = piece.basis.axes
    limits.check_count(len(piece.angles) << len(axes), 2**24, "chances of outcomes", "use Aer")
    chances_at = outcome_chances(patch.scheduled(piece.request.reads), axes)
    return lambda angles, shots: _bits(chances_at(angles), shots, random)


def _bits(chances: Array, shots: int, random: Any) -> Array:
    """Shots from each row of chances, shaped (rows, shots, bits)."""
    counts, width = random.multinomial(shots, chances), chances.shape[1].bit_length() - 1
    outcomes = np.repeat(np.tile(np.arange(counts.shape[1]), len(counts)), counts.ravel())
    shuffled = random.permuted(outcomes.reshape(len(counts), shots), axis=1)
    return np.stack([(shuffled >> bit & 1).astype(bool) for bit in range(width)], axis=2)


def _counted(parts: Sequence[Array]) -> Raw:
    bits = np.concatenate(parts, axis=2)
    return counted(np.packbits(bits, axis=2, bitorder="little")[..., ::-1])


def _on_aer(patch: Compiled, piece: Piece, options: Options, random: Any) -> tuple[Run, bool]:
    """Through Runtime's local mode, and whether Aer will draw the noise shot by shot."""
    circuit = PatchCircuit([patch], piece)
    physical, ops = sorted(circuit.qubits), patch.lowered(circuit.gates)[0]
    method, template, timing = aer_method(ops, physical), circuit.template(physical), patch.timing
    simulator = _Reseeded(noise_model=_noise_model(patch, physical), **aer_options(method))

    def run(angles: Array, shots: int) -> Any:
        seeded = {"simulator": {"seed_simulator": int(random.integers(2**31))}}
        pub = template.pub(options.kind, angles, piece.basis, shots)
        program, settings = prepared([pub], options, seeded, timing, physical)
        if timing and timing.dt and timing.lifetimes:
            target = timing.target(physical)
            schedule = PassManager([ALAPScheduleAnalysis(target=target), PadDelay(target=target)])
            for item in program.items:
                item.circuit = schedule.run(item.circuit)
        result = Executor(simulator, settings).run(program).result()[0]
        if options.kind == "estimator":
            return read_result(result, options)
        return result.data.bits.to_bool_array(order="little")

    return run, samples_trajectories(ops, method)


def _noise_model(patch: Compiled, physical: list[int]) -> NoiseModel:
    """The patch's errors on those qubits, for any gate that Runtime may add too."""
    errors = {key: error for key, error in patch.noise.resolved().items() if " " not in key[0]}
    names = {name for name, _ in errors} - {READOUT, "measure"}
    noise = NoiseModel(
        basis_gates=sorted({"rz", "sx", "x", *names, *(g.name for g in patch.gates)})
    )
    for (name, qubits), transfer in errors.items():
        if qubits is None:  # a simulator's error on every qubit
            add_readout, add = noise.add_all_qubit_readout_error, noise.add_all_qubit_quantum_error
        elif set(qubits) <= set(physical):
            places = list(map(physical.index, qubits))
            add_readout = partial(noise.add_readout_error, qubits=places)
            add = partial(noise.add_quantum_error, qubits=places)
        else:
            continue
        if name == READOUT:
            add_readout(to_confusion(transfer), warnings=False)
        else:
            add(_error(transfer), name, warnings=False)

    def relaxation(delay: Delay, places: list[int]) -> QuantumError | None:
        qubit, timing = physical[places[0]], patch.timing
        known = [
            op.transfer for op in patch.noise.relaxation(delay, qubit) if isinstance(op, Channel)
        ]
        if not known and timing and timing.dt and delay.unit == "dt":
            known = list(filter(None, [timing.relaxation(qubit, delay.duration * timing.dt)]))
        return _error(known[0]) if known else None

    # An error by name cannot tell delays of two lengths apart; Aer's own models do this too.
    noise._custom_noise_passes.append(LocalNoisePass(relaxation, Delay))
    return noise


@lru_cache(maxsize=1024)
def _error(transfer: Transfer) -> QuantumError:
    return QuantumError(to_kraus(transfer))
