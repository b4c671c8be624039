"""The table and the figure for groups of runs."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rlcourse.errors import note
from rlcourse.reporting import plots
from rlcourse.reporting.groups import Group
from rlcourse.reporting.naming import name_tasks, printable
from rlcourse.reporting.reference import Reference
from rlcourse.reporting.statistics import interquartile_mean, interval
from rlcourse.reporting.tables import number, print_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLORS = ("blue", "orange", "red", "purple", "brown", "pink", "olive", "cyan")  # green is taken
MOST_CURVES = 2 * len(COLORS)  # in a panel: solid, then dashed
MOST_PANELS = 24
MOST_COLUMNS = 4
PANEL_INCHES = (4.8, 3.1)
LEGEND_LINE_INCHES = 0.18


def tabulate(groups: list[Group]) -> None:
    titles = name_tasks(groups)
    header = ["group", "seeds", "last agent (IQM)", "95% interval", "best agent", "floor"]
    rows = [_row(group) for group in groups]
    if len(titles) > 1:
        header = ["task", *header]
        rows = [[titles[group.task], *row] for group, row in zip(groups, rows, strict=True)]
    print_table(header, rows)
    details = [f"{title}: {printable(task)}" for task, title in titles.items() if title != task]
    for group in groups:
        if group.detail:
            task = f" on {titles[group.task]}" * (len(titles) > 1)
            details.append(f"{group.name}{task}: {group.detail}")
    if details:
        print("", *details, sep="\n")


def score_of(group: Group) -> float:
    return interquartile_mean([run.score for run in group.runs])


def floor_of(group: Group) -> float | None:
    floors = [run.floor for run in group.runs if run.floor is not None]
    return interquartile_mean(floors) if floors else None


def _row(group: Group) -> list[str]:
    low, high = interval([run.score for run in group.runs])
    floor = floor_of(group)
    return [
        group.name,
        str(len(group.runs)),
        number(score_of(group)) + " (best agent)" * (group.runs[0].format == 1),
        f"{number(low)} to {number(high)}" if len(group.runs) > 1 else "-",
        number(interquartile_mean([run.best_score for run in group.runs])),
        "-" if floor is None else number(floor),
    ]


def draw(
    groups: list[Group],
    out: Path,
    references: Mapping[str, tuple[str, Reference]],
    heading: str = "",
) -> None:
    """A panel for each task. `references` has a lesson's name and reference for some tasks."""
    titles = name_tasks(groups)
    if len(titles) > MOST_PANELS:
        note(f"the figure has the first {MOST_PANELS} of {len(titles)} tasks; the table has all")
    panels = {task: _shown(groups, task, titles[task]) for task in list(titles)[:MOST_PANELS]}
    rows = math.ceil(len(panels) / min(MOST_COLUMNS, math.ceil(math.sqrt(len(panels)))))
    columns = math.ceil(len(panels) / rows)
    lines = [len(shown) + 1 + 3 * (task in references) for task, shown in panels.items()]
    legends = sum(max(lines[first : first + columns]) for first in range(0, len(lines), columns))
    width, height = (7.5, 4.2) if len(panels) == 1 else PANEL_INCHES
    size = (columns * width, rows * height + legends * LEGEND_LINE_INCHES)
    with plots.figure(out, len(panels), size, rows) as grid:
        for axes, (task, shown) in zip(grid, panels.items(), strict=True):
            _draw_curves(axes, shown)
            lesson, known = references.get(task, ("", None))
            limits = axes.get_xlim()  # a longer reference must not squeeze the runs
            plots.reference_bands(axes, known, f"{lesson.rpartition('/')[2]} ")
            axes.set(xlim=limits, ylabel="score (IQM, 95% interval)")
            axes.set_title(heading + titles[task], fontsize="medium")


def _shown(groups: list[Group], task: str, title: str) -> list[Group]:
    here = [group for group in groups if group.task == task]
    if len(here) <= MOST_CURVES:
        return here
    note(f"the figure has the best {MOST_CURVES} of {len(here)} groups on {title}")
    return sorted(here, key=score_of, reverse=True)[:MOST_CURVES]


def _draw_curves(axes: "Axes", groups: list[Group]) -> None:
    for index, group in enumerate(groups):
        start = max(run.steps[0] for run in group.runs)
        end = min(run.steps[-1] for run in group.runs)
        steps = [step for step in group.runs[0].steps if start <= step <= end] or [end]
        curves = np.array([np.interp(steps, run.steps, run.curve) for run in group.runs])
        color = "tab:" + COLORS[index % len(COLORS)]
        style = ("-" if index < len(COLORS) else "--") + "o" * (len(steps) == 1)
        # Matplotlib leaves a label out of the legend if it starts with an underscore.
        label = " " * group.name.startswith("_") + f"{group.name} (n={len(group.runs)})"
        axes.fill_between(steps, *interval(curves), color=color, alpha=0.15, linewidth=0)
        axes.plot(steps, interquartile_mean(curves), style, color=color, label=label, zorder=3)
    floors = {floor for floor in map(floor_of, groups) if floor is not None}
    for index, floor in enumerate(floors):
        label = "" if index else "floor (no learning)"
        axes.axhline(floor, color="firebrick", linestyle=":", linewidth=1, label=label)
