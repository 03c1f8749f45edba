import numpy as np
import openpyxl
import pandas as pd
import pytest

import qiskit_genbound as gb
from qiskit_genbound import limits
from qiskit_genbound.data.writing import to_csv

RNG = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "width": RNG.uniform(-5, 5, 20).round(2),
        "mass": RNG.uniform(900, 3000, 20).round(1),
        "site": RNG.choice(["north", "Süd"], 20),
        "class": ["oak"] * 10 + ["elm"] * 10,
    }
)
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, BODY = TEXT.split("\n", 1)
GERMAN = CLEAN.to_csv(index=False, sep=";", decimal=",")
SAME = {
    "plain": TEXT,
    "semicolons and decimal commas": GERMAN,
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "tabs": TEXT.replace(",", "\t"),
    "spaces after commas": TEXT.replace(",", ", "),
    "crlf and bom": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "cp1252": TEXT.encode("cp1252"),
    "utf-16": TEXT.replace(",", "\t").encode("utf-16"),
    "title and empty rows": f"Trees, measured in May\n\n,,,\n{HEADER}\n\n{BODY},,,\nSource: "
    "field notes\n",
    "excel hint": "sep=;\n" + GERMAN,
    "units row": f"{HEADER}\n(cm),(kg),,\n{BODY}",
    "totals": TEXT + "1,2,Total,\n",
    "trailing separators": TEXT.replace("\n", ",\n"),
    "index": CLEAN.to_csv(),
    "id": CLEAN.assign(Id=RNG.permutation(900)[:20])[["Id", *CLEAN]].to_csv(index=False),
    "unnamed running number": CLEAN.assign(k=range(100, 160, 3))[["k", *CLEAN]].to_csv(index=False),
    "thousands": CLEAN.assign(mass=CLEAN["mass"].map("{:,}".format)).to_csv(index=False),
    "a row of gaps": TEXT + "?,NA,NA,\n",
    "typographic minus": TEXT.replace("-", "\u2212"),
    "full stop": TEXT.replace("oak", "oak.", 1),
    "letter case": TEXT.replace("oak", "OAK", 2),
    "aligned tabs": TEXT.replace(",oak", ",,oak").replace(",", "\t"),
    "aligned spaces": TEXT.replace(",north", "   north").replace(",", " "),
    "shuffled index": CLEAN.set_axis(RNG.permutation(900)[:20]).to_csv(),
    "repeating index": CLEAN.set_axis(np.arange(20) % 7).to_csv(),
    "row names": CLEAN.to_csv(index_label=False),
    "header again": TEXT.replace("oak\n", f"oak\n{HEADER}\n", 1),
    "comments": f"# one, two, three\n{TEXT}".replace("oak\n", "oak\n# checked, twice\n", 1),
    "a separator in quotes": CLEAN.assign(note=[f"x; {k}" for k in range(20)]).to_csv(index=False),
    "a cell of two lines": CLEAN.assign(note=[f"a\n{k}" for k in range(20)]).to_csv(index=False),
    "tickets": CLEAN.assign(code=["PC " * (k % 4 == 0) + str(977 * k) for k in range(20)]).to_csv(
        index=False
    ),
    "a scrap": TEXT + "1\n",
    "arff": "% Trees, by hand\n@RELATION t\n@attribute width real\n@attribute\tmass\tinteger\n"
    f"@attribute site string\n@attribute 'class' {{oak, elm}}\n@data\n{BODY}% end\n",
}


def read(tmp_path, content, **options):
    path = tmp_path / "trees.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return gb.read_table(path, **options)


def assert_clean(found):
    assert found.X.to_numpy().tolist() == CLEAN.iloc[:, :3].to_numpy().tolist()
    assert found.y.tolist() == CLEAN["class"].tolist()


@pytest.mark.parametrize("name", SAME)
def test_files_as_people_save_them(tmp_path, name):
    found = read(tmp_path, SAME[name])
    assert_clean(found)
    assert list(found.X) == ["width", "mass", "site"]


def test_no_header_and_a_label_anywhere(tmp_path):
    assert_clean(read(tmp_path, BODY, label=4))
    moved = CLEAN[["width", "class", "mass", "site"]]
    assert_clean(read(tmp_path, moved.to_csv(index=False), label="CLASS"))
    assert_clean(read(tmp_path, moved.to_csv(index=False, header=False), label=2))


def test_it_says_what_it_left_out(tmp_path):
    notes = " ".join(read(tmp_path, SAME["id"] + "1,?,1,north,oak\n", classes=["Oak", "elm"]).notes)
    assert "column Id: an identifier" in notes and "to be imputed: line 22" in notes


def test_rows_with_gaps_stay_and_a_short_one_loses_its_label(tmp_path):
    found = read(tmp_path, TEXT + "?,1,north,oak\n1,2,NA,elm\n1,1,north,\n1,2,north\n")
    assert found.X[20:].isna().sum().tolist() == [1, 0, 1]
    assert found.y[20:].tolist() == ["oak", "elm", None, None]
    assert "no label or too few cells: lines 24-25" in found.notes[-1]
    numbers = read(tmp_path, "a,class\n1.5,0\n2.5,\n3.5,1\n", classes=[0, 1])
    assert list(map(repr, numbers.y)) == ["0", "None", "1"]


