import sys
from dataclasses import dataclass

import pytest

from rlcourse import lesson
from rlcourse.training.launch import launch
from tests.harness import ROOT, module

sys.path.append(str(ROOT / "tests"))  # for --env custom_envs:Id


@dataclass
class Result:
    code: int
    output: str


@pytest.fixture
def main(monkeypatch, capsys, tmp_path):
    """Call a lesson's main.py inside this process, which saves importing torch again."""
    monkeypatch.chdir(tmp_path)

    def call(one, *flags):
        script = module(one.name if isinstance(one, lesson.Lesson) else one, "main")
        monkeypatch.setattr(sys, "argv", ["main.py", *map(str, flags)])
        code, message = 0, ""
        try:
            launch(script.train, script.Config(), script.PRESETS)
        except SystemExit as stop:
            code, message = (1, stop.code) if isinstance(stop.code, str) else (stop.code, "")
        return Result(code, "".join(capsys.readouterr()) + message)

    return call
