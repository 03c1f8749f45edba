"""What editors, `help` and the reference show of each public name."""

import ast
import doctest
import inspect
import re
import subprocess
import sys
import tomllib
from collections import Counter
from importlib.metadata import packages_distributions
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import qiskit_genbound as gb

ROOT = Path(__file__).parents[1]
SOURCES = [
    ast.parse(path.read_text(encoding="utf-8")) for path in (ROOT / "qiskit_genbound").rglob("*.py")
]
REFERENCE = (ROOT / "docs" / "reference.rst").read_text(encoding="utf-8")
NAMES = {
    f"{module.__name__}.{name}".removeprefix("qiskit_genbound."): getattr(module, name)
    for module in (gb, gb.bounds, gb.methods, gb.plots)
    for name in module.__all__
    if not inspect.ismodule(getattr(module, name))
}
CLASSES = {name: kind for name, kind in NAMES.items() if inspect.isclass(kind)}
MEMBERS = {
    f"{name}.{member}": getattr(NAMES.get(name) or NAMES[f"methods.{name}"], member)
    for name, listed in re.findall(r"autoclass:: (\w+)\n +:members: (.*)", REFERENCE)
    for member in listed.split(", ")
}
FUNCTIONS = {
    name: each for name, each in (NAMES | MEMBERS).items() if callable(each) and name not in CLASSES
}
WITH_EXAMPLES = [name for name, each in NAMES.items() if ">>>" in each.__doc__]
# Only our own code makes these.
RESULTS = {"FittedTwin", "Runner", "Predictor"}


def section(documented, heading):
    found = re.search(rf"^{heading}:\n((?: .*\n?)+)", inspect.getdoc(documented), re.MULTILINE)
    return found[1] if found else ""


def entries(documented, heading):
    return re.findall(r"^    (\w+):", section(documented, heading), re.MULTILINE)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_names_its_arguments_result_and_errors(name):
    function = FUNCTIONS[name]
    signature, named = inspect.signature(function), entries(function, "Args")
    arguments = [argument for argument in signature.parameters if argument != "self"]
    takes_more = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
    assert (named[: len(arguments)] if takes_more else named) == arguments
    assert section(function, "Returns") or signature.return_annotation is None
    assert entries(function, "Raises") or "." in name.removeprefix("bounds.")


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_names_its_arguments_or_fields(name):
    kind = CLASSES[name]
    if hasattr(kind, "__dataclass_fields__"):
        documented = (base for base in kind.__mro__[:-1] if base.__doc__)
        named = {field for base in documented for field in entries(base, "Attributes")}
        assert set(inspect.signature(kind).parameters) <= named
    elif not issubclass(kind, Exception) and name not in RESULTS:
        assert entries(kind, "Args") == list(inspect.signature(kind).parameters)


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(
        NAMES[name].__doc__, {"gb": gb, "np": np}, name, None, None
    )
    assert doctest.DocTestRunner().run(examples).failed == 0


def test_every_name_is_in_the_index_and_the_reference():
    index = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"auto(?:class|function):: (\w+)", REFERENCE))
    assert listed == {name for name in NAMES if "." not in name} | set(gb.methods.__all__)
    assert [name for name in NAMES if not re.search(rf"`{name.split('.')[-1]}\b", index)] == []


def test_the_package_exports_what_it_imports():
    lines = ast.parse(inspect.getsource(gb)).body
    imports = (line for line in lines if isinstance(line, ast.ImportFrom))
    assert sorted(alias.name for line in imports for alias in line.names) == sorted(gb.__all__)


def test_mypy_sees_real_types(tmp_path):
    command = [sys.executable, "-m", "mypy", "--cache-dir", tmp_path, "tests/user_program.py"]
    # Other libraries' types would take it half a minute, and are not what is tested.
    checked = subprocess.run(
        [*command, "--no-site-packages", "--follow-imports=silent"],
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=False,
    )
    assert checked.returncode == 0, checked.stdout


def test_the_dependencies_are_what_is_imported():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    listed = project["dependencies"] + project["optional-dependencies"]["dask"]
    modules = set()
    for node in (node for source in SOURCES for node in ast.walk(source)):
        if isinstance(node, ast.Import):
            modules |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            modules.add(node.module.partition(".")[0])
    modules -= {*sys.stdlib_module_names, "qiskit_genbound"}
    homes = packages_distributions()
    assert {canonicalize_name(homes[module][0]) for module in modules} == {
        canonicalize_name(Requirement(line).name) for line in listed
    }
    assert project["version"] == gb.__version__


def test_no_two_classes_share_a_name():
    classes = (node for source in SOURCES for node in source.body if isinstance(node, ast.ClassDef))
    assert [name for name, n in Counter(node.name for node in classes).items() if n > 1] == []
