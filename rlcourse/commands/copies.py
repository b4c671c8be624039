"""`rlcourse exercise` and `rlcourse export`: a lesson in a folder of the learner's own."""

import ast
import posixpath
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

from rlcourse.errors import UserError, command
from rlcourse.lesson import COPY_BANNER, KIT, Lesson

LEFT_OUT = shutil.ignore_patterns(".*", "__pycache__", "runs", "lessons")


def exercise(lesson: Lesson, folder: Path) -> None:
    with _copy_of(lesson, folder) as draft:
        for number, step in enumerate(lesson.steps, 1):
            for function in step.functions:
                file, name = function.split(":")
                source = (draft / file).read_text("utf-8")
                (draft / file).write_text(blank(source, name, number), "utf-8")
    print(f"{folder} is {lesson.name} with {len(lesson.steps)} steps for you to write.")
    print(f"Follow {folder / 'README.md'}, and after each step run:")
    print(f"  {command(sys.executable, '-m', 'rlcourse', 'check', folder)}")


def export(lesson: Lesson, folder: Path) -> None:
    with _copy_of(lesson, folder) as draft:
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


def blank(source: str, name: str, step: int) -> str:
    """The source with one function's body removed. Its signature and docstring stay."""
    node: ast.AST = ast.parse(source)
    for part in name.split("."):
        node = next(one for one in ast.iter_child_nodes(node) if getattr(one, "name", "") == part)
    assert isinstance(node, ast.FunctionDef)
    docstring, lines = node.body[0], source.splitlines(keepends=True)
    stub = f'{" " * docstring.col_offset}raise NotImplementedError("step {step}: write {name}")\n'
    lines[docstring.end_lineno : node.end_lineno] = [stub]
    return "".join(lines)


def _unlink_other_pages(readme: Path, lesson: Lesson) -> None:
    """The rest of the course does not come along, so say where in it each page is."""

    def in_words(link: re.Match[str]) -> str:
        return f"{link[1]} (`{posixpath.normpath(f'{lesson.name}/{link[2]}')}` in the course)"

    text = re.sub(r"\[([^]]+)\]\((\.\./[^)]+)\)", in_words, readme.read_text("utf-8"))
    readme.write_text(text, "utf-8")


@contextmanager
def _copy_of(lesson: Lesson, folder: Path) -> Iterator[Path]:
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
