"""`rlcourse export`: a copy of a lesson with the kit inside it."""

import re
import shutil
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from rlcourse.commands.copying import LEFT_OUT, copy_of
from rlcourse.lesson import KIT, Lesson


def export(lesson: Lesson, folder: Path) -> None:
    with copy_of(lesson, folder) as draft:
        shutil.copytree(KIT, draft / "rlcourse", ignore=LEFT_OUT, copy_function=shutil.copyfile)
        needs = list(_requirements(lesson))
        (draft / "requirements.txt").write_text("\n".join(needs) + "\n", "utf-8")
    print(f"{folder} is {lesson.name} with the kit inside. In it, on any machine:")
    print("  pip install -r requirements.txt\n  python main.py\n  python -m rlcourse check")


def _requirements(lesson: Lesson) -> Iterator[str]:
    for line in metadata.requires("rlcourse") or []:
        extra = re.search(r"(;| and) extra == ['\"]([\w-]+)['\"]$", line)
        if not extra or extra[2] in lesson.extras:
            yield line.removesuffix(extra[0] if extra else "")
