"""What a command asks for: a new run, one from a saved agent, a resumed one, or play."""

import inspect
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

from rlcourse import ram, ranks
from rlcourse.envs.tryout import try_out, with_episode_limit
from rlcourse.errors import UserError, command
from rlcourse.lesson import Lesson
from rlcourse.reporting import video
from rlcourse.settings import Settings, flag
from rlcourse.storage import checkpoint, provenance, run_folder
from rlcourse.training import conclusion, hardware, mpi, parallel_seeds, saved_agents, signals
from rlcourse.training.flags import Job, preset_name
from rlcourse.training.run import Run
from rlcourse.training.saved_agents import rehearse

Config = TypeVar("Config", bound=Settings)
LONGEST_LABEL = 60
WITH_RESUME = ("device", "env", "precision", "ranks", "workers")
WITH_PLAY = ("best", "watch", "out", "device", "env", "env_kwargs", "seed", "final_episodes")


class Launcher(Generic[Config]):
    def __init__(self, train: Callable[[Config, Run], None], config_class: type[Config]) -> None:
        self.train, self.config_class = train, config_class
        self.script = Path(inspect.getfile(train)).resolve()
        self.lesson = Lesson.at(self.script.parent)
        self.folder: Path | None = None
        self.about: dict[str, Any] = {}  # what config.json says beside the settings
        self.first_agent: dict[str, Any] | None = None  # with --from
        self.earlier_seed = 0
        self.settings_from = ""  # in words, for the first line of a new run

    def resume_command(self) -> str:
        assert self.folder
        launcher = ["mpiexec", "-n", ranks.size] if ranks.size > 1 else []
        return command(*launcher, sys.executable, self.script, "--resume", self.folder.resolve())

    def start(self, job: Job, typed: Any, given: set[str]) -> None:
        """`typed` is the preset with the flags applied, and `given` names those flags."""
        if ranks.size > 1:
            typed = _fit_to_job(job, typed, given)
        changes = {name: value for name, value in asdict(typed).items() if name in given}
        if job.resume:
            _allow_only(given, "resume", *WITH_RESUME)
            self.resume(job.resume, changes)
        elif job.play:
            _allow_only(given, "play", *WITH_PLAY)
            self.play(job.play, job, changes)
        elif job.watch:
            raise UserError("--watch goes with --play DIR")
        elif job.from_:
            self.begin(
                job, self.take_over(job.from_, job, typed, changes), "episode_limit" in given
            )
        elif job.best:
            raise UserError("--best goes with --play DIR or --from DIR")
        else:
            preset = preset_name(self.lesson, job.preset, "env" in given)
            self.settings_from = f"preset {preset}" if preset else "general settings"
            self.begin(job, typed, "episode_limit" in given)

    def saved_settings(self, folder: Path, changes: dict[str, Any]) -> Config:
        return saved_agents.saved_settings(
            folder, self.lesson, self.config_class, changes.get("env")
        )

    def begin(self, job: Job, settings: Config, limit_is_given: bool) -> None:
        settings.validate()
        if job.label is not None:
            if (
                not (isinstance(job.label, str) and job.label.strip() and job.label.isprintable())
                or len(job.label) > LONGEST_LABEL
            ):
                raise UserError(f"--label must be one line of 1 to {LONGEST_LABEL} characters")
            self.about["label"] = job.label
        settings = settings.as_baseline() if settings.baseline else settings
        try_out(settings)
        settings = hardware.settle(with_episode_limit(settings, limit_is_given))
        hardware.require_room_for_updates(settings)
        if job.out and ranks.rank == 0:
            run_folder.refuse_if_taken(job.out)
        if job.from_ and self.first_agent:  # refuse an agent that does not fit, before any file
            same_seed = replace(settings, seed=self.earlier_seed)
            self.first_agent = saved_agents.for_any_seed(
                self.train, same_seed, self.first_agent, job.from_
            )
        if job.seeds is None:
            self.run(settings, lambda: self.create(job.out, settings))
            return
        self.check_seeds(settings, job.seeds)
        self.run_seeds(self.create(job.out, settings, seeds=job.seeds), settings)

    def check_seeds(self, settings: Config, seeds: int) -> None:
        if not 1 <= seeds <= 10_000:
            raise UserError(f"--seeds must be from 1 to 10,000, not {seeds}")
        replace(settings, seed=settings.seed + seeds - 1).validate()
        rehearse(self.train, settings).close()

    def create(self, out: Path | None, settings: Config, **more: Any) -> Path:
        folder = run_folder.create(out, self.lesson.name, settings, **self.about, **more)
        if self.first_agent:
            checkpoint.save_first_agent(folder, self.first_agent)
        return folder

    def take_over(self, source: Path, job: Job, typed: Config, changes: dict[str, Any]) -> Config:
        """The settings for --from: the earlier run's or a preset's, with the flags applied."""
        earlier = self.saved_settings(source, changes if not job.preset else {"env": typed.env})
        self.first_agent = agent = saved_agents.read_agent(source, earlier, job.best)
        lineage = run_folder.read_config(source).get("from")
        self.about["from"] = {
            "folder": source.resolve().name,
            "env": earlier.env,
            "step": agent["step"],
            # Equal for the seeds of one experiment, so that their descendants are pooled too.
            "experiment": provenance.digest(
                [
                    provenance.settings_record(asdict(earlier) | {"seed": None}),
                    agent["code"],
                    "best" if job.best else agent["step"],
                    isinstance(lineage, dict) and lineage.get("experiment"),
                ]
            ),
        }
        self.earlier_seed = earlier.seed
        if changes.get("units", earlier.units) != earlier.units:
            raise UserError(f"the agent in {source} brings its units with it: leave --units out")
        if job.preset:
            return replace(typed, units=earlier.units)
        if earlier.baseline and not changes.get("baseline", True):
            raise UserError(
                f"{source} is a baseline, and its settings have the idea switched off. To switch it"
                " on, name the settings to use with --preset."
            )
        undecided: dict[str, Any] = dict.fromkeys(("device", "compile", "precision"), "auto")
        return _on_task(replace(earlier, **undecided), changes)

    def resume(self, folder: Path, changes: dict[str, Any]) -> None:
        settings = self.saved_settings(folder, changes)
        if changes.get("env", settings.env) != settings.env:
            raise UserError(
                f"{folder} was trained on {settings.env!r}, not {changes['env']!r}."
                " To fine-tune its agent there, use --from."
            )
        if changes.get("ranks", settings.processes) != settings.processes:
            raise UserError(
                f"{folder} was started on {settings.processes} rank(s), each with its own"
                f" experience, so it cannot go on with {changes['ranks']}"
            )
        settings = replace(settings, **changes)
        settings.validate()
        settings = hardware.settle_saved(settings, changes)
        if run_folder.seed_folders(folder) == [folder]:
            if ranks.rank == 0:
                signals.stop_with_parent()
            self.run(settings, lambda: folder)
        elif ranks.size > 1:
            raise UserError(f"{folder} holds several seeds; resume it without mpiexec")
        else:
            rehearse(self.train, settings).close()
            self.run_seeds(folder, settings)

    def run(self, settings: Config, get_folder: Callable[[], Path]) -> None:
        if settings.processes > ranks.size:
            self.run_ranks(settings, get_folder)
            return
        hardware.prepare(settings)
        with ExitStack() as stack:

            def open_folder() -> Path:
                run.code = [provenance.fingerprint(self.script, settings.env)]
                if ranks.rank == 0:
                    self.folder = get_folder()
                    stack.enter_context(run_folder.lock(self.folder))
                    conclusion.opening(self.lesson, settings, self.folder, self.settings_from)
                self.folder = ranks.from_first(self.folder)
                assert self.folder
                return self.folder

            run = Run(settings, open_folder)
            stack.callback(run.close)
            stack.enter_context(run.mode.applied())
            self.train(settings, run)
            conclusion.finish_run(self.lesson, run)

    def run_ranks(self, settings: Config, get_folder: Callable[[], Path]) -> None:
        """Make the folder, and have local ranks resume it. Bad input is refused here, once."""
        mpi.local_launcher()
        rehearse(self.train, settings).close()
        each = hardware.ram_per_process(settings)
        ram.require(settings.processes * each, "this many ranks", "Lower --ranks or --capacity.")
        self.folder = get_folder()
        chosen = parallel_seeds.resume_flags(self.folder, settings)
        code = mpi.run_locally(settings.processes, self.script, *chosen)
        if code - 128 in (signal.SIGINT, signal.SIGTERM):
            raise signals.Stopped(code - 128)
        if code or not run_folder.is_finished(self.folder):  # the launcher hides a rank's death
            raise UserError(
                "a rank ended before the run did. Once the cause is mended, continue with:\n"
                f"  {self.resume_command()}"
            )

    def run_seeds(self, parent: Path, settings: Config) -> None:
        self.folder = parent
        with run_folder.lock(parent):
            children = self.create_seeds(parent, settings)
            conclusion.opening(self.lesson, settings, parent, self.settings_from, len(children))
            parallel_seeds.run_all(self.script, dict.fromkeys(children, settings))
            conclusion.finish_seeds(self.lesson, settings, parent)

    def create_seeds(self, parent: Path, settings: Config) -> list[Path]:
        config, children = run_folder.read_config(parent), run_folder.seed_folders(parent)
        self.about = {name: config[name] for name in ("label", "from") if name in config}
        self.first_agent = checkpoint.load_first_agent(parent) if "from" in config else None
        for seed, child in enumerate(children, settings.seed):
            own = replace(settings, seed=seed)
            if not (child / "config.json").exists():
                self.create(child, own)
            used = provenance.settings_record(run_folder.settings_in(run_folder.read_config(child)))
            claimed = provenance.settings_record(asdict(own))
            provenance.require_unedited(parent / "config.json", claimed, used)
        return children

    def play(self, folder: Path, job: Job, changes: dict[str, Any]) -> None:
        trained = self.saved_settings(folder, changes)
        record = saved_agents.read_agent(folder, trained, job.best)
        if job.out:
            run_folder.refuse_if_taken(job.out)
        settings = replace(trained, device="cpu", compile="off", tensorboard=False)
        settings = _on_task(settings, changes)
        settings.validate()
        if (settings.env, settings.env_kwargs) != (trained.env, trained.env_kwargs):
            try_out(settings)
        settings = hardware.settle(settings)
        hardware.prepare(settings)
        # The agent is built from the seed that it was trained with. --seed chooses the episodes.
        run = saved_agents.rebuild(self.train, replace(settings, seed=trained.seed), record, folder)
        run.settings = run.evaluator.settings = settings
        with closing(run), run.mode.applied():
            if job.watch and not hasattr(run.agent, "act"):
                raise UserError(
                    "this lesson has no player to watch. Leave --watch out for its GIF."
                )
            if job.watch:
                video.watch(settings, run.agent, run.units)
            conclusion.play(run, None if job.watch else (job.out or folder) / "play.gif")


