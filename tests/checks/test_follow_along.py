"""The checks are proved: finished lessons pass, blank ones fail, and planted mistakes are named."""

import ast
import re
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata

import pytest

from rlcourse.commands.check import check
from rlcourse.commands.copying import LEFT_OUT
from rlcourse.commands.exercise import blank, exercise
from rlcourse.commands.export import export
from rlcourse.errors import UserError
from rlcourse.lesson import find
from tests.harness import ALL, ROOT, every_lesson, inside, python, slow_except


def rewrites(name, kind):
    content = tomllib.loads((ROOT / f"tests/checks/rewrites/{name}.toml").read_text())
    return content[kind] + (rewrites(content["shared"], kind) if "shared" in content else [])


def every(kind):
    cases = [
        pytest.param(one, edit, id=f"{one.name}-{number}")
        for one in ALL
        for number, edit in enumerate(rewrites(one.folder.name, kind))
    ]
    return pytest.mark.parametrize(("one", "edit"), cases)


@pytest.fixture
def report(capsys, monkeypatch):
    """`rlcourse check`, inside this process."""

    def run(folder):
        capsys.readouterr()
        with monkeypatch.context() as patch, inside(folder):
            patch.setattr(sys, "path", sys.path.copy())
            patch.setattr(sys, "dont_write_bytecode", True)
            patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
            passed = check(folder)
        return passed, capsys.readouterr().out

    return run


def edited(one, edit, tmp_path):
    folder = shutil.copytree(one.folder, tmp_path / "mine", ignore=LEFT_OUT)
    source = (folder / edit["file"]).read_text()
    assert source.count(edit["old"]) == 1
    (folder / edit["file"]).write_text(source.replace(edit["old"], edit["new"]))
    return folder


@every("mistake")
def test_a_classic_mistake_is_caught_and_named(one, edit, report, tmp_path):
    passed, text = report(edited(one, edit, tmp_path))
    assert not passed and edit["named"] in text.split("WRONG")[1], text


@every("alternative")
def test_another_correct_version_passes(one, edit, report, tmp_path):
    passed, text = report(edited(one, edit, tmp_path))
    assert passed, text


@every_lesson
def test_each_lesson_has_three_mistakes_planted(one):
    assert len({edit["named"] for edit in rewrites(one.folder.name, "mistake")}) >= 3


@slow_except("max_heap", "dqn", "ppo", "skills", among=ALL)
def test_the_blank_exercise_fails_at_every_step_and_is_finished_step_by_step(one, report, tmp_path):
    exercise(one, tmp_path / "blank")
    passed, text = report(tmp_path / "blank")
    assert not passed and text.count(": not written yet") == len(one.steps), text

    for done in range(1, len(one.steps) + 1):
        folder = shutil.copytree(one.folder, tmp_path / f"after{done}", ignore=LEFT_OUT)
        for number, step in enumerate(one.steps[done:], done + 1):
            for file, name in (function.split(":") for function in step.functions):
                (folder / file).write_text(blank((folder / file).read_text(), name, number))
        passed, text = report(folder)
        statuses = re.findall(r"^\d+\. [^:]+: (ok|not written yet|WRONG)", text, re.MULTILINE)
        assert statuses == ["ok"] * done + ["not written yet"] * (len(one.steps) - done), text
        assert passed == (done == len(one.steps))


@every_lesson
def test_an_exercise_keeps_every_signature_and_docstring(one, tmp_path):
    def outline(path):
        functions = [
            n for n in ast.walk(ast.parse(path.read_text())) if isinstance(n, ast.FunctionDef)
        ]
        return [(n.name, ast.unparse(n.args), ast.get_docstring(n)) for n in functions]

    exercise(one, tmp_path)
    for path in one.folder.glob("*.py"):
        assert outline(tmp_path / path.name) == outline(path)
    for step in one.steps:
        for file, name in (function.split(":") for function in step.functions):
            assert any(n == name.split(".")[-1] and doc for n, _, doc in outline(tmp_path / file))


@every_lesson
def test_an_exercises_readme_has_no_dead_link(one, tmp_path):
    exercise(one, tmp_path)
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", (tmp_path / "README.md").read_text()):
        assert (tmp_path / target).resolve().is_relative_to(tmp_path), target


def test_a_wrong_value_shows_input_expected_and_actual(report, tmp_path):
    edit = {"file": "memory.py", "old": "** -beta", "new": "** -(beta / 2)"}
    _, text = report(edited(find("PER/ranked"), edit, tmp_path))
    assert "input     beta = 0.4" in text and "expected  [0.57435" in text
    assert "actual    [0.75786" in text and "mistake" not in text


@pytest.mark.parametrize(
    ("new", "shown"),
    [
        ("1 / ", "SyntaxError"),
        ("oops", "NameError"),
        ("breakpoint()", "Remove it"),
        ("", "nothing is returned"),
    ],
)
def test_a_learners_bug_is_shown_where_it_is(new, shown, report, tmp_path):
    edit = {"file": "memory.py", "old": "(1 / ranks) ** alpha", "new": new}
    passed, text = report(edited(find("PER/ranked"), edit, tmp_path))
    assert not passed and shown in text and "memory.py" in text and "_pytest" not in text


