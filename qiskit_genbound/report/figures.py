"""Matplotlib figures as file contents, made without a window or any global state."""

import io
import sys
from collections.abc import Callable, Mapping
from typing import Any

from matplotlib.figure import Figure

from qiskit_genbound.display import printable
from qiskit_genbound.errors import one_line


def new_figure(
    width: float, height: float, rows: int = 1, columns: int = 1, **shared: Any
) -> tuple[Figure, Any]:
    """A figure and its grid of axes, always two-dimensional."""
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)


def single(draw: Callable[..., Any], width: float = 4.6, height: float = 3.2) -> Figure:
    """The figure that `draw(ax=...)` fills."""
    figure, axes = new_figure(width, height)
    draw(ax=axes[0, 0])
    return figure


def png(figure: Figure) -> bytes:
    """The figure as a PNG."""
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=130)
    return buffer.getvalue()


def drawn(makers: Mapping[str, Callable[[], Figure]]) -> tuple[dict[str, bytes], list[str]]:
    """Each figure as a PNG, and a note for each that cannot be made."""
    images, skipped = {}, []
    for name, make in makers.items():
        try:
            images[name] = png(make())
        except Exception as error:  # Matplotlib's, or a limit on the runs behind the plot
            skipped.append(f"The plot {name} is skipped: {one_line(error)}")
    return images, skipped


def tell_skipped(notes: list[str]) -> None:
    """Put the notes of `drawn` on standard error."""
    for note in notes:
        print(printable(note), file=sys.stderr)
