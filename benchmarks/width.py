"""Planning, refusing and certifying wide circuits, and two jobs with many outputs.

Run: python -m benchmarks.width
"""

import resource
import time
from functools import partial

import numpy as np
from qiskit.circuit.library import real_amplitudes
from qiskit_ibm_runtime.fake_provider import FakeFez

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
    data, base = gb.load_dataset("digits"), gb.reuploading_model(64, 64, 3)
    print(
        "\n| observable | function | estimator | command line | certificate |\n" + "|---" * 5 + "|"
    )
    every_pixel = "+".join(f"Z{qubit}" for qubit in range(64))
    for name, label in (("Z36", "Z36"), ("Z on every qubit", every_pixel)):
        found = []

        def model(label=label):
            return gb.Model(base.circuit, base.inputs, base.weights, label)

        def function(found=found):
            runner = gb.Simulator.from_backend(FakeFez(), seed=0)
            scaler = gb.AngleScaler.for_model(base, standardize=False)
            found.append(gb.certify(model(), data.X, data.y, runner, preprocessor=scaler))

        def estimator():
            runner = gb.Simulator.from_backend(FakeFez(), seed=0)
            gb.QuantumClassifier(model(), runner=runner, random_state=0).fit(data.X, data.y)

        options = ("--qubits", 64, "--observable", label, "--backend", "fake_fez")
        line = command("analyze", "digits", *options, "--runner", "exact", "--qfim-rows", 0)
        times = " | ".join(f"{once(way):.1f} s" for way in (function, estimator, line))
        print(f"| {name} | {times} | {found[0].risk_bound:.3f} |", flush=True)
    print(f"The command line: {peak(resource.RUSAGE_CHILDREN)}")


def once(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def many_outputs():
    def fit(classes):
        rng, y = np.random.default_rng(0), np.arange(260) % classes
        X = rng.normal(size=(classes, 4))[y] * 2 + rng.normal(size=(260, 4))
        return seconds(partial(gb.QuantumClassifier(random_state=0).fit, X, y), 1)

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
