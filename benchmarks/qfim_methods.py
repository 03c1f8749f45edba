"""The QFIM from shots, on devices that have drifted from their twins.

Run: python -m benchmarks.qfim_methods [TABLE ...] [--trials N] [--qubits N ...]
The tables are errors, peers, tomography, windows, analysis, wrong and misfit. "peers" needs the
"benchmarks" extra.
"""

import argparse
import itertools
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer import noise as aer
from qiskit_aer.primitives import SamplerV2

import qiskit_genbound as gb
from benchmarks.drifted import FAMILIES, Trial, error, noise_model, turn

WITNESS_SHOTS, FEW_SHOTS = 1_500_000, 100_000
# Kinds of noise on two qubits that the fit has no rate for, by a strength of about 1.
LACKING = {
    "XX turn": lambda size: turn("XX", 0.05 * size),
    "exchange": lambda size: turn("XX", 0.04 * size).compose(turn("YY", 0.04 * size)),
    "XX flips": lambda size: aer.pauli_error([("XX", 0.01 * size), ("II", 1 - 0.01 * size)]),
}


def show(*cells):
    print(
        "| " + " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells) + " |",
        flush=True,
    )


def errors(options):
    show("circuit", "qubits", "calibration", "witness", "its trace", "fitted", "false alarms", "s")
    for family, n in itertools.product(options.families, options.qubits):
        rows = []
        for seed in range(options.trials):
            trial = Trial.of(family, n, seed)
            truth, start = trial.truth(), time.perf_counter()
            found = gb.qfim(*trial.at, trial.device, "witness", trial.twin, WITNESS_SHOTS)
            middle = time.perf_counter()
            twin = gb.fit_twin(*trial.at, trial.device, trial.twin, FEW_SHOTS)
            matrices = found.twin, found, gb.qfim(*trial.at, twin)
            first, second, third = (error(each.value, truth) for each in matrices)
            seconds = middle - start, time.perf_counter() - middle
            rows.append(
                [first, second, found.trace / truth.trace, third, twin.fit.contradicted, *seconds]
            )
        *means, witness, fit = np.mean(rows, axis=0)
        show(family, n, *means, f"{witness:.1f} and {fit:.1f}")


def overlap_matrix(trial, shots, seed):
    """-2 times the Hessian of the overlap, by four shifted `ComputeUncompute` circuits an entry.

    Aer runs them on up to 4 qubits. Past that it takes minutes, and the engine draws the shots.
    """
    from qiskit_algorithms.state_fidelities import ComputeUncompute

    model, weights, X = trial.at
    d, n = len(weights), model.n_qubits
    state = model.circuit.assign_parameters(dict(zip(model.inputs, X[0])))
    state = state.assign_parameters(dict(zip(model.weights, left := ParameterVector("a", d))))
    pairs, unit = np.triu_indices(d), np.eye(d) * np.pi / 2
    signs = list(itertools.product((1, -1), repeat=2))
    moved = np.concatenate([weights + a * unit[pairs[0]] + b * unit[pairs[1]] for a, b in signs])
    each, fixed = shots // len(moved), np.tile(weights, (len(moved), 1))
    sampler = SamplerV2(
        seed=seed,
        options={"backend_options": {"noise_model": trial.noise, "method": "density_matrix"}},
    )
    peer = ComputeUncompute(sampler, shots=each)
    if n <= 4:
        seen = np.array(
            peer.run([state] * len(moved), [state] * len(moved), moved, fixed).result().fidelities
        )
    else:
        circuit = peer.create_fidelity_circuit(state, state.assign_parameters(weights))
        zeros = SparsePauliOp(["".join(s) for s in itertools.product("IZ", repeat=n)]) / 2**n
        overlap = gb.Model(circuit, left, [], zeros)
        chances = gb.expectation(overlap, [], moved, gb.Simulator(trial.noise)).value
        seen = np.random.default_rng(seed).binomial(each, chances.clip(0, 1)) / each
    matrix = np.zeros((d, d))
    matrix[pairs] = matrix[pairs[::-1]] = np.array([-1, 1, 1, -1]) @ seen.reshape(4, -1) / 2
    return matrix


def peers(options):
    """With no readout error, which the overlap method does not correct."""
    show("qubits", "shots", "overlap", "hilbert-schmidt", "witness", "fitted")
    for n, shots in itertools.product(options.qubits, (FEW_SHOTS, WITNESS_SHOTS)):
        rows = []
        for seed in range(options.trials):
            trial = Trial.of("bricks", n, seed, readout=0)
            at = *trial.at, trial.device
            found = [
                overlap_matrix(trial, shots, seed),
                gb.qfim(*at, "hilbert-schmidt", total_shots=shots).value,
                gb.qfim(*at, "witness", trial.twin, shots).value,
                gb.qfim(*trial.at, gb.fit_twin(*at, trial.twin, shots)).value,
            ]
            rows.append([error(each, trial.truth()) for each in found])
        show(n, f"{shots:,}", *np.mean(rows, axis=0))


