"""Times us and each peer on the same work, and checks that the answers agree.

Run: python -m benchmarks.speed [SECTION ...], with the "benchmarks" extra installed. Each contender
gets a process of its own, pinned to the same cores, in float64. "Cold" is building the circuit and
the first result, after imports; "warm" is the best repeat.
"""

import argparse
import importlib
import json
import os
import resource
import subprocess
import sys
import time
from functools import partial

import numpy as np

from benchmarks import contenders as c
from benchmarks import wide_contenders as wide
from benchmarks.workloads import LATTICES, PAIR_NOISE, STAIRCASES, WORKLOADS

JAX = {"TensorCircuit-NG": c.tensorcircuit_jacobian, "PennyLane": c.pennylane_jacobian}
PAPER, FOUR, SIX = "paper circuit, 1,000 rows", "4 qubits, 256 rows", "6 qubits, 64 rows"
FEW = ["paper circuit, 8 rows"]
UNTUNED = [
    name
    for name in WORKLOADS
    if name.startswith(("ZZ", "controlled", "12 layers"))
    or name.endswith(("100,000 rows", "circuit, 1 row"))
]
PURE = ["8 qubits, 16 rows", "12 qubits, 16 rows", "16 qubits, 8 rows", "16 qubits, 1 row"]
SAMPLED = {"shots": c.SHOTS, "seed": 0}

WIDE_VALUES = {
    "quimb": c.on_some_rows(4, wide.quimb_values),
    "pauli-prop": c.on_some_rows(4, wide.pauli_prop_values),
}

# Peers whose first run includes compiling or tuning, so that it never stands for a warm one.
SET_UP = {*JAX, *WIDE_VALUES}

# The "older-peers" group of pyproject.toml. For them, this file and its imports must run on 3.13.
OLDER = ("PennyLane", "Lightning", "Qulacs")

# section: (workloads, our way, the peers' ways, how far answers may differ, if comparable)
SECTIONS = {
    "noisy-jacobian": ([PAPER, FOUR, SIX, "8 qubits, 16 rows"], c.ours("gradient"), JAX, 1e-9),
    "noisy-jacobian-untuned": (UNTUNED, c.ours("gradient"), JAX, 1e-9),
    "noisy-jacobian-aer": (
        [PAPER, FOUR, SIX, "8 qubits, 16 rows"],
        c.ours("gradient"),
        {
            "Aer EstimatorV2": lambda load: c.on_some_rows(
                4096 >> 2 * load.qubits or 1, c.aer_estimator_jacobian
            )(load)
        },
        1e-8,
    ),
    "device-noise-jacobian": (
        [PAPER, FOUR],
        c.ours_on_device,
        {"Aer EstimatorV2": c.on_some_rows(16, partial(c.aer_estimator_jacobian, device=True))},
        1e-6,
    ),
    "wide-values": ([*LATTICES, *PAIR_NOISE], c.ours("expectation"), WIDE_VALUES, 0.1),
    "wide-jacobian-against-values": (
        list(PAIR_NOISE),
        c.ours("gradient"),
        {"quimb": WIDE_VALUES["quimb"]},
        None,
    ),
    "wide-jacobian": (
        list(STAIRCASES),
        c.ours("gradient"),
        {"Aer MPS": wide.aer_mps_jacobian, "TensorCircuit-NG": wide.tensorcircuit_wide_jacobian},
        1e-9,
    ),
    "mixed-qfim": (
        [PAPER, FOUR, "6 qubits, 8 rows", UNTUNED[2]],
        c.ours("qfim"),
        {"TensorCircuit-NG": c.tensorcircuit_qfim},
        1e-8,
    ),
    "noiseless-jacobian": (
        PURE,
        c.ours("gradient"),
        {
            "Lightning": c.lightning_jacobian,
            "Qulacs": c.qulacs_jacobian,
            "TensorCircuit-NG": c.tensorcircuit_jacobian,
        },
        1e-9,
    ),
    "noiseless-qfim": (
        [*PURE[:2], PURE[3]],
        c.ours("qfim"),
        {"Qulacs": c.qulacs_qfim, "TensorCircuit-NG": c.tensorcircuit_qfim},
        1e-9,
    ),
    "shot-gradient": (
        ["paper circuit, 32 rows", "4 qubits, 8 rows"],
        c.ours("gradient", **SAMPLED),
        {"Aer SamplerV2": c.ours("gradient", "Aer", **SAMPLED)},
        0.08,
    ),
    "shot-qfim": (
        FEW,
        c.ours("qfim", **SAMPLED),
        {"Aer SamplerV2": c.ours("qfim", "Aer", **SAMPLED)},
        0.05,
    ),
    "aer-gradient": (
        ["paper circuit, 32 rows", "4 qubits, 8 rows"],
        c.ours("gradient", "Aer", **SAMPLED),
        {"qiskit-machine-learning": c.qml_sampled_gradient},
        0.08,
    ),
    "fit": (
        ["paper circuit, 32 rows"],
        c.ours_fit,
        {"qiskit-machine-learning": c.qml_fit, "PennyLane": c.pennylane_fit},
        1e-3,
    ),
    "effective-dimension": (
        ["paper circuit, 32 rows"],
        c.ours_effective_dimension,
        {"qiskit-machine-learning": c.qml_effective_dimension},
        1e-6,
    ),
}
IMPORTS = {
    "ours": ["qiskit_genbound.training.fitting", "qiskit_aer"],
    "TensorCircuit-NG": ["jax", "tensorcircuit"],
    "PennyLane": ["jax", "pennylane"],
    "Lightning": ["pennylane"],
    "Qulacs": ["qulacs"],
    "quimb": ["quimb.tensor"],
    "pauli-prop": ["pauli_prop", "qiskit_aer"],
}


