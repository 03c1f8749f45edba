"""How well the QFIM from shots is calibrated. Run: python -m benchmarks.qfim_shots"""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector

import qiskit_genbound as gb
from benchmarks import tasks

SHOTS, TRIALS = 8192, 1000


def row(name, model, weights, X, p):
    noise = gb.Depolarizing(p)
    truth, runner = gb.qfim(model, weights, X, gb.Simulator(noise)), gb.Simulator(noise, SHOTS, 0)
    found = [gb.qfim(model, weights, X, runner) for _ in range(TRIALS)]
    ranks, traces = np.transpose([(f.rank, f.trace) for f in found])
    ratio = (
        f"{traces.mean() / truth.trace:.3f} +- {traces.std() / truth.trace:.3f}"
        if truth.rank
        else "-"
    )
    covered = np.mean([np.abs(f.value - truth.value) <= 2 * f.stderr for f in found])
    shares = (
        f"{np.mean(ranks == truth.rank):.1%} | {np.mean(ranks > truth.rank):.1%} | {covered:.1%}"
    )
    print(f"| {name} | {p} | {ratio} | {truth.rank} | {shares} |", flush=True)


def one_qubit(axes):
    w, circuit = ParameterVector("w", len(axes)), QuantumCircuit(1)
    for axis, angle in zip(axes, w):
        getattr(circuit, f"r{axis}")(angle, 0)
    return gb.Model(circuit, [], w)


if __name__ == "__main__":
    print(
        "| circuit | p | trace / exact | exact rank | rank found | rank too high | within 2 "
        "errors |\n" + "|---" * 7 + "|"
    )
    iris, angles = tasks.load("Iris 0/1"), np.random.default_rng(5).uniform(-3, 3, 12)
    for rate in (0.05, 0.1, 0.5):
        row("the paper's, 8 Iris rows", iris.model, angles, iris.X[::13], rate)
    for gates in ("z", "yy", "zyz"):
        row(
            " ".join(f"R{axis.upper()}" for axis in gates),
            one_qubit(gates),
            angles[: len(gates)],
            None,
            0.1,
        )
