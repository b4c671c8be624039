"""`rlcourse run`: a lesson's main.py, by the lesson's name."""

import runpy
import sys

from rlcourse import lesson


def run_lesson(name: str, flags: list[str]) -> None:
    script = lesson.find(name).folder / "main.py"
    sys.argv, sys.path[0] = [str(script), *flags], str(script.parent)
    runpy.run_path(str(script), run_name="__main__")
