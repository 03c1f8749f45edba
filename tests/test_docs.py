"""Runs the docs' examples and every notebook, and checks what they claim."""

import re
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pytest
import typer

import qiskit_genbound as gb
from qiskit_genbound.certificates.storage import files
from qiskit_genbound.cli.app import app
from qiskit_genbound.hardware import ledger
from qiskit_genbound.workflows import analysis, sweep

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("hardware_jobs/*.md")])
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python")], ids=lambda page: page.name
)
def test_examples(page, tmp_path, monkeypatch):
    """A page's examples share one namespace. The counterexamples assert their own figures."""
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def flags(command):
    own = {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}
    return own.union(*map(flags, getattr(command, "commands", {}).values()))


def test_every_flag_in_the_docs_exists():
    pages = (
        page for page in PAGES if "benchmarks" not in page.parts and page.stem != "CONTRIBUTING"
    )
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    mentioned = set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text))
    assert mentioned - flags(typer.main.get_command(app)) == {"--help"}


def test_the_formats_have_the_versions_that_the_docs_give():
    text = (ROOT / "docs" / "formats.md").read_text(encoding="utf-8")
    versions = files.FORMAT_VERSION, analysis.FORMAT_VERSION, ledger.FORMAT_VERSION
    listed = re.findall(r"^\|[^|]+\| (\d+) \| 1 \|", text, re.MULTILINE)
    assert list(map(int, listed)) == [*versions, sweep.STORE_VERSION, 1, 1]


def test_what_only_lends_its_noise_is_never_asked_to_measure(iris):
    class Idle(gb.Aer):
        def measure(self, model, requests):
            raise AssertionError("it was asked")

    model, (X, y), runner = gb.paper_model(4, 1), iris, Idle(gb.Depolarizing(0.1), seed=0)
    gb.lipschitz(model, runner)
    gb.rademacher(model, X, runner, trials=2)
    gb.paper_bounds(model, np.ones(6), X, runner)
    gb.without_redundant(model, np.ones(6), X, runner)
    gb.samples_needed(0.1, model, runner=runner)
    gb.error_against_shots(model, X, y, runner, [5])
    with pytest.raises(AssertionError, match="it was asked"):
        gb.expectation(model, np.ones(6), X, runner)
    with pytest.raises(gb.GenboundError, match="exact values"):
        gb.gap_bound(model, 100, runner)


def shown(notebook):
    """How many figures each cell shows."""
    outputs = (cell.get("outputs", []) for cell in notebook.cells)
    return [sum("image/png" in output.get("data", {}) for output in own) for own in outputs]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_notebooks(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    notebook = nbformat.read(path, as_version=4)
    stored = shown(notebook)
    assert path.stat().st_size < 500_000 and any(stored)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert shown(notebook) == stored
