"""Our own scaling, in rows, threads, width and interface. Run: python -m benchmarks.scaling"""

import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from qiskit_aer.primitives import SamplerV2

import qiskit_genbound as gb
from benchmarks.workloads import paper, ring


def seconds(function, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def command(*words):
    return lambda: subprocess.run(
        [sys.executable, "-m", "qiskit_genbound", *map(str, words)], check=True, capture_output=True
    )


def call(function, load, runner=None):
    model, (weights, X), runner = load.model(), load.data(), runner or gb.Simulator()
    function(model, weights, X[:8], runner)
    return lambda: function(model, weights, X, runner)


def rows_and_threads():
    for name, function, rows in (("Jacobian", gb.gradient, 20_000), ("QFIM", gb.qfim, 400)):
        small, large = (call(function, ring(4, 3, count)) for count in (rows, 10 * rows))
        with gb.limit_threads(1):
            one, extra = seconds(large), []
            print(f"{name}: ten times the rows takes {one / seconds(small):.1f}x the time")
            for run in (small, large):
                tracemalloc.start()
                result = run()
                extra.append((tracemalloc.get_traced_memory()[1] - result.value.nbytes) / 2**20)
                tracemalloc.stop()
        print(f"{name}: working memory {extra[0]:.2f} MiB, then {extra[1]:.2f} MiB")
        with gb.limit_threads(2):
            print(f"{name}: two threads are {one / seconds(large):.2f}x as fast as one")


def width():
    start = time.perf_counter()
    call(gb.gradient, ring(10, 4, 8))()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        f"10 noisy qubits, 4 layers, 8 rows: {time.perf_counter() - start:.1f} s with planning, "
        f"peak {peak:.2f} GiB"
    )
    rows, noise = np.ones((100, 100)), gb.Depolarizing(0.01, "gates")
    chain = seconds(
        lambda: gb.gradient(
            gb.reuploading_model(100, 100, 2), np.ones(600), rows, gb.Simulator(noise)
        )
    )
    print(f"100 noisy qubits, 2 layers, 100 rows: {chain:.2f} s with building and planning")


def aer_overhead():
    inside, run = [], SamplerV2._run

    def timed(self, pubs):
        start = time.perf_counter()
        result = run(self, pubs)
        inside.append(time.perf_counter() - start)
        return result

    gradient = call(gb.gradient, paper(64), gb.Aer())
    SamplerV2._run = timed
    total = seconds(gradient, 1)
    SamplerV2._run = run
    print(f"Aer gradient: our own work is {total / sum(inside) - 1:.1%} of Aer's time")


def interfaces():
    print(f"genbound --help: {seconds(command('--help')):.2f} s")
    print("\n| job | rows | function | estimator | command line |\n|---|---|---|---|---|")
    for rows, method in (
        (200, "holdout"),
        (200, "pac-bayes"),
        (1_000_000, "holdout"),
        (200_000, "progressive"),
    ):
        rng = np.random.default_rng(0)
        X = pd.DataFrame(rng.normal(size=(rows, 6)).round(4), columns=list("abcdef"))
        y = (X["a"] + X["b"] * X["c"] > 0).astype(int)
        model, noise = gb.reuploading_model(4, 6, 3), gb.Depolarizing(0.02)
        scaler, runner = gb.AngleScaler.for_model(model), gb.Simulator(noise, seed=0)
        estimator = gb.QuantumClassifier(model, noise=noise, method=method, random_state=0)
        with tempfile.TemporaryDirectory() as folder:
            X.assign(label=y).to_csv(path := Path(folder) / "rows.csv", index=False)
            ways = (
                partial(gb.certify, model, X, y, runner, method, preprocessor=scaler),
                partial(estimator.fit, X, y),
                command(
                    "analyze",
                    path,
                    "--no-head",
                    "--qubits",
                    4,
                    "--noise",
                    0.02,
                    "--runner",
                    "exact",
                    "--qfim-rows",
                    0,
                    "--method",
                    method,
                ),
            )
            cells = [f"{seconds(way, 1 if rows > 1000 else 2):.2f} s" for way in ways]
        print(f"| {method} | {rows:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    for part in (width, rows_and_threads, aer_overhead, interfaces):
        part()
