"""A lesson's checks fail when any one of its losses is negated.

A loss is whatever calls `backward`, every variable with `loss` in its name, and what every
function with `loss` in its name returns.
"""

import ast
import copy
import importlib
import re
import shutil
import sys

import pytest

from rlcourse.commands.copying import LEFT_OUT
from tests.harness import TRAINING, every_training_lesson, inside

IS_LOSS = re.compile(r"(^|_)loss$")


def negated(expression):
    return ast.UnaryOp(ast.USub(), expression)


def negations(tree):
    """For each loss in a module: a name for it, and a function that negates it in that tree."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and node.attr == "backward":
            yield (
                f"{ast.unparse(node)}@{node.lineno}",
                lambda node=node: setattr(node, "value", negated(node.value)),
            )
        if isinstance(node, ast.FunctionDef) and IS_LOSS.search(node.name):
            for leaving in ast.walk(node):
                if isinstance(leaving, ast.Return):
                    yield f"{node.name}()@{leaving.lineno}", lambda r=leaving: negate_result(r)
        for block in (getattr(node, part, None) for part in ("body", "orelse")):
            for line in block if isinstance(block, list) else []:
                for name in filter(IS_LOSS.search, assigned_names(line)):
                    after = ast.parse(f"{name} = -{name}").body[0]
                    yield (
                        f"{name}@{line.lineno}",
                        lambda b=block, line=line, after=after: b.insert(b.index(line) + 1, after),
                    )


def negate_result(leaving):
    if isinstance(leaving.value, ast.Tuple):  # the loss comes first
        leaving.value.elts[0] = negated(leaving.value.elts[0])
    else:
        leaving.value = negated(leaving.value)


def assigned_names(line):
    targets = line.targets if isinstance(line, ast.Assign) else []
    targets = [line.target] if isinstance(line, ast.AugAssign) else targets
    return [x.id for target in targets for x in ast.walk(target) if isinstance(x, ast.Name)]


def mutants(one):
    """main.py only logs the losses, and a copy is checked in the lesson that it comes from."""
    for path in sorted(one.folder.glob("*.py")):
        source = path.read_text("utf-8")
        if path.stem.startswith(("test_", "shared_checks", "main")) or source.startswith("# Sync"):
            continue
        tree = ast.parse(source)
        for number, (name, _) in enumerate(list(negations(tree))):
            mutant = copy.deepcopy(tree)
            list(negations(mutant))[number][1]()
            yield path.name, name, ast.unparse(mutant)


def checks_pass(folder):
    """Only a check that finds a wrong result counts. A crash is raised."""
    with inside(folder):
        (path,) = folder.glob("test_*.py")
        checks = vars(importlib.import_module(path.stem))
        try:
            for name in [name for name in checks if name.startswith("test_")][::-1]:
                checks[name]()
        except AssertionError:
            return False
    return True


@pytest.mark.parametrize(
    ("one", "file", "source"),
    [
        pytest.param(one, file, source, id=f"{one.name}/{file}:{name}")
        for one in TRAINING
        for file, name, source in mutants(one)
    ],
)
def test_a_negated_loss_fails_the_checks(one, file, source, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    folder = shutil.copytree(one.folder, tmp_path / "lesson", ignore=LEFT_OUT)
    (folder / file).write_text(source, "utf-8")
    assert not checks_pass(folder)


@every_training_lesson
def test_the_unchanged_lesson_passes_and_trains_in_ordinary_pytorch(one):
    assert checks_pass(one.folder)
    paths = [path for path in one.folder.glob("*.py") if not path.stem.startswith("test_")]
    source = "".join(path.read_text("utf-8") for path in paths)
    assert all(call in source for call in (".zero_grad()", "loss.backward(", "optimizer.step()"))
    assert "autograd.grad" not in source
