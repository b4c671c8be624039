"""`rlcourse compare`: one figure and one table for any runs, grouped by their settings."""

import json
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from rlcourse import lesson
from rlcourse.errors import UserError, note
from rlcourse.files import read_json
from rlcourse.reporting import plots, reference
from rlcourse.reporting.tables import print_table
from rlcourse.settings import experiment
from rlcourse.storage import run_folder

COLORS = ("blue", "orange", "red", "purple", "brown", "pink", "olive", "cyan")  # green is taken


@dataclass(frozen=True)
class Result:
    settings: dict[str, Any]  # with the lesson, and without the seed
    seed: Any
    score: float
    steps: list[float]
    curve: list[float]


def compare(paths: list[Path], out: Path) -> None:
    if out.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise UserError(f"--out must be a .png, .pdf or .svg file, not {out}")
    groups = _group(paths)
    labels = label_groups([group[0].settings for group in groups])
    rows = []
    for label, group in zip(labels, groups, strict=True):
        middle, low, high = interquartile_mean(np.array([result.score for result in group]))
        interval = f"{low:.4g} to {high:.4g}" if len(group) > 1 else "-"
        rows.append([label, str(len(group)), f"{middle:.4g}", interval])
    print_table(["settings", "runs", "final score (IQM)", "95% bootstrap interval"], rows)
    _draw(dict(zip(labels, groups, strict=True)), out)
    print(f"\nfigure: {out}")


def interquartile_mean(values: np.ndarray) -> tuple[Any, Any, Any]:
    """The mean of the middle half along axis 0, and its 95% percentile bootstrap interval."""

    def statistic(sample: np.ndarray, axis: int) -> np.ndarray:
        return stats.trim_mean(sample, 0.25, axis=axis)

    middle = statistic(values, 0)
    if len(values) == 1:
        return middle, middle, middle
    options = {"n_resamples": 2_000, "batch": 100, "method": "percentile", "rng": 0}
    low, high = stats.bootstrap((values,), statistic, axis=0, **options).confidence_interval
    return middle, low, high


def label_groups(groups: list[dict[str, Any]]) -> list[str]:
    """Name each group by the settings whose values differ between groups."""
    names = dict.fromkeys(name for group in groups for name in group)
    differing = [
        name for name in names if len({repr(group[name]) for group in groups if name in group}) > 1
    ]
    labels = [
        ", ".join(_words(name, group[name]) for name in differing if name in group)
        or str(group["lesson"])
        for group in groups
    ]
    return [
        label if labels.count(label) == 1 else f"{label} (group {number})"
        for number, label in enumerate(labels, 1)
    ]


def _words(name: str, value: Any) -> str:
    text = " ".join(map(str, value)) if isinstance(value, list) else str(value)
    text = "".join(letter if letter.isprintable() else "?" for letter in text)
    return text if name in ("lesson", "env") else f"{name}={text}"


def _group(paths: list[Path]) -> list[list[Result]]:
    groups: dict[str, list[Result]] = defaultdict(list)
    for run in {run.resolve(): run for path in paths for run in _runs_in(path)}.values():
        if not (run / "summary.json").exists():
            note(f"{run} has not finished, so it is left out")
            continue
        result = _read(run)
        group = groups[json.dumps(result.settings, sort_keys=True)]
        if result in group:  # it would narrow the interval and add no evidence
            note(f"{run} repeats another run, seed and all, so it is counted once")
        else:
            group.append(result)
    if not groups:
        raise UserError("none of these runs has finished; continue them with --resume")
    return list(groups.values())


def _runs_in(path: Path) -> list[Path]:
    inner = sorted(path.glob("*/config.json")) if not (path / "config.json").exists() else []
    return [
        run for one in [c.parent for c in inner] or [path] for run in run_folder.seed_folders(one)
    ]


def _read(run: Path) -> Result:
    config, score = run_folder.read_config(run), read_json(run / "summary.json").get("score")
    if not isinstance(score, int | float) or not math.isfinite(score):
        raise UserError(f"{run / 'summary.json'} has no score that is a number")
    if not all(isinstance(config.get(name), str) for name in ("lesson", "env")):
        raise UserError(f"{run / 'config.json'} does not name its lesson and env")
    settings = {"lesson": config["lesson"], **experiment(run_folder.settings_in(config))}
    return Result(settings, config.get("seed"), score, *run_folder.read_curve(run))


def _draw(groups: dict[str, list[Result]], out: Path) -> None:
    tasks = list(dict.fromkeys(group[0].settings["env"] for group in groups.values()))
    with plots.figure(out, len(tasks), size=(2 + 6 * len(tasks), 4.8)) as panels:
        for axes, task in zip(panels, tasks, strict=True):
            here = {label: g for label, g in groups.items() if g[0].settings["env"] == task}
            name, known = _reference([group[0].settings for group in here.values()])
            plots.reference_bands(axes, known, f"{name} ")
            for index, (label, group) in enumerate(here.items()):
                steps = group[0].steps
                curves = np.array([np.interp(steps, one.steps, one.curve) for one in group])
                middle, low, high = interquartile_mean(curves)
                color = "tab:" + COLORS[index % len(COLORS)]
                style = ("-", "--", "-.")[index // len(COLORS) % 3]
                axes.fill_between(steps, low, high, color=color, alpha=0.2, linewidth=0)
                axes.plot(steps, middle, style, color=color, label=f"{label} (n={len(group)})")
            axes.set(title=task, ylabel="score: interquartile mean, 95% interval")


def _reference(groups: list[dict[str, Any]]) -> tuple[str, reference.Reference | None]:
    known = {one.name: one for one in lesson.lessons()}
    if (lesson.KIT.parent / "lesson.toml").exists():  # an exported folder
        exported = lesson.Lesson.at(lesson.KIT.parent)
        known[exported.name] = exported
    for search in (reference.matching, reference.nearest):
        for settings in groups:
            one = known.get(settings["lesson"])
            if one and (found := search(one, run_folder.settings_in(settings))):
                return one.name, found
    return "", None
