"""A method beside its baseline: the table, the figure, and what the seeds allow one to say."""

import textwrap
from pathlib import Path

import numpy as np

from rlcourse.errors import UserError
from rlcourse.reporting import comparison, results
from rlcourse.reporting.groups import Group
from rlcourse.reporting.naming import printable
from rlcourse.reporting.statistics import FEWEST_SEEDS, Contest, contest
from rlcourse.storage import run_folder

ENOUGH_SEEDS = 5


def report(method_folder: Path, baseline_folder: Path, figure: Path) -> None:
    method, baseline = _read_arm(method_folder), _read_arm(baseline_folder)
    runs = [*method.runs, *baseline.runs]
    if any(run.code != runs[0].code[-1:] for run in runs):
        raise UserError(
            "the code changed during this ablation, so a gap need not be the idea's doing. Start a"
            f" new one. `rlcourse compare {figure.parent}` shows these runs by their code."
        )
    print()
    comparison.tabulate([method, baseline])
    print()
    for paragraph in findings(method, baseline):
        print(textwrap.fill(paragraph, 100))
    comparison.draw([method, baseline], figure, {}, f"{runs[0].lesson} on ")
    print(f"\nfigure: {figure}")


def _read_arm(folder: Path) -> Group:
    runs = [results.read(seed) for seed in run_folder.seed_folders(folder)]
    return Group(printable(runs[0].label or folder.name), runs)


def findings(method: Group, baseline: Group) -> list[str]:
    arms = (method.runs, baseline.runs)
    last = contest(*([run.score for run in arm] for arm in arms))
    during = contest(*([float(np.mean(run.curve)) for run in arm] for arm in arms))
    lines = [_standing("By the last agent", last), _standing("By the mean of the curve", during)]
    if last.standing is None:
        lines.append(f"Luck alone often gives as much. Use --seeds {FEWEST_SEEDS} or more.")
    elif len(method.runs) < ENOUGH_SEEDS:
        lines.append(
            f"{len(method.runs)} seeds are weak evidence: they miss all but large gaps, and the"
            " intervals are too narrow. Use --seeds 10 before you rely on this."
        )
    if not any(map(_is_above_floor, (method, baseline))):
        lines.append("Neither clears the floor on every seed, so this may say little of the idea.")
    return lines


def _standing(measure: str, result: Contest) -> str:
    tally = f"wins {result.wins} and loses {result.losses} of {result.pairs} pairs of seeds"
    if result.standing is None:
        return f"{measure}, there are too few seeds to tell: the method {tally}."
    hedge = " as far as these seeds can tell" * (result.standing == "level")
    return f"{measure}, the method is {result.standing}{hedge}: it {tally} (p = {result.p:.2g})."


def _is_above_floor(group: Group) -> bool:
    return all(run.floor is None or run.score > run.floor for run in group.runs)
