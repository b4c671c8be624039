"""A lesson's reference runs, and the verdict on a run beside them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlcourse.files import read_json
from rlcourse.lesson import Lesson
from rlcourse.reporting.tables import number
from rlcourse.settings import experiment

ON_TRACK, BEHIND = "on track", "behind"


@dataclass(frozen=True)
class Runs:
    """Consecutive seeds from 0, all with the same settings."""

    settings: dict[str, Any]
    steps: list[int]
    scores: list[float]  # of each seed's last agent
    curves: np.ndarray  # (seeds, evaluations)

    def describe(self) -> str:
        if len(self.scores) == 1:
            return f"{number(self.scores[0])} on one seed"
        low, high = number(min(self.scores)), number(max(self.scores))
        return f"{low} to {high} over {len(self.scores)} seeds"


@dataclass(frozen=True)
class Reference:
    preset: str
    target: float
    random_score: float  # of an agent that acts at random
    method: Runs
    baseline: Runs | None  # a long preset may go without

    @property
    def bar(self) -> float:
        """The lowest score that is on track.

        Meeting the target always is. So is a little under the worst reference seed, since a
        correct run falls below all n of them one time in n + 1.
        Under four fifths of the gain never is: on CartPole an untrained network can get that far.
        """
        gain = float(np.median(self.method.scores)) - self.random_score
        unlucky = min(self.method.scores) - 0.05 * gain
        return min(self.target, max(unlucky, self.random_score + 0.8 * gain))

    @property
    def seeds_behind(self) -> int:
        return sum(score < self.bar for score in self.method.scores)


def curve_file(preset: str, baseline: bool) -> str:
    return f"curve{'' if preset == 'default' else f'_{preset}'}{'_baseline' * baseline}.npy"


def load(lesson: Lesson) -> list[Reference]:
    folder = lesson.folder / "reference"
    if not (folder / "curves.json").exists():
        return []
    return [
        Reference(
            preset,
            lesson.targets[preset],
            entry["random_score"],
            Runs(**entry["method"], curves=np.load(folder / curve_file(preset, False))),
            entry["baseline"]
            and Runs(**entry["baseline"], curves=np.load(folder / curve_file(preset, True))),
        )
        for preset, entry in read_json(folder / "curves.json").items()
    ]


def matching(lesson: Lesson, settings: Mapping[str, Any]) -> Reference | None:
    """The reference that was made with exactly these settings, as method or as baseline."""
    wanted = experiment(settings)
    for one in load(lesson):
        if any(runs and runs.settings == wanted for runs in (one.method, one.baseline)):
            return one
    return None


def nearest(lesson: Lesson, settings: Mapping[str, Any]) -> Reference | None:
    """The reference to draw behind a run: its own, or else the first one for the same task."""
    same_task = (one for one in load(lesson) if one.method.settings["env"] == settings["env"])
    return matching(lesson, settings) or next(same_task, None)


def verdict(reference: Reference, score: float) -> str:
    return ON_TRACK if score >= reference.bar else BEHIND