def test_workbooks(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for name in ("2026", "2027"):
        page = book.create_sheet(name)
        for row in [
            ["Trees"],
            [],
            [None, *CLEAN],
            *([None, *row] for row in CLEAN.to_numpy().tolist()),
        ]:
            page.append(row)
        book.save(tmp_path / f"{name}.xlsx")
    assert_clean(gb.read_table(tmp_path / "2026.xlsx"))
    assert_clean(gb.read_table(tmp_path / "2027.xlsx", sheet="2027"))
    with pytest.raises(gb.GenboundError, match="--sheet"):
        gb.read_table(tmp_path / "2027.xlsx")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TEXT.replace("class", "kind"), r"--label \(site, kind\)"),
        ("a;class\n1,234;x\n2,500;y\n3,750;x\n", "line 2.*--decimal"),
        (TEXT + "1.2.3x,1,north,oak\n", "line 22, column width"),
        (TEXT + "inf,1,north,oak\n", "line 22, column width"),
        (TEXT + "1,5,2,north,oak\n", "line 22 has more cells"),
        (f"{HEADER}\nx1,2,north,oak\n{BODY}", "line 2, column width"),
        (f"{HEADER}\n1,5,2,north,oak\n{BODY}", "line 2 has more cells"),
        (TEXT.replace("north", '"', 2), "a quote mark on line"),
        (TEXT.replace("north", '"', 1), "a quote mark on line"),
        ("a,class\n" + "1,5,x\n2,5,y\n" * 9, "line 2 has more cells"),
        ("a;class\n950;x\n1.200;y\n2.900;x\n", "line 3.*--decimal"),
        ("@relation t\n@attribute a real\n@attribute b {x,y}\n@data\n1,x\n2,y,3\n", "line 6"),
        (HEADER + "\n", "no rows"),
        (b"\x89PNG\x00\x00\x01", "not a text file"),
        ("", "empty"),
    ],
    ids=range(15),
)
def test_ambiguous_or_broken_files_name_the_cause(tmp_path, content, cause):
    with pytest.raises(gb.GenboundError, match=cause):
        read(tmp_path, content)


@pytest.mark.parametrize("labels", [["+", "-"], ["1.1", "1.10", "1.2"], ["A", "--", "."]])
def test_odd_labels_stay_apart(tmp_path, labels):
    y = np.resize(labels, 20).tolist()
    assert read(tmp_path, CLEAN.assign(**{"class": y}).to_csv(index=False)).y.tolist() == y


@pytest.mark.parametrize("header", ["firm,label\n", "firm,sold\n", ""])
def test_a_table_of_words_keeps_every_row(tmp_path, header):
    found = read(tmp_path, header + "Acme,yes\nBolt,no\nCog,no\n" * 30, label=2)
    assert found.X.iloc[:, 0].tolist() == ["Acme", "Bolt", "Cog"] * 30


@pytest.mark.parametrize(
    "codes",
    [
        10**6 + np.arange(120) // 1.02 * 1500,
        RNG.permutation(150)[:120],
        RNG.integers(10**6, 10**7, 120),
    ],
    ids=["with repeats", "shuffled", "random"],
)
def test_an_identifier_needs_no_name(tmp_path, codes):
    table = pd.DataFrame({"id": codes.astype(int), "a": np.arange(120) % 7, "b": ["x", "y"] * 60})
    assert list(read(tmp_path, table.to_csv(index=False, header=False), label=3).X) == ["column 2"]


def test_numbers_can_name_the_columns(tmp_path):
    for names in ("2019,2020,site,kind", "0,1,2,3"):
        assert_clean(read(tmp_path, f"{names}\n{BODY}", label=4))


def test_encodings(tmp_path):
    text = TEXT.replace("Süd", "юг").replace("oak", "дуб").replace("elm", "вяз")
    assert set(read(tmp_path, text.encode("cp1251")).y) == {"дуб", "вяз"}
    assert set(read(tmp_path, text.encode("koi8-r"), encoding="koi8-r").y) == {"дуб", "вяз"}
    for name, cause in (("utf-8", "not a text file in utf-8"), ("klingon", "no encoding is named")):
        with pytest.raises(gb.GenboundError, match=cause):
            read(tmp_path, text.encode("cp1251"), encoding=name)


def test_npz(tmp_path):
    X, path = CLEAN.iloc[:, :2].to_numpy(), tmp_path / "t.npz"
    np.savez_compressed(path, X=X, y=np.array(CLEAN["class"].tolist()))
    found = gb.read_table(path)
    assert np.array_equal(found.X, X) and found.y.tolist() == CLEAN["class"].tolist()
    for arrays, cause in (
        ({"data": X}, "as X and y"),
        ({"X": X, "y": np.array([None] * 20)}, "pickle"),
        ({"X": X, "y": np.ones(19)}, r"\(19,\)"),
    ):
        np.savez(path, **arrays)
        with pytest.raises(gb.GenboundError, match=cause):
            gb.read_table(path)


def test_a_workbooks_numbers_are_never_thousands(tmp_path):
    pd.DataFrame({"b": [2.901] * 3, "class": list("xyx")}).to_excel(
        tmp_path / "t.xlsx", index=False
    )
    assert gb.read_table(tmp_path / "t.xlsx", decimal=",").X["b"].tolist() == [2.901] * 3


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(limits.TABLE_BYTES + 1)
    with pytest.raises(gb.LimitError, match="past the limit"):
        gb.read_table(tmp_path / "big.csv")


def test_text_never_becomes_a_formula():
    table = pd.DataFrame({"=cmd": ["=1+1", "@x", "plain"], "n": [-1, 2, 3]})
    assert to_csv(table) == "'=cmd,n\n'=1+1,-1\n'@x,2\nplain,3\n"
