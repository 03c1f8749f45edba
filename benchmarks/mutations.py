"""Whether the tests notice a certificate that has become false.

Run: python -m benchmarks.mutations. Each change in mutants.toml is made alone, in a copy of the
package, and must fail a test. The exit code is the number of survivors.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import NamedTuple

from joblib import Parallel, delayed

ROOT = Path(__file__).parent.parent
PACKAGE = "qiskit_genbound"
TESTS = [
    "tests/certificates/test_theorems.py",
    "tests/certificates/test_row_theorems.py",
    "tests/certificates/test_blindness.py",
    "tests/certificates/test_gaps.py",
    "tests/bounds",
    "tests/estimators/test_any_estimator.py",
]


class Mutant(NamedTuple):
    file: str
    fault: str
    old: str
    new: str


def mutants():
    listed = tomllib.loads(Path(__file__).with_name("mutants.toml").read_text())
    return [
        Mutant(file, fault, *change)
        for file, faults in listed.items()
        for fault, change in faults.items()
    ]


def mutated_source(mutant):
    source = (ROOT / PACKAGE / mutant.file).read_text()
    if source.count(mutant.old) != 1:
        raise LookupError(f"{mutant.old!r} must occur once in {mutant.file}")
    return source.replace(mutant.old, mutant.new)


def first_failure(mutant=None):
    """The first test that fails, or None."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        for name in (PACKAGE, "tests", "benchmarks"):
            shutil.copytree(ROOT / name, copy / name)
        shutil.copy(ROOT / "pyproject.toml", copy)
        if mutant:
            (copy / PACKAGE / mutant.file).write_text(mutated_source(mutant))
        # `python -m` puts the copy ahead of the installed package.
        command = [sys.executable, "-m", "pytest", "-xq", "--tb=line", *TESTS]
        run = subprocess.run(command, cwd=copy, capture_output=True, text=True, check=False)
    if run.returncode == 0:
        return None
    failed = re.search(r"^FAILED \S+?::(.*?)(?: - .*)?$", run.stdout, re.MULTILINE)
    if not failed:
        raise RuntimeError(f"the tests did not run for {mutant}:\n{run.stdout}")
    return failed[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only mutants whose file or fault has one")
    words = parser.parse_args().words or [""]
    chosen = [m for m in mutants() if any(word in m.file + m.fault for word in words)]
    pool = Parallel(-1, prefer="threads", return_as="generator")
    failures = pool(delayed(first_failure)(mutant) for mutant in [None, *chosen])
    if unmutated := next(failures):
        raise RuntimeError(f"{unmutated} fails with no change made")
    survivors = 0
    for mutant, failure in zip(chosen, failures):
        survivors += failure is None
        print(f"{mutant.file}: {mutant.fault}: {failure or 'SURVIVED'}", flush=True)
    print(f"{survivors} of {len(chosen)} survived")
    return survivors


if __name__ == "__main__":
    sys.exit(main())
