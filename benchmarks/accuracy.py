"""The default classifier against an RBF SVC on the same rows. Run: python -m benchmarks.accuracy"""

import time

import numpy as np
from qiskit_ibm_runtime.fake_provider import FakeFez
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import qiskit_genbound as gb
from benchmarks.accuracy_tasks import TUNED, UNTUNED, digits

SPLITS = 10


def row(name, X, y, splits=SPLITS, runner=lambda seed: None):
    found = []
    for seed in range(100, 100 + splits):
        A, B, a, b = train_test_split(X, y, test_size=0.2, random_state=seed)
        ours = gb.QuantumClassifier(runner=runner(seed), random_state=seed).fit(A, a).certificate_
        theirs = gb.certify_estimator(make_pipeline(StandardScaler(), SVC()), A, a, seed=seed)
        found.append([ours.risk_bound, ours.risk(B, b), theirs.risk_bound, theirs.risk(B, b)])
    means = np.mean(found, axis=0)
    print("| {} | {:.3f} ({:.3f}) | {:.3f} ({:.3f}) |".format(name, *means), flush=True)
    return means


if __name__ == "__main__":
    print("| certificate (test error) | default | RBF SVC |\n|---|---|---|")
    tuned = [row(name, *load()) for name, load in TUNED.items()]
    untuned = [row(f"{name}, not tuned on", *load()) for name, load in UNTUNED.items()]
    for name, rows in {"tuned": tuned, "not tuned": untuned, "all": tuned + untuned}.items():
        print("| mean, {} | {:.3f} ({:.3f}) | {:.3f} ({:.3f}) |".format(name, *np.mean(rows, 0)))
    fez = FakeFez()
    row(
        "ten digits, 1,024 shots on fake_fez",
        *digits(),
        5,
        lambda seed: gb.Simulator.from_backend(fez, shots=1024, seed=seed),
    )
    for features, classes in ((4, 2), (30, 3), (64, 10)):
        X, y = make_classification(
            2000,
            features,
            n_informative=min(features, 8),
            n_redundant=0,
            n_classes=classes,
            random_state=0,
        )
        start = time.perf_counter()
        gb.QuantumClassifier().fit(X, y)
        print(f"2,000 x {features}, {classes} classes: {time.perf_counter() - start:.2f} s")
