"""Several lessons in one process. Each has its own `agent`, `config` and `main`."""

import importlib
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

import gymnasium as gym

from rlcourse import lesson
from rlcourse.lesson import Lesson

_one_at_a_time = threading.RLock()  # threads share sys.modules


def find_lesson(name_or_folder: str | os.PathLike[str]) -> Lesson:
    """A lesson of the course by its name, or any lesson or exercise by its folder."""
    folder = Path(name_or_folder)
    return Lesson.at(folder) if (folder / "lesson.toml").exists() else lesson.find(str(folder))


class LessonModules:
    """A lesson's modules, read afresh from its folder and kept apart from everyone else's."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.modules: dict[str, ModuleType] = {}
        self.specs: dict[str, gym.envs.registration.EnvSpec] = {}  # the ids that it registers

    @contextmanager
    def imported(self) -> Iterator[ModuleType]:
        """Make bare names mean this folder's files for a while, and give its `main`."""
        names = [path.stem for path in self.folder.glob("*.py")]
        with _one_at_a_time:
            others = {name: sys.modules.pop(name) for name in names if name in sys.modules}
            sys.modules.update(self.modules)
            sys.path.insert(0, str(self.folder))
            importlib.invalidate_caches()
            try:
                yield self._main(names)
            finally:
                sys.path.remove(str(self.folder))
                self.modules = {x: sys.modules.pop(x) for x in names if x in sys.modules}
                sys.modules.update(others)

    def _main(self, names: list[str]) -> ModuleType:
        """An id that an earlier copy of these files registered now gets this copy's environment."""

        def registered() -> dict[str, gym.envs.registration.EnvSpec]:
            specs = gym.registry.items()
            return {
                x: one for x, one in specs if getattr(one.entry_point, "__module__", 0) in names
            }

        earlier = {name: gym.registry.pop(name) for name in registered()}
        gym.registry.update(self.specs)
        try:
            return importlib.import_module("main")
        finally:
            self.specs = registered()
            gym.registry.update(earlier | self.specs)
