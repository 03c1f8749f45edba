"""Planning, refusing and certifying wide circuits, and two jobs with many outputs.

Run: python -m benchmarks.width
"""

import resource
import time
from functools import partial

import numpy as np
from qiskit.circuit.library import real_amplitudes

import qiskit_genbound as gb
from benchmarks.scaling import command, seconds
from benchmarks.workloads import LATTICES, PAIR_NOISE, STAIRCASES, heavy_hex, lattice


def peak(who=resource.RUSAGE_SELF):
    return f"peak {resource.getrusage(who).ru_maxrss / 2**20:.2f} GiB"


def planning():
    loads = LATTICES | PAIR_NOISE | STAIRCASES
    loads |= {f"heavy-hex, {n} layers": lattice(heavy_hex(), 67, n) for n in (6, 8, 20)}
    for name, load in loads.items():
        model, start, outcome = load.model(), time.perf_counter(), "planned"
        try:
            gb.Simulator().engine(model)
        except gb.LimitError:
            outcome = "refused"
        print(f"{name}: {outcome} in {time.perf_counter() - start:.2f} s, {peak()}")


def digits():
    options = ("analyze", "digits", "--qubits", 64, "--observable")
    taken = seconds(command(*options, "Z36", "--backend", "fake_fez"), 1)
    print(f"Digits on fake_fez: {taken:.1f} s, {peak(resource.RUSAGE_CHILDREN)}")

    data, base = gb.load_dataset("digits"), gb.reuploading_model(64, 64, 3)
    label, noise = "+".join(f"Z{qubit}" for qubit in range(64)), gb.Depolarizing(0.01, "gates")
    model = partial(gb.Model, base.circuit, base.inputs, base.weights, label)

    def function():
        scaler = gb.AngleScaler.for_model(base, standardize=False)
        gb.certify(model(), data.X, data.y, gb.Simulator(noise, seed=0), preprocessor=scaler)

    def estimator():
        gb.QuantumClassifier(model(), noise=noise, random_state=0).fit(data.X, data.y)

    exact = ("--noise", 0.01, "--noise-at", "gates", "--runner", "exact", "--qfim-rows", 0)
    ways = {
        "function": function,
        "estimator": estimator,
        "command": command(*options, label, *exact),
    }
    for name, way in ways.items():
        print(f"Digits with Z on every qubit, by the {name}: {seconds(way, 1):.1f} s", flush=True)


def many_outputs():
    def fit(classes):
        rng, y = np.random.default_rng(0), np.arange(260) % classes
        X = rng.normal(size=(classes, 4))[y] * 2 + rng.normal(size=(260, 4))
        return seconds(partial(gb.QuantumClassifier(head=False, random_state=0).fit, X, y), 1)

    def fisher():
        circuit = real_amplitudes(10, reps=1, entanglement="linear")
        model = gb.Model(circuit, [], circuit.parameters)
        gb.classical_fim(model, np.ones(20), None, gb.Simulator(), "bits")

    with gb.limit_threads(1):
        few, many = fit(16), fit(64)
        print(f"\nTraining on 64 classes: {many:.2f} s, {many / few:.1f} times that on 16")
        print(f"classical_fim over 10 bits, with planning: {seconds(fisher, 1):.2f} s")


if __name__ == "__main__":
    for part in (planning, many_outputs, digits):
        part()
