"""`predict` reads new rows as the training table was read, and answers each."""

import numpy as np
import pytest

import qiskit_genbound as gb

WEIGHTS = np.random.default_rng(0).integers(1000, 3000, 120)


@pytest.fixture
def predict(genbound, tmp_path):
    def run(training, new, *options, **settings):
        (tmp_path / "train.csv").write_bytes(
            training.encode() if isinstance(training, str) else training
        )
        (tmp_path / "new.csv").write_bytes(new.encode() if isinstance(new, str) else new)
        found = gb.analyze(tmp_path / "train.csv", runner="exact", qfim_rows=0, **settings)
        model = gb.save(found.certificate, tmp_path / "m.json", overwrite=True)
        code, output, notes = genbound("predict", model, tmp_path / "new.csv", *options)
        return output.splitlines()[1:] if code == 0 else code, notes

    return run


def scales(header, row):
    rows = (
        row.format(k=k, w=f"{w:,}".replace(",", "."), label="ab"[int(w > 2000)])
        for k, w in enumerate(WEIGHTS)
    )
    return "\n".join([header, *rows])


GERMAN = scales("Id;size;weight;label", "{k};1,5;{w};{label}")
FIRMS = "n,firm,label\n" + "1,Acme Inc,yes\n1,Bolt,no\n1,average,no\n" * 30


@pytest.mark.parametrize(
    ("new", "first"),
    [
        ("size;weight\n1;2.900\n1;1.100", 2),
        ("WEIGHT,size\n2900,1.5\n1100,1.5", 2),
        ("1;2.900\n1;1.100", 1),
        ("7;1;2.900\n8;1;1.100", 1),
        ("7;1;2.900;a\n8;1;1.100;b", 1),
        ("New parts\n\nsize;weight\ncm;g\n1;2.900\n1;1.100\nTotal;4.000", 5),
    ],
    ids=range(6),
)
def test_the_training_tables_decimal_mark_and_columns(predict, new, first):
    assert predict(GERMAN, new)[0] == [f"{first},b", f"{first + 1},a"]


def test_a_lone_feature_is_not_split_at_its_decimal_comma(predict):
    training = "x;label\n" + "1,1;a\n1,9;b\n" * 30
    assert predict(training, "x\n1,9\n1,1\n")[0] == ["2,b", "3,a"]
    assert predict(training, "1,9\n1,1\n")[0] == ["1,b", "2,a"]


def test_spellings_gaps_and_unseen_categories(predict):
    new = "n,firm\nNA,Bolt\n1,ACME  Inc.\n,\n1\n1,Zed\n,Bolt\n\n1,average\n"
    output, notes = predict(FIRMS, new)
    assert output[:4] + output[5:] == ["2,no", "3,yes", output[2], "5,", "7,no", "9,no"]
    assert output[2] in ("4,yes", "4,no")
    assert "'Zed', on line 6" in notes and "missing value: lines 2, 4, 7" in notes


def test_the_training_tables_encoding(predict):
    training = FIRMS.replace("Acme Inc", "Ёж").replace("Bolt", "здоров").replace("average", "болен")
    output, notes = predict(training.encode("cp1251"), "n,firm\n1,Ёж".encode("cp1251"))
    assert output == ["2,yes"] and "unseen" not in notes


@pytest.mark.parametrize(
    ("new", "options", "cause"),
    [
        ("n,maker\n1,Bolt", (), "no column is named 'firm'"),
        ("n,firm\nx1,Bolt", (), "line 2, column n"),
        ("1,2,3,4\n5,6,7,8", (), "give exactly"),
        ("n,firm\n1,Bolt", ("--sheet", "a"), "sheet has no meaning"),
        ("n,firm\n1,Bolt", ("--ledger", "l"), "ledger has no meaning"),
    ],
    ids=range(5),
)
def test_refusals(predict, new, options, cause):
    code, notes = predict(FIRMS, new, *options)
    assert code == 2 and cause in notes


def test_a_label_sends_no_control_code_to_the_terminal(predict):
    assert predict(FIRMS.replace("yes", "\x1b[31m"), "n,firm\n1,Acme Inc")[0] == [r"2,\x1b[31m"]


def test_the_reading_follows_the_frame_into_an_estimator(genbound, tmp_path):
    (tmp_path / "train.csv").write_text(GERMAN)
    (tmp_path / "new.csv").write_text("size;weight\n1;2.900\n")
    data = gb.read_table(tmp_path / "train.csv")
    gb.save(gb.QuantumClassifier(random_state=0).fit(data.X[9:], data.y[9:]), tmp_path / "m.json")
    assert genbound("predict", tmp_path / "m.json", tmp_path / "new.csv")[1].endswith("2,b\n")
