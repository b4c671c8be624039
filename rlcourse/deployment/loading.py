"""`rlcourse.load`: from a run folder to a policy."""

from dataclasses import replace
from pathlib import Path

import torch

from rlcourse.deployment.policy import Policy
from rlcourse.errors import UserError
from rlcourse.lesson import Lesson, lessons
from rlcourse.storage import run_folder
from rlcourse.training import saved_agents
from rlcourse.training.api import Folder, process_left_as_found
from rlcourse.training.importing import LessonModules, find_lesson


def load(
    folder: Folder, best: bool = False, lesson: Folder | None = None, env: str | None = None
) -> Policy:
    """The policy of a run's last agent, or of its best one. It runs on the CPU.

    `lesson` is the folder of your own copy of the lesson, if that made the run. `env` repeats a
    saved `module:Id`, to say that you trust it. Bad input raises `UserError`.
    """
    folder = Path(folder)
    found = _lesson_of(folder, lesson)
    modules = LessonModules(found.folder)
    with modules.imported() as main, process_left_as_found():
        torch.set_num_threads(1)  # as in the run: what it never changed is computed again here
        settings = saved_agents.saved_settings(folder, found, main.Config, env)
        if env not in (None, settings.env):
            raise UserError(f"{folder} was trained on {settings.env!r}, not {env!r}")
        record = saved_agents.read_agent(folder, settings, best)
        settings = replace(settings, device="cpu", compile="off", precision="float32")
        run = saved_agents.rebuild(main.train, settings, record, folder)
        run.close()
        if not hasattr(run.agent, "act"):
            raise UserError(
                f"{folder} has no policy: {found.name} trains a model that chooses no actions."
                " Its main.py scores it with --play."
            )
        return Policy(run.agent, settings, run.units, modules)


def _lesson_of(folder: Path, chosen: Folder | None) -> Lesson:
    """The run may be a stranger's, so the name in it selects one of the course's, never a path."""
    name = run_folder.read_config(folder).get("lesson")
    for lesson in lessons() if chosen is None else [find_lesson(chosen)]:
        if lesson.name == name and lesson.trains:
            return lesson
    if chosen is not None:
        raise UserError(f"{folder} is a run of the lesson {name!r}, and {chosen} is another")
    raise UserError(
        f"{folder} is a run of {name!r}, which is not one of this course's agents. If you have"
        " that lesson and trust it, name its folder with --lesson DIR or lesson=DIR."
    )
