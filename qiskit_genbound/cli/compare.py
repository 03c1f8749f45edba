"""`genbound compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from qiskit_genbound.cli import options as shared
lazy from qiskit_genbound.data.writing import check_free, to_json
lazy from qiskit_genbound.report.output import COMPARISON_FILES, write_comparison
lazy from qiskit_genbound.workflows.comparing import compare_specs

_LISTED = ("circuit", "model", "qubits", "layers", "noise", "backend", "shots")


def compare(
    data: Annotated[str, Argument(help="As for analyze.")],
    circuit: Annotated[list[Path] | None, Option(metavar="FILE ...", help="Your circuits.")] = None,
    model: Annotated[list[str] | None, Option(metavar="NAME ...", help=shared.MODELS)] = None,
    qubits: Annotated[
        list[int] | None, Option(metavar="N ...", help="Of built-in circuits.")
    ] = None,
    layers: Annotated[
        list[int] | None, Option(metavar="N ...", help="Of built-in circuits.")
    ] = None,
    noise: Annotated[
        list[float] | None, Option(metavar="P ...", help="Depolarizing rates.")
    ] = None,
    backend: Annotated[
        list[str] | None, Option(metavar="NAME ...", help="Devices, or fake ones.")
    ] = None,
    shots: Annotated[
        list[int] | None, Option(metavar="N ...", help="By default exact, or 4096 on a device.")
    ] = None,
    head: shared.Head = None,
    label: shared.Label = None,
    classes: shared.Classes = None,
    features: shared.Features = None,
    groups: shared.Groups = None,
    independent: shared.Independent = False,
    decimal: shared.Decimal = None,
    sheet: shared.Sheet = None,
    encoding: shared.Encoding = None,
    task: Annotated[str, Option(help="auto, classification or regression.")] = "auto",
    inputs: shared.Inputs = "x",
    noise_at: shared.NoiseAt = "ends",
    metric: Annotated[str, Option(help="error, or balanced for the mean over classes.")] = "error",
    delta: shared.Delta = 0.05,
    seed: shared.Seed = 0,
    copies: shared.Copies = None,
    instance: shared.Instance = None,
    account: shared.Account = None,
    max_qpu_seconds: shared.Budget = None,
    ledger: shared.Ledger = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the table, its plot and the winner here.")
    ] = None,
    force: shared.Force = False,
    as_json: shared.AsJson = False,
) -> None:
    """Rank circuits, depths, noise, shots and devices on one split."""
    given = {name: value for name, value in locals().items() if value is not None}
    for name in COMPARISON_FILES if out else ():
        check_free(Path(out or "") / name, force)
    common = {k: v for k, v in given.items() if k not in (*_LISTED, "out", "force", "as_json")}
    found = compare_specs(common, {name: given[name] for name in _LISTED if name in given})
    table = found.table.astype(object).where(found.table.notna(), None).reset_index()
    record = {
        "table": table.to_dict("records"),
        "winner": found.winner,
        "best": found.best.to_dict(),
    }
    shared.show(to_json(record) if as_json else found)
    if out is not None:
        shared.tell_written(write_comparison(found, out, force))
