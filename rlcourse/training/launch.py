"""The last line of every lesson: read the flags, then train, resume or play."""

import atexit
import gc
import inspect
import os
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Generic, NoReturn, TypeVar

from rlcourse import ram, ranks
from rlcourse.envs import registry
from rlcourse.errors import UserError, command, plain_errors
from rlcourse.lesson import Lesson
from rlcourse.reporting import video
from rlcourse.settings import Settings, flag
from rlcourse.storage import run_folder
from rlcourse.training import conclusion, flags, hardware, mpi, parallel_seeds, signals
from rlcourse.training.run import Run

Config = TypeVar("Config", bound=Settings)


def launch(
    train: Callable[[Config, Run], None], default: Config, presets: Mapping[str, Config]
) -> None:
    signals.install()
    atexit.register(_leave_quickly)
    started_by_us = signals.CHILD in os.environ  # then the parent prints how to resume
    with plain_errors(), mpi.joined():
        launcher = _Launcher(train, type(default))
        try:
            launcher.start(*flags.parse(default, presets, launcher.lesson.idea))
        except signals.Stopped as stop:
            if launcher.folder and not (started_by_us and ranks.size > 1):
                print(f"Stopped. To continue:\n  {launcher.resume_command()}")
            sys.exit(stop.exit_code)


def _leave_quickly() -> None:
    """Save the half second that sorting torch's objects takes.

    Not beside a package that is built with nanobind, which would list its own objects as leaks.
    """
    if not sys.modules.keys() & {"ale_py", "triton"}:
        gc.freeze()


class _Ready(Exception):
    """The lesson has built everything and asks for its first step."""


def rehearse(train: Callable[[Config, Run], None], settings: Config) -> Run:
    """Let a lesson build its environments, agent and memory, and stop it there."""

    def stop() -> NoReturn:
        raise _Ready

    run = Run(replace(settings, workers=0), stop)
    with suppress(_Ready), run.mode.applied():
        train(settings, run)
    return run


