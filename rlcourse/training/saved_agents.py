"""The agent of an earlier run, built again by a lesson's code and given its saved weights."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from rlcourse import ram
from rlcourse.envs import registry
from rlcourse.errors import UserError
from rlcourse.lesson import Lesson
from rlcourse.settings import Settings
from rlcourse.storage import checkpoint, constants, provenance, run_folder, state
from rlcourse.training.run import Run

Config = TypeVar("Config", bound=Settings)


class _Ready(Exception):
    """The lesson has built everything and asks for its first step."""


def rehearse(train: Callable[[Config, Run], None], settings: Config) -> Run:
    """Let a lesson build its environments, agent and buffers, and stop it there."""

    def stop() -> NoReturn:
        raise _Ready

    run = Run(replace(settings, workers=0), stop)
    with ExitStack() as if_refused:
        if_refused.callback(run.close)
        with suppress(_Ready), run.mode.applied():
            train(settings, run)
        if_refused.pop_all()
    return run


def saved_settings(
    folder: Path, lesson: Lesson, config_class: type[Config], env: str | None = None
) -> Config:
    """What a run's config.json says. `env` is an id that the user has typed, and so trusts."""
    saved = run_folder.read_config(folder)
    if saved.get("lesson") != lesson.name:
        raise UserError(
            f"{folder} is a run of the lesson {saved.get('lesson')}, and this is"
            f" {lesson.name}. Use that lesson's main.py."
        )
    try:
        settings = config_class.from_saved(saved)
    except UserError as error:
        raise UserError(f"{folder / 'config.json'}: {error}") from None
    if env is None:
        registry.refuse_code_from(folder, settings.env)
    return settings


def read_agent(folder: Path, settings: Settings, best: bool) -> dict[str, Any]:
    """A run's last or best agent, with what is needed to check it. `settings` are the run's own."""
    if (children := run_folder.seed_folders(folder)) != [folder]:
        raise UserError(f"{folder} holds several seeds. Choose one, such as {children[0]}")
    with checkpoint.load(folder, only_agents=True) as saved:
        if saved is None:
            raise UserError(f"{folder} has no checkpoint, so it has no agent to load")
        if best and not saved["best"]:
            raise UserError(f"{folder} has no evaluated agent yet; --resume it first")
        claimed = provenance.settings_record(asdict(settings))
        provenance.require_unedited(folder / "config.json", claimed, saved["settings"])
        last = {"agent": dict(saved["tracked"][1])["agent"], **_pick(saved, "step", "answers")}
        record = (saved["best"] if best else last) | _pick(
            saved, "spaces", "settings", "code", "units"
        )
        return checkpoint.in_memory(record)


def _pick(saved: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: saved[name] for name in names}


def rebuild(
    train: Callable[[Config, Run], None], settings: Config, record: dict[str, Any], folder: Path
) -> Run:
    """A run that will not train, with the agent that `read_agent` found in the folder."""
    with ram.buffers_stay_empty():
        run = rehearse(train, settings)
    with ExitStack() as if_refused:
        if_refused.callback(run.close)
        run.take_agent(record, folder)
        if_refused.pop_all()
    return run


def for_any_seed(
    train: Callable[[Config, Run], None], settings: Config, record: dict[str, Any], folder: Path
) -> dict[str, Any]:
    """The record, with the constants that the agent drew at random from the seed in `settings`.

    A checkpoint leaves those out with all other constants, and another seed would draw new ones.
    """
    run = rebuild(train, settings, record, folder)
    with ram.buffers_stay_empty():
        other = rehearse(train, replace(settings, seed=settings.seed ^ 1))
    weights = state.capture(run.agent, leave_out=state.TRAINING_ONLY)
    run.close()
    other.close()
    return record | {"agent": constants.without(constants.initial_values(other.agent), weights)}