def tomography(options):
    """The shots that the witness needs for tomography's mean square error, on two qubits."""
    show("circuit", "shots", "tomography", "witness", "times fewer shots")
    for family, shots in itertools.product(options.families, (FEW_SHOTS, WITNESS_SHOTS)):
        trials = [Trial.of(family, 2, seed) for seed in range(5 * options.trials)]

        def spread(budget, *method, trials=trials):
            found = (
                (gb.qfim(*t.at, t.device, *(method and (*method, t.twin)), total_shots=budget), t)
                for t in trials
            )
            return np.sqrt(np.mean([error(f.value, t.truth()) ** 2 for f, t in found]))

        theirs, factors = spread(shots), np.array([1, 1.5, 2.2, 3.3, 5, 8])
        ours = [spread(int(shots / factor), "witness") for factor in factors]
        fewer = np.exp(np.interp(np.log(theirs), np.log(ours), np.log(factors)))
        show(family, f"{shots:,}", theirs, ours[0], f"{fewer:.1f}")


def windows(options):
    show("circuit", "upper / lower", "worst", "s")
    for family in options.families:
        ratios, start = [], time.perf_counter()
        for seed in range(options.trials):
            trial = Trial.of(family, 100, seed)
            found = gb.qfim(*trial.at, trial.device, "windows", trial.twin, FEW_SHOTS)
            ratios.append(found.trace_upper / found.trace)
        show(
            family,
            np.mean(ratios),
            max(ratios),
            round((time.perf_counter() - start) / options.trials),
        )


def analysis(options):
    """The default analysis of Iris on fake_fez with copies, against tomography at 4,096 shots."""
    show("QFIM", "its shots", "QPU seconds in all", "error")
    for name, keys in {
        "default": "",
        "tomography": 'qfim_method = "sld"\nqfim_shots = 4096',
    }.items():
        rows = []
        for seed in range(options.trials):
            with tempfile.TemporaryDirectory() as folder:
                spec, ledger = Path(folder, "spec.toml"), Path(folder, "ledger.sqlite")
                spec.write_text(
                    f'data = "iris"\nbackend = "fake_fez"\ncopies = "auto"\nseed = {seed}\n{keys}'
                )
                seconds = gb.submit_jobs(spec, ledger).seconds
                found = gb.collect_jobs(spec, ledger)
            rows.append([found.qfim.shots, seconds, error(found.qfim.value, found.simulated_qfim)])
        shots, seconds, mean = np.mean(rows, axis=0)
        show(name, f"{shots:,.0f}", round(seconds), f"{mean:.4f}")


def wrong_twins(model):
    """By name, twins that are nothing like the device."""
    rng = np.random.default_rng(1)
    return {
        "noiseless": gb.Simulator(),
        "far too noisy": gb.Simulator(gb.Depolarizing(0.1, "gates")),
        "other errors and readout": gb.Simulator(noise_model(model, rng, turn("XY", 0.3), 0.08)),
    }


def wrong(options):
    """The share of 500 runs in which the trace passes the truth by two standard errors."""
    show("twin", "qubits", "trace / truth", "too high")
    for n in (2, 4):
        trial = Trial.of("bricks", n, 0)
        truth = trial.truth().trace
        for name, twin in {"exact": None, **wrong_twins(trial.at[0])}.items():
            found = [
                gb.qfim(*trial.at, trial.device, "witness", twin, FEW_SHOTS) for _ in range(500)
            ]
            high = np.mean([f.trace - 2 * f.trace_stderr > truth for f in found])
            show(name, n, np.mean([f.trace for f in found]) / truth, f"{high:.1%}")


def with_lacking_noise(family, n, seed, kind):
    """A trial whose device also has that noise, just strong enough to move the QFIM by 5%."""
    plain = Trial.of(family, n, seed).truth()
    for size in 0.4 * 1.25 ** np.arange(20):
        trial = Trial.of(family, n, seed, LACKING[kind](size))
        if error(trial.truth().value, plain) >= 0.05:
            break
    return trial


def misfit(options):
    show("noise that the fit lacks", "qubits", "reported", "error if not")
    for kind, n in itertools.product(LACKING, options.qubits):
        missed = []
        for seed in range(options.trials):
            trial = with_lacking_noise(
                options.families[seed % len(options.families)], n, seed, kind
            )
            twin = gb.fit_twin(*trial.at, trial.device, trial.twin, FEW_SHOTS)
            if not twin.fit.contradicted:
                missed.append(error(gb.qfim(*trial.at, twin).value, trial.truth()))
        show(kind, n, f"{1 - len(missed) / options.trials:.0%}", np.mean(missed) if missed else "")


if __name__ == "__main__":
    tables = {f.__name__: f for f in (errors, peers, tomography, windows, analysis, wrong, misfit)}
    parser = argparse.ArgumentParser()
    parser.add_argument("tables", nargs="*", default=list(tables))
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--qubits", type=int, nargs="+", default=[2, 4, 6, 8])
    parser.add_argument("--families", nargs="+", default=list(FAMILIES))
    chosen = parser.parse_args()
    warnings.filterwarnings("ignore", "misfit")
    for table in chosen.tables:
        tables[table](chosen)
