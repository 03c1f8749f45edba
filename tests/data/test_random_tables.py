"""Random tables in random styles come back cell for cell, with every line accounted for."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest

import qiskit_genbound as gb
from qiskit_genbound.data import bulk

WORDS = [
    ["red", "green", "blue"],
    ["x; y", "x, z", "x | w"],
    ['5" pipe', "it's", "a b"],
    ["+", "-", "none"],
    ["Süd", "Köln", "Größe"],
    ["average", "poor", "good"],
]


def pick(rng, options):
    return options[rng.integers(len(options))]


def random_table(rng, rows):
    def column():
        kind = rng.integers(5)
        if kind == 0:
            return rng.permutation(np.resize(pick(rng, WORDS), rows)).astype(object)
        if kind == 1:
            return rng.permutation(np.resize(np.arange(-2, 3), rows)).astype(float)
        values = rng.normal(size=rows) * 10.0 ** rng.integers(0, 5)
        return values * 1e-12 if kind == 2 else values.round(pick(rng, [2, 3, 5]))

    table = pd.DataFrame({f"f{k}": column() for k in range(rng.integers(1, 6))})
    table = table.mask(rng.random(table.shape) < pick(rng, [0, 0.03]))
    labels = pick(rng, [*WORDS, [0, 1], [3, 7, 9]])
    table.insert(
        rng.integers(table.shape[1] + 1), "class", rng.permutation(np.resize(labels, rows))
    )
    return table


def saved(rng, table):
    """The file's bytes, the line of each row, and the header's line."""
    separator, mark = pick(rng, ",;\t|"), pick(rng, ".,")
    gap, grouped = pick(rng, ["", "", "NA", "?"]), rng.random() < 0.2
    quoting, index = pick(rng, [csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), rng.random() < 0.3
    trailing, header = [""] * (rng.random() < 0.2), index or rng.random() < 0.8

    def spelled(cell):
        if not isinstance(cell, float):
            return cell
        text = (
            gap if np.isnan(cell) else (f"{cell:,}" if grouped else repr(cell)).removesuffix(".0")
        )
        return text.translate(str.maketrans(".,", ",.")) if mark == "," else text

    def line(cells):
        csv.writer(buffer := io.StringIO(), delimiter=separator, quoting=quoting).writerow(cells)
        return buffer.getvalue().rstrip("\r\n")

    title = "Survey of May, second edition" if header or table.shape[1] > 2 else "Survey"
    lines = list(pick(rng, [[], [], [title, ""], ["# v2"]]))
    lines += [line([""] * index + list(table) + trailing)] * header
    header_line, places = len(lines) * header, []
    blanks = pick(rng, [0, 0, 0.05])
    for number, row in zip(rng.permutation(9 * len(table)), table.astype(object).to_numpy()):
        lines += [""] * (rng.random() < blanks)
        lines.append(line([number] * index + list(map(spelled, row)) + trailing))
        places.append(len(lines))
    lines += pick(rng, [[], [], ["", "Source: field notes"]])
    text = "".join(line + pick(np.random.default_rng(len(lines)), ["\n", "\r\n"]) for line in lines)
    encoding = pick(rng, ["utf-8", "utf-8", "utf-8-sig", "utf-16"])
    return text.encode(encoding), np.array(places), header_line, len(lines)


def noted_lines(notes):
    lists = [found[1] for note in notes if (found := re.search(r": lines? ([\d, -]+)$", note))]
    runs = [run.split("-") for text in lists for run in text.split(", ")]
    return [k for run in runs for k in range(int(run[0]), int(run[-1]) + 1)]


def check(tmp_path, seed, rows):
    rng = np.random.default_rng(seed)
    table = random_table(rng, rows or rng.integers(20, 60))
    content, places, header_line, lines = saved(rng, table)
    (tmp_path / "t.csv").write_bytes(content)
    try:
        found = gb.read_table(
            tmp_path / "t.csv", None if header_line else 1 + list(table).index("class")
        )
    except gb.GenboundError as error:
        assert re.search(r"line \d+, column .*--decimal", str(error)), error
        return False
    cells = table.drop(columns="class")
    assert (
        found.X.astype(object).fillna("gap").to_numpy().tolist()
        == cells.astype(object).fillna("gap").to_numpy().tolist()
    )
    assert found.y.tolist() == table["class"].tolist()
    imputed = [note for note in found.notes if "imputed" in note]
    assert noted_lines(imputed) == places[cells.isna().any(axis=1)].tolist()
    others = noted_lines(set(found.notes) - set(imputed))
    everything = [*places, *others, *[header_line] * bool(header_line)]
    assert sorted(everything) == list(range(1, lines + 1))
    return True


@pytest.mark.parametrize("batch", range(6))
def test_small_tables(tmp_path, batch):
    assert sum(check(tmp_path, 50 * batch + k, None) for k in range(50)) >= 45


def test_the_quick_way_through_large_files_gives_the_same(tmp_path, monkeypatch):
    taken, spliced = [], bulk._spliced
    monkeypatch.setattr(bulk, "_LEAST_BYTES", 0)
    monkeypatch.setattr(bulk, "_spliced", lambda *a: taken.append(spliced(*a)) or taken[-1])
    assert sum(check(tmp_path, seed, 1500) for seed in range(40)) >= 36
    assert sum(table is not None for table in taken) >= 15


@pytest.mark.parametrize(
    ("line", "cause"),
    [("1,5,2,x", "line 1101 has more"), ("1.5x,2,x", "line 1101, column a"), ("inf,2,x", "1101")],
)
def test_a_fault_in_the_middle_of_a_large_file(tmp_path, monkeypatch, line, cause):
    monkeypatch.setattr(bulk, "_LEAST_BYTES", 0)
    lines = ["a,b,class", *(f"{k / 7},{k % 5},{'xy'[k % 2]}" for k in range(1500))]
    lines[1100] = line
    (tmp_path / "t.csv").write_text("\n".join(lines))
    with pytest.raises(gb.GenboundError, match=cause):
        gb.read_table(tmp_path / "t.csv")
