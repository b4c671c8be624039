"""Which runs are seeds of one experiment, and so may be pooled."""

import json
from dataclasses import dataclass
from typing import Any

from rlcourse.errors import note
from rlcourse.reporting.results import Result


@dataclass(frozen=True)
class Group:
    name: str  # short, and unique within its task
    runs: list[Result]  # one for each seed
    detail: str = ""  # what the name leaves unsaid

    @property
    def task(self) -> str:
        return self.runs[0].task


def pool(results: list[Result]) -> list[list[Result]]:
    """The runs of each experiment, with each seed once and each task's experiments together."""
    tasks: dict[str, dict[str, dict[int, Result]]] = {}
    for run in results:
        seeds = tasks.setdefault(run.task, {}).setdefault(_experiment(run), {})
        first = seeds.setdefault(run.seed, run)
        if first is not run:  # it would narrow the interval and add no evidence
            note(f"left out: {run.folder} repeats seed {run.seed} of {first.folder}, counted once")
    return [list(seeds.values()) for task in tasks.values() for seeds in task.values()]


def own_settings(run: Result) -> dict[str, Any]:
    """The settings that do not choose the task, with 1.0 and 1 as the same number."""
    return {
        name: int(value) if _is_whole(value) else value
        for name, value in run.settings.items()
        if name not in ("env", "env_kwargs")
    }


def _experiment(run: Result) -> str:
    made_by = [run.lesson, own_settings(run), run.code, run.source.get("experiment")]
    return json.dumps([run.label, run.format, *made_by], sort_keys=True)


def _is_whole(value: Any) -> bool:
    return isinstance(value, float) and value.is_integer() and abs(value) < 1e15
