"""What the terminal and the page say about classes, and what `predict` repeats."""

import json

import numpy as np
import pandas as pd

import qiskit_genbound as gb

QUICK = ("--runner", "simulator", "--qfim-rows", 0, "--layers", 1)


def test_iris_names_its_classes_and_says_simulated():
    sentence = gb.analyze(
        "iris", backend="fake_manila", shots=16, qfim_rows=0
    ).certificate.sentence()
    assert "simulated 16-shot" in sentence and "54% class 0 and 46% class 1" in sentence
    assert "worst class" in sentence and len(sentence.split()) < 45


def test_many_classes_stay_short_enough_to_read():
    y = np.arange(600) % 14
    X = np.random.default_rng(0).normal(size=(600, 2))
    found = (
        gb.QuantumClassifier(layers=1, training={"starts": 1, "steps": 2}).fit(X, y).certificate_
    )
    assert "8, 9 and 4 more" in found.sentence() and len(found.sentence().split()) < 70


def test_a_rare_class_on_the_screen_the_page_and_in_predictions(genbound, tmp_path):
    rng = np.random.default_rng(0)
    labels = np.where(rng.random(600) < 0.05, "<b>sick", "well")
    pd.DataFrame({"a": rng.normal(size=600), "label": labels}).to_csv(
        path := tmp_path / "t.csv", index=False
    )
    _, screen, _ = genbound(
        "analyze", path, *QUICK, "--no-head", "--shots", 3, "--out", tmp_path / "r"
    )
    found = json.loads((tmp_path / "r" / "report.json").read_text())["certificate"]
    (hit, missed), page = (
        found["classes"]["confusion"][0],
        (tmp_path / "r" / "report.html").read_text(),
    )
    assert f"<b>sick {hit + missed} {missed} {hit} {missed}" in " ".join(screen.split())
    assert "--metric balanced" in screen and "not shown to beat" in found["sentence"]
    assert (
        'class="certificate caution"' in page and "as &lt;b&gt;sick" in page and "<b>" not in page
    )

    runs = [
        genbound("predict", tmp_path / "r", path, *seed)
        for seed in ((), (), ("--seed", 1), ("--seed", 1))
    ]
    assert runs[0][2].startswith(found["sentence"])
    assert runs[0][1] != runs[1][1] and runs[2][1] == runs[3][1]
