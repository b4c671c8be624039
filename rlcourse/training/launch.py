"""The last line of every lesson: read the flags, then train, resume or play."""

import atexit
import gc
import os
import sys
from collections.abc import Callable, Mapping

from rlcourse import ranks
from rlcourse.errors import plain_errors
from rlcourse.training import flags, mpi, signals
from rlcourse.training.launcher import Config, Launcher
from rlcourse.training.run import Run


def launch(
    train: Callable[[Config, Run], None], general: Config, presets: Mapping[str, Config]
) -> None:
    atexit.register(_leave_quickly)
    started_by_us = signals.CHILD in os.environ  # then the parent prints how to resume
    with signals.handled(), plain_errors(), mpi.joined():
        launcher = Launcher(train, type(general))
        try:
            launcher.start(*flags.parse(launcher.lesson, general, presets, launcher.lesson.idea))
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