def test_a_learners_work_is_never_overwritten(tmp_path):
    (tmp_path / "agent.py").write_text("mine")
    for make in (exercise, export):
        for target in (tmp_path, tmp_path / "agent.py"):
            with pytest.raises(UserError, match="already has something"):
                make(find("dqn"), target)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_commands_and_plain_pytest_from_a_shell(tmp_path):
    def rlcourse(*words, **options):
        return python("-m", "rlcourse", *words, cwd=tmp_path, **options)

    assert re.findall(r"^\w+/\w+", rlcourse("list"), re.MULTILINE) == [one.name for one in ALL]
    assert "The lessons are DQN/dqn" in rlcourse("run", "DQN/dqm", expect=1)
    assert "no lesson.toml" in rlcourse("check", ".", expect=1)
    assert "on track" in rlcourse("run", "PER/max_heap", "--out", "heap")
    assert "--size" in rlcourse("run", "PER/max_heap", "--help")
    rlcourse("exercise", "PER/max_heap", "my heap")
    assert "0 of 4 steps" in rlcourse("check", "my heap", expect=1)
    assert "4 failed" in python("-m", "pytest", cwd=tmp_path / "my heap", expect=1)
    assert "4 passed" in python("-m", "pytest", cwd=find("max_heap").folder)
    assert "4 of 4 steps" in rlcourse("check", find("max_heap").folder)


def test_list_and_help_import_nothing_heavy():
    output = python("-X", "importtime", "-m", "rlcourse", "list")
    assert "rlcourse.lesson" in output and not re.search(r"\| +(numpy|torch|pytest)$", output, re.M)


def third_party_only(*paths):
    """Python flags and variables that skip the .pth file by which the checkout is importable."""
    packages = str(metadata.distribution("torch").locate_file(""))
    return {"env": {"PYTHONPATH": ":".join([*map(str, paths), packages])}}


@slow_except("max_heap", "dqn", "ppo", among=ALL)
def test_an_export_runs_and_tests_with_only_third_party_packages(one, tmp_path):
    export(one, tmp_path / "mine")
    python("-S", "-c", "import rlcourse", cwd=tmp_path, expect=1, **third_party_only())
    options = {"cwd": tmp_path / "mine", **third_party_only()}
    assert "verdict" in python("-S", "main.py", "--preset", "smoke", **options)
    assert "passed" in python("-S", "-m", "pytest", **options)
    needs = (tmp_path / "mine/requirements.txt").read_text()
    assert (
        "torch" in needs and "extra" not in needs and ("panda" in needs) == ("robot" in one.extras)
    )


def try_installed(source, tmp_path):
    site = tmp_path / "site"
    python("-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", site, source)

    def rlcourse(*words, **options):
        return python(
            "-S", "-m", "rlcourse", *words, cwd=tmp_path, **third_party_only(site), **options
        )

    assert (site / "bin/rlcourse").exists() and not list(site.rglob("runs"))
    for one in ALL:
        shipped = site / "rlcourse/lessons" / one.name / "reference"
        assert sorted(p.name for p in shipped.iterdir()) == sorted(
            p.name for p in (one.folder / "reference").iterdir()
        )
    assert "verdict" in rlcourse("run", "PER/ranked", "--preset", "smoke")
    rlcourse("exercise", "PER/ranked", "mine")
    assert "0 of 6 steps" in rlcourse("check", "mine", expect=1)
    for name in ("agent.py", "memory.py"):
        shutil.copy(find("ranked").folder / name, tmp_path / "mine")
    assert "6 of 6 steps" in rlcourse("check", "mine")


def test_installed_from_a_wheel(tmp_path):
    python("-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, ROOT)
    try_installed(next(tmp_path.glob("*.whl")), tmp_path)


@pytest.mark.slow
def test_installed_from_a_git_url(tmp_path):
    subprocess.run(["git", "-C", ROOT, "diff", "--quiet", "HEAD"], check=True)  # it installs HEAD
    try_installed(f"git+{ROOT.as_uri()}", tmp_path)


def test_an_exercise_from_the_earlier_kit_gets_one_message(tmp_path):
    exercise(find("dqn"), tmp_path)
    (tmp_path / "lesson.toml").write_text(
        (tmp_path / "lesson.toml").read_text().replace("kit = 2", "")
    )
    for name in ("main.py", "test_dqn.py"):
        (tmp_path / name).write_text("from rlcourse.ring import ReplayMemory\n")
    for command in (["main.py"], ["-m", "rlcourse", "check"]):
        (line,) = python(*command, cwd=tmp_path, expect=1).splitlines()
        assert "Upgrading an exercise folder" in line and "CHANGELOG.md" in line
    assert "CHANGELOG.md" in python("-m", "pytest", cwd=tmp_path, expect=2)
    assert "### Upgrading an exercise folder" in (ROOT / "CHANGELOG.md").read_text()
    python("-m", "rlcourse", "exercise", "DQN/dqn", "again", cwd=tmp_path)
