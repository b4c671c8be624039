"""`rlcourse check`: run a folder's checks with pytest, and report them step by step."""

import io
import os
import sys
import textwrap
import traceback
from collections.abc import Generator
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from rlcourse.errors import UserError
from rlcourse.lesson import Lesson, Step

PASSED, UNWRITTEN, WRONG = "ok", "not written yet", "WRONG"


@dataclass(frozen=True)
class Outcome:
    status: str
    detail: str = ""


class _Recorder:
    """A pytest plugin that keeps what happened to each check."""

    def __init__(self, lesson: Lesson) -> None:
        self.lesson = lesson
        self.outcomes: dict[str, Outcome] = {}
        self.load_error = ""
        self.order = [name for step in lesson.steps for name in step.checks]

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        place = {name: index for index, name in enumerate(self.order)}
        items.sort(key=lambda item: place.get(item.name, len(place)))

    def pytest_exception_interact(self, node: Any, call: pytest.CallInfo[Any]) -> None:
        if call.when == "collect" and call.excinfo:
            error = call.excinfo.value
            self.load_error = self._traceback(error.__cause__ or error)

    def pytest_enter_pdb(self) -> None:
        raise RuntimeError("a breakpoint cannot stop here. Remove it, or run plain `pytest`.")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.excinfo:
            self.outcomes[item.name] = self._explain(call.excinfo.value, report.capstdout)
            if call.excinfo.errisinstance(TimeoutError):  # later checks would wait as long again
                item.session.shouldfail = "a check did not end"
        elif call.when == "call":
            self.outcomes[item.name] = Outcome(PASSED)
        return report

    def _explain(self, error: BaseException, printed: str) -> Outcome:
        if isinstance(error, NotImplementedError):
            *_, (frame, _) = traceback.walk_tb(error.__traceback__)
            file = Path(frame.f_code.co_filename)
            if file.parent == self.lesson.folder:
                return Outcome(UNWRITTEN, f"{file.name}:{frame.f_code.co_qualname}")
        detail = str(error) if type(error).__name__ == "Wrong" else self._traceback(error)
        if printed:
            detail += "\nprinted   " + "\n          ".join(printed.splitlines()[:10])
        return Outcome(WRONG, detail)

    def _traceback(self, error: BaseException) -> str:
        """The error with only the frames in the learner's folder."""
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).parent == self.lesson.folder]
        lines = traceback.format_list(own[-8:]) + traceback.format_exception_only(error)
        return "Traceback (most recent call last):\n" + "".join(lines).rstrip()


def check(folder: Path) -> bool:
    """Print the report, and return whether everything passed."""
    if not folder.is_dir():
        raise UserError(f"there is no folder {folder}")
    lesson = Lesson.at(folder)
    recorder = _run_pytest(lesson)
    print(f"{lesson.name} in {folder}\n")
    if recorder.load_error:
        print(f"The code does not load, so nothing was checked.\n{recorder.load_error}")
        return False

    extra = [name for name in recorder.outcomes if name not in recorder.order]
    steps = [*lesson.steps, *([Step("Your own checks", [], extra)] if extra else [])]
    statuses = [_report(number, steps, recorder.outcomes) for number in range(1, len(steps) + 1)]
    passed = statuses.count(PASSED)
    print(f"\n{passed} of {len(steps)} steps pass.", end=" ")
    if passed == len(steps):
        print(f"Now run {folder / 'main.py'}")
    else:
        first = next(number for number, status in enumerate(statuses, 1) if status != PASSED)
        print(f"Work on step {first} next: later steps can rest on it.")
    return passed == len(steps)


def _run_pytest(lesson: Lesson) -> _Recorder:
    files = sorted(map(str, lesson.folder.glob("test_*.py")))
    if not files:
        raise UserError(f"{lesson.folder} has no test_*.py file to run")
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    os.environ.pop("PYTEST_ADDOPTS", None)
    sys.dont_write_bytecode = True  # a cached file can hide an edit made within the same second
    sys.path[:0] = [str(lesson.folder)]
    options = ["-c", os.devnull, "--rootdir", str(lesson.folder), "--noconftest", "--tb=no"]
    options += ["--assert=plain", "-p", "no:cacheprovider", "--confcutdir", str(lesson.folder)]
    options += ["-p", "no:unraisableexception"]  # it ends by collecting all garbage ten times
    recorder = _Recorder(lesson)
    with redirect_stdout(io.StringIO()):
        code = pytest.main([*options, *files], [recorder])
    if code == pytest.ExitCode.INTERRUPTED and not recorder.load_error:
        sys.exit(130)
    return recorder


def _report(number: int, steps: list[Step], outcomes: dict[str, Outcome]) -> str:
    step = steps[number - 1]
    found = {name: outcomes[name] for name in step.checks if name in outcomes}
    wrong = [(name, one.detail) for name, one in found.items() if one.status == WRONG]
    missing = list(dict.fromkeys(one.detail for one in found.values() if one.status == UNWRITTEN))
    status, remark = PASSED, ""
    if wrong:
        status, remark = WRONG, ", ".join(step.functions)
    elif missing:
        own = [function for function in missing if function in step.functions]
        status, remark = UNWRITTEN, ", ".join(own) or f"needs {missing[0]} first"
    elif len(found) < len(step.checks):
        status = "not checked"
    print(f"{number}. {step.title}: {status}{f' ({remark})' if remark else ''}")
    for name, detail in wrong[:1]:
        print(textwrap.indent(f"{name}:\n{detail}\n", "     "))
    return status
