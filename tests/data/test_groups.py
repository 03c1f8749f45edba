import numpy as np
import pandas as pd
import pytest

import qiskit_genbound as gb

RNG = np.random.default_rng(0)
WHO = RNG.permutation(np.repeat(np.arange(40), 3))
TABLE = pd.DataFrame({"a": RNG.normal(size=120), "b": RNG.normal(size=120), "label": WHO % 2})
VISIT = pd.Series(WHO).groupby(WHO).cumcount()
CODES = np.array([f"P{k:03}" for k in WHO])


def read(tmp_path, table, **options):
    table.to_csv(tmp_path / "t.csv", index=False)
    return gb.read_table(tmp_path / "t.csv", **options)


def assert_groups(data, expected):
    assert pd.factorize(data.groups)[0].tolist() == pd.factorize(expected)[0].tolist()


@pytest.mark.parametrize(
    "columns",
    [
        *(
            {name: WHO}
            for name in ("patient_id", "PatientID", "id", "Subject", "subject#", "rec no")
        ),
        {"participant": CODES},
        {"patient": np.where(VISIT == 1, np.strings.lower(CODES), CODES)},
        {"row_id": np.arange(120), "patient_id": WHO},
        {"visit_id": VISIT, "patient_id": WHO},
        {"visit_no": VISIT, "scan_id": WHO},
        {"site_id": WHO % 3, "patient_id": WHO},
        {"sample_id": 2 * WHO + VISIT % 2, "batch_id": WHO},
        {"user_id": 2 * WHO + VISIT % 2, "clinic_id": WHO},
    ],
    ids=lambda columns: " ".join(columns),
)
@pytest.mark.parametrize("features", [None, ["a", "b"]])
def test_a_repeating_identifier_is_the_groups(tmp_path, columns, features):
    data = read(tmp_path, TABLE.assign(**columns), features=features)
    assert_groups(data, WHO)
    assert list(data.X) == ["a", "b"] and "are the groups" in data.notes[-1]


@pytest.mark.parametrize(
    "columns",
    [
        {"patient_id": np.arange(120)},
        {"study_id": 7},
        {"group": WHO % 3},
        {"customer": np.where(WHO % 3, "yes", "no")},
        {"user": WHO / 8},
        {"date": pd.to_datetime(2 * WHO + VISIT % 2, unit="D")},
    ],
    ids=lambda columns: " ".join(columns),
)
def test_other_columns_are_not(tmp_path, columns):
    assert read(tmp_path, TABLE.assign(**columns)).groups is None


def test_groups_by_name_and_the_way_out(tmp_path, genbound):
    data = read(tmp_path, TABLE.assign(plot=WHO, patient_id=WHO // 2), groups="Plot")
    assert_groups(data, WHO)
    quick = (tmp_path / "t.csv", "--runner", "exact", "--qfim-rows", 0, "--layers", 1)
    for words, said in (
        ((), "one row of each of 13 groups"),
        (("--groups", "plot"), "one row of each of 26 groups"),
        (("--groups", "plot", "--independent"), "one row of each of 26 groups"),
        (("--independent",), "42 rows uncounted, 78 counted"),
    ):
        assert said in genbound("analyze", *quick, *words)[1]
    assert "no column is named 'plots'" in genbound("analyze", *quick, "--groups", "plots")[2]
    assert "both the label" in genbound("analyze", *quick, "--groups", 3, "--label", 3)[2]


def test_the_groups_follow_the_frame_and_their_loss_is_noticed(tmp_path):
    data, estimator = read(tmp_path, TABLE.assign(patient_id=WHO)), gb.QuantumClassifier(layers=1)
    rows = np.flatnonzero(WHO < 20)[::-1]
    for X in (
        data.X,
        TABLE[["a", "b"]].assign(patient_id=WHO),
        TABLE[["a"]].set_axis(pd.Index(WHO, name="subject")),
    ):
        assert estimator.fit(X.iloc[rows], data.y[rows]).certificate_.n == 13
    assert gb.certify(gb.paper_model(2), data.X, data.y, gb.Simulator()).n == 26
    bare = data.X.reset_index(drop=True)
    assert "share a patient_id" in estimator.fit(bare, data.y).certificate_.withheld
    assert estimator.fit(bare, data.y, groups=data.groups).certificate_.n == 26
    plain = gb.Dataset(TABLE[["a", "b"]], data.y, "t", "label")
    assert gb.analyze(plain, groups=WHO, runner="exact", qfim_rows=0).certificate.n == 26


def test_rows_with_no_identifier_neither_train_nor_count(tmp_path):
    data = read(tmp_path, TABLE.assign(patient_id=np.where(np.arange(120) < 3, "", CODES)))
    assert data.notes[-1].endswith("neither train nor count: lines 2-4")
    assert sorted(gb.Split.shuffled(data.X, data.y, 0).order) == list(range(3, 120))


def test_crossed_identifiers_withhold_and_ask(tmp_path):
    read(tmp_path, TABLE.assign(scan_id=WHO, visit_id=VISIT))
    found = gb.analyze(tmp_path / "t.csv", runner="exact", qfim_rows=0).certificate
    assert "one group by scan_id and visit_id" in found.withheld and "--groups" in found.withheld


@pytest.mark.parametrize(
    ("groups", "cause"),
    [
        (WHO[:9], "each of the 120 rows"),
        ("who", "such as"),
        (np.where(WHO, WHO, np.nan), "missing at row"),
    ],
    ids=range(3),
)
def test_bad_groups(groups, cause):
    with pytest.raises(gb.GenboundError, match=cause):
        gb.QuantumClassifier().fit(TABLE[["a"]], TABLE["label"], groups)


def test_sweeps_and_device_jobs_keep_groups_gaps_and_the_metric(tmp_path):
    table = TABLE.assign(patient_id=CODES, label=np.array(["no", "yes"])[WHO % 2])
    read(tmp_path, table.mask(RNG.random(table.shape) < [0.1, 0, 0.1, 0]))
    options = {"layers": 1, "qfim_rows": 0, "metric": "balanced"}
    swept = gb.sweep({"grid": {"data": str(tmp_path / "t.csv")}, "fixed": options}, workers=1)
    assert swept["counted_rows"][0] == 21
    spec, ledger = tmp_path / "s.toml", tmp_path / "ledger"
    spec.write_text(
        'data = "t.csv"\nbackend = "fake_manila"\nshots = 8\n'
        'layers = 1\nqfim_rows = 0\nmetric = "balanced"'
    )
    assert gb.submit_jobs(spec, ledger).shots == 26 * 8 * 3  # a head reads three bases
    for found in (gb.collect_jobs(spec, ledger), gb.collect_jobs(None, ledger)):
        assert (
            "new patient_id, averaged over classes no and yes, with unl"
            in found.certificate.sentence()
        )
    spec.write_text(spec.read_text() + "\nindependent = true")
    assert gb.plan_jobs(spec, ledger).shots > 60 * 8
