"""Promises about the shape of the course."""

import ast
import re
import shutil
import sys
import tomllib

import numpy as np
import pytest

from rlcourse.lesson import CHAPTERS, find
from tests.harness import ALL, ROOT, every_lesson, python, summary
from tools import derive, sync, tables, typecheck

FOLDERS = ["rlcourse", "tools", "tests", "benchmarks", "docs", *CHAPTERS]


def imports(path):
    nodes = list(ast.walk(ast.parse(path.read_text())))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    return {name.split(".")[0] for name in names}


def third_party():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [line for lines in project["optional-dependencies"].values() for line in lines]
    names = {
        re.match(r"[\w-]+", line)[0].replace("-", "_") for line in project["dependencies"] + extras
    }
    return names | {"PIL", "cv2"} | sys.stdlib_module_names


@every_lesson
def test_a_lesson_imports_only_its_siblings_the_kit_and_declared_packages(one):
    files = list(one.folder.glob("*.py"))
    allowed = {path.stem for path in files} | {"rlcourse"} | third_party()
    for path in files:
        assert imports(path) <= allowed and "sys.path" not in path.read_text(), path


def test_only_the_fast_path_touches_private_torch_names():
    paths = [
        *(ROOT / "rlcourse").rglob("*.py"),
        *(p for one in ALL for p in one.folder.glob("*.py")),
    ]
    private = [
        path
        for path in paths
        if re.search(r"torch(\.\w+)*(\.| import )_[a-zA-Z]", path.read_text())
    ]
    assert private and all(path.parent.name == "fast" for path in private)


def test_copies_are_current_used_and_few():
    assert sync.drifted() == {}
    for copy in map(ROOT.joinpath, sync.manifest()):
        if copy.parent.name != "parts":
            assert any(copy.stem in imports(path) for path in copy.parent.glob("*.py")), copy
    paths = [path for name in FOLDERS for path in (ROOT / name).rglob("*.py")]
    copies = [ROOT / copy for copy in sync.manifest()]
    assert (
        sum(p.read_text().count("\n") for p in copies)
        < sum(p.read_text().count("\n") for p in paths) / 10
    )


def test_drift_is_noticed(tmp_path):
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/copies.toml").write_text('"b.py" = "a.py"')
    (tmp_path / "a.py").write_text("x = 1\n")
    (tmp_path / "b.py").write_text(sync.drifted(tmp_path)["b.py"])
    assert not sync.drifted(tmp_path)
    (tmp_path / "a.py").write_text("x = 2\n")
    assert list(sync.drifted(tmp_path)) == ["b.py"]


@every_lesson
def test_the_fixed_answers_are_the_independent_derivations(one):
    for case in derive.CASES[one.name]:
        saved = np.load(one.folder / f"reference/{case.__name__}.npy")
        assert saved.dtype.names == tuple(case())
        for name, value in case().items():
            np.testing.assert_allclose(saved[name], value, rtol=1e-12)
    for path in (ROOT / "tools/derive").glob("*.py"):
        assert imports(path) <= {"tools", "numpy"} | sys.stdlib_module_names


@every_lesson
def test_a_lesson_is_complete_and_its_readme_follows_its_steps(one):
    assert not (one.folder / "__init__.py").exists()
    assert sum(path.stat().st_size for path in (one.folder / "reference").iterdir()) < 500_000
    sections = re.findall(
        r"^### (\d+)\. (.+)\n((?:(?!#).*\n)*)", (one.folder / "README.md").read_text(), re.M
    )
    assert [(int(n), title) for n, title, _ in sections] == [
        (n, step.title) for n, step in enumerate(one.steps, 1)
    ]
    for step, (*_, text) in zip(one.steps, sections, strict=True):
        for name in [*step.checks, *(re.split("[:.]", f)[-1] for f in step.functions)]:
            assert f"{name}`" in text, (step.title, name)


def test_every_folder_with_a_main_is_in_the_syllabus():
    folders = {path.parent for chapter in CHAPTERS for path in ROOT.glob(f"{chapter}/*/main.py")}
    assert folders == {one.folder for one in ALL}


def test_links_in_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *(p for name in FOLDERS for p in (ROOT / name).rglob("*.md"))]:
        for target in re.findall(r'(?:\]\(|src=")(?!https?:)([^)#"]+)', page.read_text()):
            assert (page.parent / target).exists(), (page, target)


def test_the_tables_of_scores_are_current():
    assert not tables.outdated()


@every_lesson
def test_a_readme_gives_the_syllabuss_time(one):
    assert f"# about {one.time}" in (one.folder / "README.md").read_text()


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .*pytest.*$", (ROOT / "README.md").read_text(), re.M)
    assert command in (ROOT / ".ci/run").read_text()


def test_the_example_environment_is_learned_from_its_own_folder(tmp_path):
    shutil.copy(ROOT / "docs/corridor.py", tmp_path)
    flags = (
        "--env",
        "corridor:Corridor-v0",
        "--steps",
        10_000,
        "--out",
        "run",
    )
    python("-m", "rlcourse", "run", "DQN/dqn", *flags, cwd=tmp_path)
    assert summary(tmp_path / "run")["score"] > -4.5  # walking straight to the door averages -11/3
    assert "play.gif" in python(find("dqn").folder / "main.py", "--play", "run", cwd=tmp_path)


@pytest.mark.slow
def test_mypy_sees_across_a_lessons_files_and_into_the_kit(tmp_path):
    folder = shutil.copytree(find("dqn").folder, tmp_path / "dqn")
    source = (folder / "main.py").read_text()
    planted = source.replace("memory.add(n_step_transition)", "memory.add(3)")
    (folder / "main.py").write_text(planted.replace("run.due(config.target_every)", "run.due('x')"))
    output = typecheck.mypy(*typecheck.source_of(folder)).stdout
    assert '"add" of "ReplayBuffer"' in output and '"due" of "Run"' in output
