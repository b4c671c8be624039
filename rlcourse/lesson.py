"""What a lesson says about itself in lesson.toml, and where the course's lessons are."""

import inspect
import sys
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from rlcourse.errors import UserError
from rlcourse.files import read_text

KIT = Path(__file__).resolve().parent
CHAPTERS = ("DQN", "PER", "HER", "policy_gradient", "world_models")
KIT_VERSION = 2  # of the names that lessons import. CHANGELOG.md has each upgrade step.
COPY_BANNER = "# Synced copy of "


class OutdatedFolder(UserError):
    """An exercise whose code imports names that the kit no longer has."""


@dataclass(frozen=True)
class Step:
    title: str
    functions: list[str]  # as "file.py:Class.method"; an exercise leaves their bodies out
    checks: list[str]  # the tests that prove them


@dataclass(frozen=True)
class Lesson:
    folder: Path
    name: str
    kit: int  # the KIT_VERSION that its code was written for
    order: int  # within its chapter
    idea: str
    task: str
    time: str
    steps: list[Step]
    preset: str | None = None  # for its own task, which a run with no --env or --preset takes
    targets: dict[str, float] = field(default_factory=dict)  # by preset; "default" for that one
    extras: list[str] = field(default_factory=list)  # of pyproject.toml, that the lesson needs
    check_first: str = ""  # advice for a run that is behind
    method: str = "the lesson's idea"  # in a few words, for `rlcourse ablate`
    baseline: str = "the idea switched off"  # what `as_baseline` leaves

    @classmethod
    def at(cls, folder: Path) -> "Lesson":
        path = folder / "lesson.toml"
        if not path.is_file():
            raise UserError(f"{folder} is not a lesson or exercise folder: it has no lesson.toml")
        try:
            content = tomllib.loads(read_text(path))
            if content.get("kit", 1) < KIT_VERSION:
                raise OutdatedFolder(
                    f"{folder} was made by an earlier rlcourse, whose imports and optimizer calls"
                    ' have changed. Your files are untouched: see "Upgrading an exercise folder"'
                    " in the course's CHANGELOG.md."
                )
            content["steps"] = [Step(**step) for step in content["steps"]]
            return cls(folder.resolve(), **content)
        except (tomllib.TOMLDecodeError, KeyError, TypeError) as error:
            raise UserError(f"{path} is not a valid lesson file: {error}") from None

    @property
    def trains(self) -> bool:
        return bool(self.targets)


def lessons() -> list[Lesson]:
    """The syllabus, in order. A wheel has the chapters inside the kit; a checkout, beside it."""
    root = KIT / "lessons" if (KIT / "lessons").is_dir() else KIT.parent
    found = []
    for chapter in CHAPTERS:
        paths = (root / chapter).glob("*/lesson.toml")
        in_chapter = [Lesson.at(path.parent) for path in paths]
        # A learner's copy, such as DQN/my_dqn, still has the name of the lesson that it came from.
        originals = [one for one in in_chapter if one.name == f"{chapter}/{one.folder.name}"]
        found += sorted(originals, key=lambda one: one.order)
    return found


def find(name: str) -> Lesson:
    """The lesson called `PER/ranked`, or just `ranked`, in any case and with either slash."""
    wanted = name.replace("\\", "/").removeprefix("./").strip("/ ").lower()
    known = lessons()
    for lesson in known:
        if wanted in (lesson.name.lower(), lesson.folder.name):
            return lesson
    choices = ", ".join(lesson.name for lesson in known) or "not part of an exported folder"
    raise UserError(f"there is no lesson {name!r}. The lessons are {choices}")


def refuse_import_from_outdated_folder() -> None:
    """Give an old exercise one message, in place of an ImportError for each name that moved."""
    frame = inspect.currentframe()
    while frame and frame.f_globals["__name__"].startswith(("rlcourse", "importlib", "_frozen")):
        frame = frame.f_back
    if frame and "__file__" in frame.f_globals:
        try:
            Lesson.at(Path(frame.f_globals["__file__"]).parent)
        except OutdatedFolder as error:  # pytest reports an exit as a crash of its own
            raise (ImportError if "pytest" in sys.modules else SystemExit)(
                f"error: {error}"
            ) from None
        except UserError:
            return
