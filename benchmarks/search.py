"""Gradient ascent against Algorithm 1, in equal time. Run: python -m benchmarks.search"""

import time

import numpy as np

import qiskit_genbound as gb
from qiskit_genbound.papers.landscape import Landscapes, ascent, random_search
from qiskit_genbound.papers.pauli_experiments import random_model

TRIALS, ROWS = 100, 200


def trial(count, rng):
    maker = Landscapes(random_model(count, rng), gb.Simulator())
    X, signs = rng.uniform(0, 2 * np.pi, (ROWS, 1)), rng.choice([-1.0, 1.0], ROWS)
    landscape = maker.of_sum(signs @ maker.states(X) / ROWS, X[0])
    box = (np.zeros(count), np.full(count, 2 * np.pi))
    landscape(box[0][None], True)
    start = time.perf_counter()
    climbed = ascent(landscape, *box, np.full(count, True), 32, 80, rng)
    allowed = time.perf_counter() - start
    # The random search gets at least as long. How much it draws must not change the next trial.
    own, deadline = rng.spawn(1)[0], time.perf_counter() + allowed
    searched = random_search(landscape, *box, 4096, own)
    while time.perf_counter() < deadline:
        searched = max(searched, random_search(landscape, *box, 4096, own))
    return climbed, searched, allowed * 1e3


if __name__ == "__main__":
    print("| L | ascent | random search | ms a trial |\n|---|---|---|---|")
    with gb.limit_threads(1):
        for count in (4, 8, 12, 16, 20):
            rng = np.random.default_rng(count)
            means = np.mean([trial(count, rng) for _ in range(TRIALS)], axis=0)
            print(f"| {count} | {means[0]:.5f} | {means[1]:.5f} | {means[2]:.1f} |")
