"""What `exercise` and `export` share: copying a lesson to a folder of the learner's own."""

import posixpath
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rlcourse.errors import UserError
from rlcourse.lesson import COPY_BANNER, Lesson

LEFT_OUT = shutil.ignore_patterns(".*", "__pycache__", "runs", "lessons")


def _unlink_other_pages(readme: Path, lesson: Lesson) -> None:
    """The rest of the course does not come along, so say where in it each page is."""

    def in_words(link: re.Match[str]) -> str:
        return f"{link[1]} (`{posixpath.normpath(f'{lesson.name}/{link[2]}')}` in the course)"

    text = re.sub(r"\[([^]]+)\]\((\.\./[^)]+)\)", in_words, readme.read_text("utf-8"))
    readme.write_text(text, "utf-8")


@contextmanager
def copy_of(lesson: Lesson, folder: Path) -> Iterator[Path]:
    """A draft of the copy to work on. It becomes `folder` only when it is whole."""
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise UserError(f"{folder} already has something in it. Choose a new or empty folder.")
        with tempfile.TemporaryDirectory() as scratch:
            draft = Path(scratch, "draft")
            shutil.copytree(lesson.folder, draft, ignore=LEFT_OUT, copy_function=shutil.copyfile)
            for path in draft.glob("*.py"):
                first, _, rest = path.read_text("utf-8").partition("\n")
                if first.startswith(COPY_BANNER):  # this copy is the learner's to edit
                    path.write_text(rest, "utf-8")
            _unlink_other_pages(draft / "README.md", lesson)
            yield draft
            folder.mkdir(parents=True, exist_ok=True)
            for path in list(draft.iterdir()):
                shutil.move(path, folder)
    except OSError as error:
        raise UserError(f"cannot write {folder}: {error.strerror or error}") from None