class _Launcher(Generic[Config]):
    def __init__(self, train: Callable[[Config, Run], None], config_class: type[Config]) -> None:
        self.train, self.config_class = train, config_class
        self.script = Path(inspect.getfile(train)).resolve()
        self.lesson = Lesson.at(self.script.parent)
        self.folder: Path | None = None

    def resume_command(self) -> str:
        assert self.folder
        launcher = ["mpiexec", "-n", ranks.size] if ranks.size > 1 else []
        return command(*launcher, sys.executable, self.script, "--resume", self.folder.resolve())

    def start(self, job: flags.Job, settings: Any, given: set[str]) -> None:
        if ranks.size > 1:
            settings = _fit_to_job(job, settings, given)
        if job.resume:
            _allow_only(given, "resume", "device", "env", "ranks", "workers")
            self.resume(job.resume, self.saved_settings(job.resume, settings, given))
        elif job.play:
            _allow_only(given, "play", "watch", "out", "device", "env", "seed", "final_episodes")
            self.play(job, self.saved_settings(job.play, settings, given), given)
        elif job.watch:
            raise UserError("--watch goes with --play DIR")
        else:
            self.begin(job, settings)

    def begin(self, job: flags.Job, settings: Config) -> None:
        settings.validate()
        settings = hardware.settle(settings.as_baseline() if settings.baseline else settings)
        if job.out and ranks.rank == 0:
            run_folder.refuse_if_taken(job.out)
        if job.seeds is None:
            self.run(settings, lambda: run_folder.create(job.out, self.lesson.name, settings))
            return
        if not 1 <= job.seeds <= 10_000:
            raise UserError(f"--seeds must be from 1 to 10,000, not {job.seeds}")
        replace(settings, seed=settings.seed + job.seeds - 1).validate()
        rehearse(self.train, settings)
        self.run_seeds(
            run_folder.create(job.out, self.lesson.name, settings, seeds=job.seeds), settings
        )

    def resume(self, run_folder: Path, settings: Config) -> None:
        settings = hardware.settle_saved(settings)
        if run_folder.seed_folders(run_folder) == [run_folder]:
            if ranks.rank == 0:
                signals.stop_with_parent()
            self.run(settings, lambda: run_folder)
        elif ranks.size > 1:
            raise UserError(f"{run_folder} holds several seeds; resume it without mpiexec")
        else:
            rehearse(self.train, settings)
            self.run_seeds(run_folder, settings)

    def run(self, settings: Config, get_folder: Callable[[], Path]) -> None:
        if settings.processes > ranks.size:
            self.run_ranks(settings, get_folder)
        hardware.prepare(settings)
        with ExitStack() as stack:

            def open_folder() -> Path:
                if ranks.rank == 0:
                    self.folder = get_folder()
                    stack.enter_context(run_folder.lock(self.folder))
                    conclusion.opening(self.lesson, settings, self.folder)
                self.folder = ranks.from_first(self.folder)
                assert self.folder
                return self.folder

            run = Run(settings, open_folder)
            stack.enter_context(run.mode.applied())
            self.train(settings, run)
            conclusion.finish_run(self.lesson, run)

    def run_ranks(self, settings: Config, get_folder: Callable[[], Path]) -> NoReturn:
        """Make the folder, and have local ranks resume it. Bad input is refused here, once."""
        mpi.local_launcher()
        rehearse(self.train, settings)
        each = ram.per_process()
        ram.require(settings.processes * each, "this many ranks", "Lower --ranks or --capacity.")
        self.folder = get_folder()
        chosen = parallel_seeds.resume_flags(self.folder, settings)
        code = mpi.run_locally(settings.processes, self.script, *chosen)
        if code - 128 in (signal.SIGINT, signal.SIGTERM):
            raise signals.Stopped(code - 128)
        sys.exit(code)

    def run_seeds(self, parent: Path, settings: Config) -> None:
        self.folder = parent
        with run_folder.lock(parent):
            children = run_folder.seed_folders(parent)
            for seed, child in enumerate(children, settings.seed):
                if not (child / "config.json").exists():
                    run_folder.create(child, self.lesson.name, replace(settings, seed=seed))
            conclusion.opening(self.lesson, settings, parent, len(children))
            parallel_seeds.run_all(self.script, children, settings)
            conclusion.finish_seeds(self.lesson, settings, parent)

    def play(self, job: flags.Job, settings: Config, given: set[str]) -> None:
        assert job.play
        if (children := run_folder.seed_folders(job.play)) != [job.play]:
            raise UserError(f"{job.play} holds several seeds. Play one, such as {children[0]}")
        if job.out:
            run_folder.refuse_if_taken(job.out)
        device = settings.device if "device" in given else "cpu"
        settings = hardware.settle(
            replace(settings, device=device, compile="off", tensorboard=False)
        )
        hardware.prepare(settings)
        with ram.buffers_stay_empty():
            run = rehearse(self.train, settings)
        run.load_best_agent(job.play)
        if job.watch and not hasattr(run.agent, "act"):
            raise UserError("this lesson trains no player to watch. Leave --watch out for its GIF.")
        with run.mode.applied():
            if job.watch:
                video.watch(settings, run.agent)
            conclusion.play(run, None if job.watch else (job.out or job.play) / "play.gif")

    def saved_settings(self, run_folder: Path, typed: Config, given: set[str]) -> Config:
        saved = run_folder.read_config(run_folder)
        if saved.get("lesson") != self.lesson.name:
            raise UserError(
                f"{run_folder} is a run of the lesson {saved.get('lesson')}, and this is"
                f" {self.lesson.name}. Use that lesson's main.py."
            )
        if "env" in given and typed.env != saved.get("env"):
            raise UserError(f"{run_folder} was trained on {saved.get('env')!r}, not {typed.env!r}")
        if "ranks" in given and typed.processes != saved.get("ranks"):
            raise UserError(
                f"{run_folder} was started on {saved.get('ranks')} rank(s), each with its own"
                f" memory, so it cannot go on with {typed.processes}"
            )
        changes = {name: value for name, value in asdict(typed).items() if name in given}
        typed.validate()
        try:
            settings = self.config_class.from_saved(saved | changes)
        except UserError as error:
            raise UserError(f"{run_folder / 'config.json'}: {error}") from None
        if "env" not in given:
            registry.refuse_code_from(run_folder, settings.env)
        return settings


def _fit_to_job(job: flags.Job, settings: Any, given: set[str]) -> Any:
    """Under mpiexec, the number of ranks is the job's."""
    if not settings.supports_ranks or job.play or job.seeds:
        raise UserError("this command does not run over several ranks; start it without mpiexec")
    if "ranks" in given and settings.ranks != ranks.size:
        raise UserError(f"--ranks is {settings.ranks} and mpiexec started {ranks.size}")
    given.add("ranks")
    return replace(settings, ranks=ranks.size)


def _allow_only(given: set[str], action: str, *others: str) -> None:
    if extra := sorted(given - {action, *others}):
        raise UserError(
            f"--{action} takes its settings from the run folder, so it cannot be combined with"
            f" {', '.join(map(flag, extra))}"
        )
