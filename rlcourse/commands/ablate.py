"""`rlcourse ablate`: a lesson's method and its baseline, trained on the same few seeds."""

import io
import sys
from contextlib import ExitStack, redirect_stdout
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import tyro

from rlcourse import ranks
from rlcourse.envs import registry
from rlcourse.envs.tryout import try_out, with_episode_limit
from rlcourse.errors import UserError, command
from rlcourse.lesson import Lesson
from rlcourse.reporting import ablation
from rlcourse.settings import Settings, experiment, flag
from rlcourse.storage import run_folder
from rlcourse.training import conclusion, flags, hardware, parallel_seeds, signals
from rlcourse.training.importing import LessonModules, find_lesson
from rlcourse.training.launcher import Launcher

ARMS = ("method", "baseline")  # each is an ordinary --seeds folder of this name
FIGURE = "ablation.png"
WITH_RESUME = {"resume", "device", "env"}


@dataclass(frozen=True)
class Job:
    preset: Annotated[str | None, tyro.conf.arg(metavar="NAME")] = None
    """Start from a named configuration. Other flags still apply."""
    seeds: Annotated[int, tyro.conf.arg(metavar="N")] = 3
    """Seeds for the method and for the baseline, from --seed up, over the available cores."""
    out: Annotated[Path | None, tyro.conf.arg(metavar="DIR")] = None
    """The folder for the runs and the figure. By default, a new one under ./runs."""
    resume: Annotated[Path | None, tyro.conf.arg(metavar="DIR")] = None
    """Continue a stopped ablation."""


def ablate(name: str, arguments: list[str]) -> None:
    lesson = find_lesson(name)
    if not lesson.trains:
        raise UserError(f"{lesson.name} has no agent to train, so it has no baseline")
    if ranks.size > 1:
        raise UserError("ablate starts its own processes; run it without mpiexec")
    study = Study(lesson, str(lesson.folder) if Path(name, "lesson.toml").exists() else lesson.name)
    try:
        with signals.handled(), LessonModules(lesson.folder).imported() as main:
            study.start(main, arguments)
    except signals.Stopped as stop:
        if study.folder:
            print(f"Stopped. To continue:\n  {study.resume_command()}")
        sys.exit(stop.exit_code)


class Study:
    launcher: Launcher

    def __init__(self, lesson: Lesson, called: str) -> None:
        self.lesson, self.called = lesson, called
        self.folder: Path | None = None  # once there is something to continue
        self.arms: dict[str, Settings] = {}

    def resume_command(self) -> str:
        assert self.folder
        env = self.arms["method"].env
        trusted = ["--env", env] * (":" in env)
        start = [sys.executable, "-m", "rlcourse", "ablate", self.called]
        return command(*start, "--resume", self.folder.resolve(), *trusted)

    def start(self, main: ModuleType, arguments: list[str]) -> None:
        self.launcher = Launcher(main.train, main.Config)
        sys.argv = [f"rlcourse ablate {self.lesson.folder.name}", *arguments]
        about = (
            f"Train the method ({self.lesson.method}) and its baseline ({self.lesson.baseline})."
        )
        job, typed, given = flags.parse(self.lesson, main.Config(), main.PRESETS, about, Job)
        if job.resume:
            if extra := sorted(given - WITH_RESUME):
                raise UserError(
                    "--resume takes its settings from the folder, so it cannot be combined with"
                    f" {', '.join(map(flag, extra))}"
                )
            self.reopen(job.resume, {x: getattr(typed, x) for x in given - {"resume"}})
        else:
            self.create(job, typed, "episode_limit" in given)
        assert self.folder
        self.train(self.folder)
        ablation.report(self.folder / "method", self.folder / "baseline", self.folder / FIGURE)

    def create(self, job: Job, method: Settings, limit_is_given: bool) -> None:
        """Refuse whatever either arm would refuse, and only then write."""
        if method.baseline:
            raise UserError("ablate trains both the method and the baseline; leave --baseline out")
        method.validate()
        try_out(method)
        method = with_episode_limit(method, limit_is_given)
        baseline = _baseline_of(method)
        baseline.validate()
        if _same_experiment(method, replace(baseline, baseline=False)):
            raise UserError(
                f"with these flags the method is already its baseline ({self.lesson.baseline}),"
                " so there is nothing to compare"
            )
        if job.out:
            for folder in (*(job.out / arm for arm in ARMS), job.out):
                run_folder.refuse_if_taken(folder)
        self.arms = {"method": hardware.settle(method), "baseline": hardware.settle(baseline)}
        for settings in self.arms.values():
            hardware.require_room_for_updates(settings)
            self.launcher.check_seeds(settings, job.seeds)

        signals.defer(True)  # a folder with one arm could not be continued
        folder = run_folder.make(job.out, self.lesson.name, method.env, "ablation")
        for arm, settings in self.arms.items():
            label = f"{arm}: {getattr(self.lesson, arm)}"
            run_folder.create(
                folder / arm, self.lesson.name, settings, label=label, seeds=job.seeds
            )
        self.folder = folder
        signals.defer(False)

    def reopen(self, folder: Path, changes: dict[str, Any]) -> None:
        if not all((folder / arm).is_dir() for arm in ARMS):
            raise UserError(f"{folder} is not an ablation: it has no method and baseline folders")
        saved = {arm: self.launcher.saved_settings(folder / arm, changes) for arm in ARMS}
        env = saved["method"].env
        if "env" not in changes:
            registry.refuse_code_from(folder, env)
        elif changes["env"] != env:
            raise UserError(f"{folder} was trained on {env!r}, not {changes['env']!r}")
        if not _same_experiment(_baseline_of(saved["method"]), saved["baseline"]):
            raise UserError(
                f"{folder / 'baseline'} is no longer the baseline of {folder / 'method'}: a"
                " config.json or `as_baseline` has changed. Put that back, or start a new ablation."
            )
        for arm, settings in saved.items():
            self.arms[arm] = hardware.settle_saved(replace(settings, **changes))
            self.launcher.check_seeds(self.arms[arm], len(run_folder.seed_folders(folder / arm)))
        self.folder = folder

    def train(self, folder: Path) -> None:
        """Both arms share one queue, so that no core waits for the other arm to end."""
        with ExitStack() as locks:
            runs: dict[Path, Settings] = {}
            for arm, settings in self.arms.items():
                locks.enter_context(run_folder.lock(folder / arm))
                runs |= dict.fromkeys(self.launcher.create_seeds(folder / arm, settings), settings)
            print(
                f"{self.lesson.name} on {self.arms['method'].env}: {self.lesson.method} against"
                f" {self.lesson.baseline}, {len(runs) // 2} seed(s) each, in {folder}"
            )
            try:
                parallel_seeds.run_all(self.launcher.script, runs)
            except UserError as error:
                again = f"Once the cause is mended, continue with:\n  {self.resume_command()}"
                raise UserError(f"{error}\n{again}") from None
            with redirect_stdout(io.StringIO()):
                for arm, settings in self.arms.items():
                    conclusion.finish_seeds(self.lesson, settings, folder / arm)


def _baseline_of(method: Settings) -> Settings:
    return replace(method, baseline=True).as_baseline()


def _same_experiment(one: Settings, other: Settings) -> bool:
    return experiment(asdict(one)) == experiment(asdict(other))
