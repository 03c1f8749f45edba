"""Matplotlib figures as file contents, made without a window or any global state."""

import io
from collections.abc import Callable
from typing import Any

from matplotlib.figure import Figure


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