def child(section, name, who):
    _, ours, peers, _ = SECTIONS[section]
    for module in IMPORTS.get(who, ["qiskit_aer"]):
        importlib.import_module(module)
    load = WORKLOADS[name].noiseless() if section.startswith("noiseless") else WORKLOADS[name]
    if who == "ours":  # loads the cached kernels, as a library import would
        ours(WORKLOADS["paper circuit, 8 rows"])()
    start = time.perf_counter()
    run = {"ours": ours, **peers}[who](load)
    answer = run()
    cold, times = time.perf_counter() - start, []
    while sum(times) < 1 and len(times) < 2000 and (times or cold < 8 or who in SET_UP):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    share, peak = (
        getattr(run, "share", 1),
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    )
    head = answer[:200] if "jacobian" in section else answer
    print(
        json.dumps(
            {
                "cold": cold / share,
                "warm": min(times or [cold]) / share,
                "peak": peak,
                "answer": head.tolist(),
            }
        )
    )


def measure(section, name, who, threads, timeout, python=sys.executable):
    names = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "QULACS_NUM_THREADS", "RAYON_NUM_THREADS")
    command = [python, "-m", "benchmarks.speed", "--child", section, name, who]
    try:
        done = subprocess.run(
            command,
            env=os.environ | dict.fromkeys(names, str(threads)),
            capture_output=True,
            text=True,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        return None
    if done.returncode:
        raise SystemExit(f"{who} failed on {name}:\n{done.stderr[-2000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(SECTIONS))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument(
        "--timeout", type=int, default=600, help="seconds before a peer is given up"
    )
    parser.add_argument("--older-python", help=f"the interpreter that has {', '.join(OLDER)}")
    parser.add_argument("--child", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        return child(*args.child)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.threads])
    print(
        "| work | circuit | ours, warm | peer | warm ratio | cold ratio | peak MiB, ours / peer |\n"
        + "|---" * 7
        + "|"
    )
    for section in args.sections:
        names, _, peers, tolerance = SECTIONS[section]
        for name in names:
            measure(section, name, "ours", args.threads, None)  # compiles any kernel that is new
            mine = measure(section, name, "ours", args.threads, None)
            for who in peers:
                row = f"| {section} | {name} | {mine['warm'] * 1e3:.3g} ms | {who} |"
                python = args.older_python if who in OLDER else sys.executable
                if python is None:
                    print(f"{row} not run without --older-python | | |", flush=True)
                    continue
                theirs = measure(section, name, who, args.threads, args.timeout, python)
                if theirs is None:
                    print(f"{row} no result in {args.timeout} s | | |", flush=True)
                    continue
                rows = len(theirs["answer"])
                if rows and tolerance:
                    np.testing.assert_allclose(
                        mine["answer"][:rows], theirs["answer"], atol=tolerance, rtol=0
                    )
                ratios = [f"{theirs[key] / mine[key]:,.1f}x" for key in ("warm", "cold")]
                print(
                    f"{row} {' | '.join(ratios)} | {mine['peak']:.0f} / {theirs['peak']:.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
