"""What copies save, by IBM's formula, and what they cost. Run: python -m benchmarks.copies"""

import tempfile
import time
from pathlib import Path

import numpy as np
from qiskit_ibm_runtime import fake_provider

import qiskit_genbound as gb

SPEC = Path(__file__).parent.parent / "hardware_jobs" / "iris-open-plan.toml"


def gradients():
    print("| backend | qubits | copies | without | with | ratio |\n" + "|---" * 6 + "|")
    for name, widths in (("Fez", (2, 3, 4)), ("Torino", (2, 4)), ("Sherbrooke", (2, 4))):
        backend = getattr(fake_provider, f"Fake{name}")()
        for qubits in widths:
            model, device = gb.reuploading_model(qubits, 4, 3), gb.Runtime(backend, copies="auto")
            at = np.ones(model.n_weights), np.random.default_rng(0).normal(size=(8, 4))
            cost = device.plan(lambda m=model, at=at, d=device: gb.gradient(m, *at, d))
            alone = cost.seconds_without_copies
            cells = (backend.name, qubits, cost.copies, f"{alone} s", f"{cost.seconds} s")
            print(f"| {' | '.join(map(str, cells))} | {alone / cost.seconds:.0f} |", flush=True)


def ready_spec():
    with tempfile.TemporaryDirectory() as folder:
        for copies in (1, "auto"):
            where = {"ledger": Path(folder) / "ledger", "copies": copies, "max_qpu_seconds": 999}
            start, cost = time.perf_counter(), gb.submit_jobs(SPEC, **where)
            trace = gb.collect_jobs(SPEC, **where).qfim
            rehearsal, bounds = time.perf_counter() - start, []
            for seed in range(10):
                gb.submit_jobs(SPEC, **where, seed=seed, qfim_rows=0)
                bounds.append(
                    gb.collect_jobs(SPEC, **where, seed=seed, qfim_rows=0).certificate.risk_bound
                )
            print(
                f"{SPEC.name}, {cost.copies} copies: {cost.seconds} QPU seconds, mean certificate "
                f"{np.mean(bounds):.4f}, QFIM trace {trace.trace:.2f} +- {trace.trace_stderr:.2f}, "
                f"rehearsed in {rehearsal:.0f} s"
            )


if __name__ == "__main__":
    gradients()
    ready_spec()
