"""Classification tasks for the default model: scikit-learn's own data sets, and generated ones."""

import numpy as np
from sklearn import datasets as sk


def digits(*labels):
    X, y = sk.load_digits(return_X_y=True)
    return (X[np.isin(y, labels)], y[np.isin(y, labels)]) if labels else (X, y)


def quantiles(features, classes):
    return sk.make_gaussian_quantiles(
        n_samples=900, n_features=features, n_classes=classes, random_state=0
    )


def above_median(X, y):
    return X, (y > np.median(y)).astype(int)


def chequers():
    X = np.random.default_rng(0).uniform(-1, 1, (800, 3))
    return X, (X[:, 0] * X[:, 1] > 0).astype(int)


TUNED = {
    "breast cancer": lambda: sk.load_breast_cancer(return_X_y=True),
    "wine": lambda: sk.load_wine(return_X_y=True),
    "moons": lambda: sk.make_moons(500, noise=0.2, random_state=0),
    "circles": lambda: sk.make_circles(500, noise=0.1, factor=0.5, random_state=0),
    "ten digits": digits,
    "clusters, 12 features": lambda: sk.make_classification(
        1000, 12, n_informative=6, random_state=0
    ),
    "clusters, 20 features": lambda: sk.make_classification(
        1000, 20, n_informative=10, random_state=1
    ),
    "clusters, 40 features": lambda: sk.make_classification(
        1500, 40, n_informative=12, n_classes=3, random_state=2
    ),
}
UNTUNED = {
    "iris": lambda: sk.load_iris(return_X_y=True),
    "digits 3/5/8/9": lambda: digits(3, 5, 8, 9),
    "diabetes, above the median": lambda: above_median(*sk.load_diabetes(return_X_y=True)),
    "Friedman 1, above the median": lambda: above_median(*sk.make_friedman1(1000, random_state=0)),
    "nested spheres": lambda: quantiles(4, 3),
    "chequers": chequers,
    "Hastie 10.2": lambda: sk.make_hastie_10_2(1500, random_state=0),
}
