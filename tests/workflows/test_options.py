"""Every interface takes every method's options, and all share one set of defaults."""

import json

import numpy as np
import pandas as pd
import pytest

import qiskit_genbound as gb
from tests.oracles import shuffled_order

OPTIONS = [
    {"method": "pac-bayes", "shape": "qfim"},
    {"method": "pac-bayes", "prior": "learned", "randomised": True},
    {"method": "occam", "prior": "codebook"},
    {"method": "net", "input_range": [-9, 9], "weight_range": [-1, 2]},
]
DATA, MODEL = gb.load_dataset("iris"), gb.paper_model(4, layers=1)
QUICK = {"layers": 1, "runner": "exact", "qfim_rows": 0}


def flags(options):
    for key, value in options.items():
        yield f"--{key.replace('_', '-')}"
        yield from value if isinstance(value, list) else [] if value is True else [value]


@pytest.mark.parametrize(
    "options", OPTIONS, ids=lambda options: "-".join(map(str, options.values()))
)
def test_each_interface_gives_the_same_certificate(genbound, options):
    scaler = gb.AngleScaler.for_model(MODEL)

    def certified(X, y, **given):
        return gb.certify(MODEL, X, y, gb.Simulator(seed=0), preprocessor=scaler, **given).terms

    expected = certified(DATA.X, DATA.y, **options)
    assert expected != certified(DATA.X, DATA.y, method=options["method"])
    estimator = gb.QuantumClassifier(MODEL, preprocessor=scaler, random_state=0, **options).fit(
        DATA.X, DATA.y
    )
    assert estimator.certificate_.terms == expected
    assert gb.analyze("iris", **QUICK, **options).certificate.terms == expected
    printed = json.loads(genbound("analyze", "iris", *flags(QUICK | options), "--json")[1])
    assert (
        printed["certificate"]["terms"] == expected
        and options.items() <= printed["settings"].items()
    )

    tested = np.random.default_rng([0, 5]).permutation(100) < 20
    given = np.sort(shuffled_order(100, 0)[~tested])
    point = gb.sweep({"grid": {"data": "iris"}, "fixed": QUICK | options}, workers=1)
    alone = gb.certify(
        MODEL,
        DATA.X.iloc[given],
        DATA.y[given],
        gb.Simulator(seed=0),
        preprocessor=scaler,
        **options,
    )
    assert point["certificate"][0] == pytest.approx(alone.risk_bound)


def test_a_job_spec_and_a_shape_from_shots(tmp_path):
    found = []
    for extra in ("", 'shape = "qfim"', 'shape = "qfim"\nshape_runner = "simulator"'):
        (tmp_path / "s.toml").write_text(
            f'data = "iris"\nbackend = "fake_manila"\nlayers = 1\nshots = 16\nqfim_rows = 0\n'
            f'method = "pac-bayes"\n{extra}'
        )
        assert gb.submit_jobs(tmp_path / "s.toml", tmp_path / "l").jobs == 1
        found.append(gb.collect_jobs(tmp_path / "s.toml", tmp_path / "l").certificate.terms["kl"])
    assert len(set(found)) == 3


def test_a_sweep_over_methods_gives_each_its_own_options():
    grid = {"method": ["holdout", "occam"]}
    assert (
        len(
            gb.sweep(
                {"grid": grid, "fixed": {"data": "iris", "prior": "codebook", **QUICK}}, workers=1
            )
        )
        == 2
    )
    with pytest.raises(gb.GenboundError, match="shape has no meaning"):
        gb.sweep({"grid": grid, "fixed": {"data": "iris", "shape": "qfim"}}, workers=1)


@pytest.mark.parametrize(
    ("options", "nearest"),
    [
        ({"method": "pac-bayes", "shap": "qfim"}, "shape"),
        ({"method": "pac-bayes", "randomized": True}, "randomised"),
        ({"method": "pac-bayes", "shape": "qfm"}, "qfim"),
        ({"method": "pacbayes"}, "pac-bayes"),
        ({"earlystop": True}, "early_stop"),
    ],
)
def test_a_mistyped_option_gets_the_nearest_name(tmp_path, options, nearest):
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in options.items())
    (tmp_path / "s.toml").write_text(f'data = "iris"\nbackend = "fake_manila"\n{lines}')
    for call in (
        lambda: gb.certify(MODEL, DATA.X, DATA.y, gb.Simulator(), **options),
        lambda: gb.analyze("iris", **options),
        lambda: gb.plan_jobs(tmp_path / "s.toml"),
        lambda: gb.sweep({"grid": {"data": "iris"}, "fixed": options}, workers=1),
    ):
        with pytest.raises(gb.GenboundError, match=f"did you mean {nearest}"):
            call()


def test_the_estimator_and_the_command_line_build_the_same_model():
    data = gb.load_dataset("breast-cancer")
    fitted = gb.QuantumClassifier(random_state=0).fit(data.X, data.y).certificate_
    analysed = gb.analyze("breast-cancer", runner="exact", qfim_rows=0).certificate
    assert np.array_equal(fitted.weights, analysed.weights) and fitted.predictor.model.n_qubits == 6


@pytest.mark.parametrize(("values", "is_classes"), [(4, True), (30, False)])
def test_whole_labels_mean_the_same_everywhere(values, is_classes):
    X, y = pd.DataFrame({"a": np.linspace(-1, 1, 90)}), np.arange(90) * values // 90
    analysis = gb.analyze(gb.Dataset(X, y, "ramp", "y"), **QUICK)
    assert analysis.certificate.predictor.task.zero_one == is_classes
    if is_classes:
        assert gb.certify(analysis.setup.model, X, y, gb.Simulator()).predictor.task.zero_one
    else:
        with pytest.raises(gb.GenboundError, match=r'y_range.*task="classification"'):
            gb.certify(analysis.setup.model, X, y, gb.Simulator())
