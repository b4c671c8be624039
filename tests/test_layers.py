"""The kit's imports run one way, and lessons import only what docs/kit.md lists."""

import ast
import re

import pytest

from rlcourse.lesson import KIT
from tests.harness import ROOT, every_lesson
from tests.lessons.test_course import imports, third_party

PAGE = (ROOT / "docs/kit.md").read_text("utf-8")
# From the bottom up. The modules directly in rlcourse/ come before all of these.
LAYERS = re.findall(r"^\| `(\w+)/` \|", PAGE, re.M)
SURFACE = {
    module: set(re.findall(r"`(\w+)`", names))
    for module, names in re.findall(r"^\| `(rlcourse[\w.]*)` \| (.*?) \|", PAGE, re.M)
}


def kit_imports(source):
    """Each (module, name) that the source takes from the kit, inside functions too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "a relative import"
            pairs = [(node.module, alias.name) for alias in node.names]
        else:
            pairs = (
                [(alias.name, "") for alias in node.names] if isinstance(node, ast.Import) else []
            )
        yield from (pair for pair in pairs if pair[0].split(".")[0] == "rlcourse")


def height(module, name=""):
    part = [*module.split("."), name][1]
    if part in LAYERS:
        return 1 + LAYERS.index(part)
    return 0 if (KIT / f"{part}.py").exists() else len(LAYERS)  # a public name, such as Run


def upward_imports(module, source):
    return [pair for pair in kit_imports(source) if height(*pair) > height(module)]


def test_every_folder_is_a_layer_with_tests_of_its_own():
    assert set(LAYERS) == {path.parent.name for path in KIT.glob("*/__init__.py")}
    assert {*LAYERS, "lessons"} == {path.parent.name for path in ROOT.glob("tests/*/test_*.py")}


def test_no_module_imports_from_a_layer_above_it_or_from_a_lesson():
    for path in KIT.rglob("*.py"):
        assert imports(path) <= {"rlcourse"} | third_party(), path
        if path not in (KIT / "__init__.py", KIT / "__main__.py"):
            module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
            assert upward_imports(module, path.read_text("utf-8")) == [], path


@pytest.mark.parametrize(
    "line",
    ["from rlcourse import checks", "import rlcourse.checks.fakes", "from rlcourse import Run"],
)
def test_an_upward_import_is_noticed(line):
    assert upward_imports("rlcourse.fast.update", f"def late():\n    {line}")


@every_lesson
def test_a_lesson_imports_only_the_documented_names_and_never_its_main(one):
    for path in one.folder.glob("*.py"):
        assert "main" not in imports(path) or path.name.startswith("test_"), path
        for module, name in kit_imports(path.read_text("utf-8")):
            listed = name in SURFACE.get(module, ()) or f"{module}.{name}" in SURFACE
            assert listed, f"{path}: {module}.{name}"


def test_every_documented_name_exists():
    for module, names in SURFACE.items():
        for name in names:
            exec(f"from {module} import {name}", {})
