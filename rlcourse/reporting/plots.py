"""Figures. They are drawn straight to a file, so no display is needed."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rlcourse.files import write_atomically

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rlcourse.reporting.reference import Reference

STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.fontsize": "small",
}


@contextmanager
def figure(
    path: Path, panels: int = 1, size: tuple[float, float] | None = None, rows: int = 1
) -> Iterator[list["Axes"]]:
    """Axes side by side, in rows. At the end they get their legends and are saved to `path`."""
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(STYLE):
        picture = Figure(size or (3 + 3.5 * panels, 4.4), layout="constrained")
        grid = picture.add_gridspec(rows, math.ceil(panels / rows))
        axes = [picture.add_subplot(grid[index]) for index in range(panels)]
        yield axes
        for one in axes:
            texts = [one.title]
            if one.get_legend_handles_labels()[0]:
                below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.17), "frameon": False}
                texts += one.legend(**below).get_texts()
            for text in texts:
                text.set_parse_math(False)  # a $ in a user's name for something is just a $
        with write_atomically(path) as file:
            picture.savefig(file, format=path.suffix[1:], dpi=100)


def band(
    axes: "Axes", x: Sequence[float], curves: Any, label: str, color: str, **line: Any
) -> None:
    """The median of several curves, over the range from the lowest to the highest."""
    low, median, high = np.percentile(curves, [0, 50, 100], axis=0)
    axes.fill_between(x, low, high, color=color, alpha=0.17, linewidth=0)
    axes.plot(x, median, color=color, label=label, **line)


def step_axis(axes: "Axes") -> None:
    axes.set_xlabel("environment steps")
    axes.xaxis.set_major_formatter(lambda x, _: _in_brief(x))


def _in_brief(steps: float) -> str:
    if steps >= 1_000_000:
        return f"{steps / 1_000_000:g}M"
    return f"{steps / 1000:g}k" if steps >= 10_000 else f"{steps:g}"


def reference_bands(axes: "Axes", reference: "Reference | None", prefix: str = "") -> None:
    step_axis(axes)
    axes.set_ylabel("score")
    if reference is None:
        return
    for runs, name, color in (
        (reference.baseline, "baseline", "grey"),
        (reference.method, "reference", "seagreen"),
    ):
        if runs:
            seeds = len(runs.scores)
            about = f"median and range of {seeds} seeds" if seeds > 1 else "one seed"
            band(axes, runs.steps, runs.curves, f"{prefix}{name}: {about}", color, linewidth=1)
    axes.axhline(reference.target, color="black", linestyle=":", linewidth=1, label="target")
