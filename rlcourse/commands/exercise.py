"""`rlcourse exercise`: a copy of a lesson with its key functions left blank."""

import ast
import sys
from pathlib import Path

from rlcourse.commands.copying import copy_of
from rlcourse.errors import command
from rlcourse.lesson import Lesson


def exercise(lesson: Lesson, folder: Path) -> None:
    with copy_of(lesson, folder) as draft:
        for number, step in enumerate(lesson.steps, 1):
            for function in step.functions:
                file, name = function.split(":")
                source = (draft / file).read_text("utf-8")
                (draft / file).write_text(blank(source, name, number), "utf-8")
    print(f"{folder} is {lesson.name} with {len(lesson.steps)} steps for you to write.")
    print(f"Follow {folder / 'README.md'}, and after each step run:")
    print(f"  {command(sys.executable, '-m', 'rlcourse', 'check', folder)}")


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
