"""Certificates and test errors over random 80/20 splits. Run: python -m benchmarks.certificates"""

import argparse
import time

import numpy as np
from joblib import Parallel, delayed

import qiskit_genbound as gb
from benchmarks import tasks

VARIANTS = {
    "holdout": {},
    "progressive": {"method": "progressive"},
    "occam": {"method": "occam"},
    "pac-bayes": {"method": "pac-bayes"},
    "pac-bayes, QFIM": {"method": "pac-bayes", "shape": "qfim"},
    "pac-bayes, round": {"method": "pac-bayes", "shape": "round"},
    "pac-bayes, learned prior": {"method": "pac-bayes", "prior": "learned"},
    "pac-bayes, randomised": {"method": "pac-bayes", "randomised": True},
    "net": {"method": "net"},
    "best": {"method": "best"},
}


def one(name, variant, seed):
    task = tasks.load(name)
    given, test = task.split(seed)
    runner, start = gb.Simulator(task.noise), time.perf_counter()
    found = gb.certify(task.model, *given, runner, seed=seed, **task.options, **VARIANTS[variant])
    seconds = time.perf_counter() - start
    repeats = 20 if found.predictor.is_randomised else 1
    return found.risk_bound, np.mean([found.risk(*test) for _ in range(repeats)]), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--untuned", action="store_true", help="the tasks kept out of development")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("variants", nargs="*", default=list(VARIANTS))
    args = parser.parse_args()
    names = tasks.UNTUNED if args.untuned else tasks.TUNED
    seeds = range(args.first_seed, args.first_seed + args.splits)
    print(
        f"| certificate (test error) | {' | '.join(names)} | slowest |\n|"
        + "---|" * (len(names) + 2)
    )
    with Parallel(args.jobs) as pool:
        for variant in args.variants:
            runs = np.array([pool(delayed(one)(name, variant, s) for s in seeds) for name in names])
            cells = [f"{bound:.3f} ({test:.3f})" for bound, test, _ in runs.mean(axis=1)]
            print(f"| {variant} | {' | '.join(cells)} | {runs[..., 2].max():.1f} s |", flush=True)


if __name__ == "__main__":
    main()
