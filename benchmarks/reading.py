"""`read_table` against `pandas.read_csv`. Run: python -m benchmarks.reading

Each file has a million rows, 19 features with one cell in a thousand empty, and a label.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import qiskit_genbound as gb

ROWS, REPEATS = 10**6, 5
RNG = np.random.default_rng(0)
# name: (a column, options of to_csv)
FILES = {
    "4 decimals": (lambda k: RNG.normal(size=ROWS).round(4), {}),
    "17 digits": (lambda k: RNG.normal(size=ROWS), {}),
    "whole numbers": (lambda k: pd.array(RNG.integers(100, size=ROWS), "Int64"), {}),
    "semicolons, decimal commas, CRLF": (
        lambda k: RNG.normal(size=ROWS).round(3),
        {"sep": ";", "decimal": ",", "lineterminator": "\r\n"},
    ),
    "4 text columns, NA for gaps": (
        lambda k: RNG.normal(size=ROWS).round(3) if k > 3 else RNG.choice(["a b", "ü", "c"], ROWS),
        {"na_rep": "NA"},
    ),
}


def seconds(read, *arguments, **options):
    start = time.perf_counter()
    read(*arguments, **options)
    return time.perf_counter() - start


def main():
    print("| File | pandas | Ours | Ours over pandas |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, (column, style) in FILES.items():
            table = pd.DataFrame({f"c{k}": column(k) for k in range(19)})
            table = table.mask(RNG.random(table.shape) < 1e-3)
            table.assign(label=RNG.choice(["a", "b"], ROWS)).to_csv(path, index=False, **style)
            told = {key: style[key] for key in ("sep", "decimal") if key in style}
            runs = [
                (seconds(pd.read_csv, path, **told), seconds(gb.read_table, path))
                for _ in range(REPEATS)
            ]
            theirs, ours = np.median(runs, axis=0)
            print(f"| {name} | {theirs:.2f} s | {ours:.2f} s | {ours / theirs:.1f} |", flush=True)


if __name__ == "__main__":
    main()