def _on_task(settings: Config, changes: dict[str, Any]) -> Config:
    """Apply the flags. Another environment does not get the old one's constructor arguments."""
    if changes.get("env", settings.env) != settings.env:
        settings = replace(settings, env_kwargs=())
    if "env_kwargs" in changes:
        pairs = (*settings.env_kwargs, *changes["env_kwargs"])
        changes = changes | {"env_kwargs": tuple({x.partition("=")[0]: x for x in pairs}.values())}
    return replace(settings, **changes)


def _fit_to_job(job: Job, settings: Any, given: set[str]) -> Any:
    """Under mpiexec, the number of ranks is the job's."""
    if not settings.supports_ranks or job.play or job.seeds:
        raise UserError("this command does not run over several ranks; start it without mpiexec")
    if "ranks" in given and settings.ranks != ranks.size:
        raise UserError(f"--ranks is {settings.ranks} and mpiexec started {ranks.size}")
    given.add("ranks")
    return replace(settings, ranks=ranks.size)


def _allow_only(given: set[str], action: str, *others: str) -> None:
    if extra := sorted(given - {action, *others}):
        advice = " To train on with other settings, use --from." if action == "resume" else ""
        raise UserError(
            f"--{action} takes its settings from the run folder, so it cannot be combined with"
            f" {', '.join(map(flag, extra))}.{advice}"
        )
