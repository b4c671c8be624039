"""Reaching the lessons from the tests: by import, one lesson at a time, or as a user runs them."""

import csv
import importlib
import importlib.util
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from rlcourse import lesson
from rlcourse.storage import checkpoint, state

ROOT = Path(__file__).resolve().parent.parent
ALL = lesson.lessons()
TRAINING = [one for one in ALL if one.trains]
needs_panda = pytest.mark.skipif(not importlib.util.find_spec("panda_gym"), reason="no panda-gym")


def case(one, *more, id=None, slow=False):
    marks = [needs_panda] * one.task.startswith("Panda") + [pytest.mark.slow] * slow
    return pytest.param(one, *more, id=id or one.name, marks=marks)


def slow_except(*names, among=TRAINING):
    """Every lesson, with all but these left to `pytest -m slow`."""
    cases = [case(one, slow=one.folder.name not in names) for one in among]
    return pytest.mark.parametrize("one", cases)


every_lesson = pytest.mark.parametrize("one", list(map(case, ALL)))
every_training_lesson = pytest.mark.parametrize("one", list(map(case, TRAINING)))

_modules = {}
current = ExitStack()


@contextmanager
def inside(folder):
    """Make bare names mean this folder's modules, and nobody else's afterwards."""
    folder = Path(folder).resolve()
    own = _modules.setdefault(folder, {})
    sys.modules.update(own)
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        for path in folder.glob("*.py"):
            if path.stem in sys.modules:
                own[path.stem] = sys.modules.pop(path.stem)


def module(lesson_name, name):
    """A lesson's module. Its bare names stay in force until the test ends or asks for another's."""
    current.close()
    current.enter_context(inside(lesson.find(lesson_name).folder))
    return importlib.import_module(name)


def own_settings(lesson_name, **changes):
    """What a bare `python main.py` runs."""
    preset = lesson.find(lesson_name).preset
    return replace(module(lesson_name, "main").PRESETS[preset], **changes)


def start(*arguments, cwd=None, env=None, **options):
    """Start Python, with tests/custom_envs.py importable."""
    env = (
        os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tests")])} | (env or {})
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace"}
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)], cwd=cwd, env=env, **pipes, **options
    )


def python(*arguments, expect=0, timeout=900, **options):
    process = start(*arguments, **options)
    output = process.communicate(timeout=timeout)[0]
    assert process.returncode == expect, output
    return output


def wait_for(condition, process):
    deadline = time.monotonic() + 180
    while not condition():
        assert process.poll() is None, process.communicate()[0]
        assert time.monotonic() < deadline
        time.sleep(0.005)


def metrics(folder):
    """metrics.csv without its clock columns."""
    with (folder / "metrics.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    return [{name: value for name, value in row.items() if "seconds" not in name} for row in rows]


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def take_agent(run, folder):
    """Give a rehearsed run the last agent in a folder."""
    with checkpoint.load(folder) as saved:
        state.restore(run.agent, dict(saved["tracked"][1])["agent"])
