"""`genbound predict`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from qiskit_genbound.cli import options as shared
from qiskit_genbound.display import for_terminal, shortened
lazy from qiskit_genbound.certificates.storage.files import load
lazy from qiskit_genbound.data.writing import check_free, to_csv, to_json, write_file
lazy from qiskit_genbound.workflows.prediction import predict_file


def predict(
    model: Annotated[Path, Argument(help="A saved model, or the folder that analyze --out wrote.")],
    data: Annotated[Path, Argument(help="A CSV, xlsx, ARFF or npz file of new rows.")],
    decimal: shared.Decimal = None,
    sheet: shared.Sheet = None,
    encoding: shared.Encoding = None,
    seed: Annotated[int | None, Option(help="Fixes the shots; by default they are fresh.")] = None,
    max_qpu_seconds: shared.Budget = None,
    ledger: shared.Ledger = None,
    instance: shared.Instance = None,
    account: shared.Account = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the CSV here instead of printing it.")
    ] = None,
    force: shared.Force = False,
    as_json: shared.AsJson = False,
) -> None:
    """Apply a saved model to new rows."""
    if out is not None:
        check_free(out, force)
    saved = model / "model.json" if model.is_dir() else model
    opened = partial(
        load,
        saved,
        ledger=ledger,
        max_qpu_seconds=max_qpu_seconds,
        instance=instance,
        account=account,
    )
    certificate = opened(seed=seed)
    if certificate.device and seed is None:
        # A device's shots are fresh anyway. Its seed names its jobs, so a rerun pays nothing.
        certificate = opened(seed=0)
    table = predict_file(certificate, data, decimal, sheet, encoding)
    notes = table.attrs["notes"]
    print(certificate.sentence(), *map(shortened, notes), sep="\n", file=sys.stderr)
    if as_json:
        answers = {"lines": table["line"].tolist(), "predictions": table["prediction"].tolist()}
        shared.show(to_json({**answers, "sentence": certificate.sentence(), "notes": notes}))
    if out is not None:
        shared.tell_written([write_file(out, to_csv(table), force)])
    elif not as_json:
        print(for_terminal(to_csv(table)), end="")
