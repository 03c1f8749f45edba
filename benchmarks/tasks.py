"""The learning tasks that the certificate figures are measured on."""

from dataclasses import dataclass, field

import numpy as np
from sklearn import datasets

import qiskit_genbound as gb


@dataclass
class Task:
    X: np.ndarray
    y: np.ndarray
    model: gb.Model
    noise: gb.Depolarizing
    options: dict = field(default_factory=dict)

    def split(self, seed):
        """A random 80/20 split: the rows given to `certify`, and the test rows."""
        order = np.random.default_rng(seed).permutation(len(self.y))
        given, test = np.split(order, [int(0.8 * len(order))])
        return (self.X[given], self.y[given]), (self.X[test], self.y[test])


def _pair(X, y, *classes):
    keep = np.isin(y, classes)
    return X[keep], y[keep]


def _two_qubits(X, y, inputs, **options):
    return Task(X, y, gb.paper_model(inputs), gb.Depolarizing(0.1), options)


def _four_qubits(X, y, standardize=True, inputs=8, **options):
    model = gb.reuploading_model(4, inputs, 3)
    scaler = gb.AngleScaler.for_model(model, standardize)
    return Task(X, y, model, gb.Depolarizing(0.02, "barriers"), {"preprocessor": scaler, **options})


def load(name):
    iris, digits = (f(return_X_y=True) for f in (datasets.load_iris, datasets.load_digits))
    if name == "Iris 0/1":
        X, y = _pair(*iris, 0, 1)
        return _two_qubits(X * np.pi / 8, y, 4)
    if name == "Digits 0/1":
        scaler = gb.AngleScaler(2, standardize=False)
        return _two_qubits(*_pair(*digits, 0, 1), 2, preprocessor=scaler)
    if name == "Digits 3/8":
        return _four_qubits(*_pair(*digits, 3, 8), standardize=False)
    if name == "Breast cancer":
        return _four_qubits(*datasets.load_breast_cancer(return_X_y=True))
    if name == "Digits 4/9":
        return _four_qubits(*_pair(*digits, 4, 9), standardize=False)
    if name == "Wine, 3 classes":
        return _four_qubits(*datasets.load_wine(return_X_y=True), inputs=4)
    return _four_qubits(*datasets.load_diabetes(return_X_y=True), y_range=(0, 400))


TUNED = ["Iris 0/1", "Digits 0/1", "Digits 3/8", "Breast cancer"]
UNTUNED = ["Digits 4/9", "Wine, 3 classes", "Diabetes, regression"]
