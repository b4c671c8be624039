"""Every lesson has its own `agent`, `memory` and `main`. Give its checks the right ones."""

import importlib

import pytest

from tests.harness import current, inside


class LessonChecks(pytest.Module):
    def _getobj(self):
        with inside(self.path.parent):
            return importlib.import_module(self.path.stem)


def pytest_pycollect_makemodule(module_path, parent):
    if (module_path.parent / "lesson.toml").exists():
        checks = LessonChecks.from_parent(parent, path=module_path)
        checks.add_marker("portable")
        return checks
    return None


@pytest.fixture(autouse=True)
def own_lesson_modules(request):
    with current:
        if (request.path.parent / "lesson.toml").exists():
            current.enter_context(inside(request.path.parent))
        yield
