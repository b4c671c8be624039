"""`rlcourse compare`: one table and one figure for any runs, grouped by what made them."""

from pathlib import Path

from rlcourse import lesson
from rlcourse.errors import UserError, note
from rlcourse.reporting import comparison, reference, results
from rlcourse.reporting.groups import Group, pool
from rlcourse.reporting.naming import name_groups
from rlcourse.reporting.reference import Reference


def compare(paths: list[Path], out: Path) -> None:
    if out.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise UserError(f"--out must be a .png, .pdf or .svg file, not {out}")
    runs = results.read_all(paths)
    known = _references({run.lesson for run in runs})
    groups = name_groups(pool(runs), {name: _switched(known[name]) for name in known})
    for first, *others in (group.runs for group in groups):
        if first.format == 1:
            more = f" (and {len(others)} more like it)" * bool(others)
            note(
                f"{first.folder}{more} has format 1, which scored the best evaluation's agent and"
                " recorded no code. --resume on the finished folder scores its last agent."
            )
    comparison.tabulate(groups)
    comparison.draw(groups, out, _for_each_task(groups, known))
    print(f"\nfigure: {out}")


def _references(names: set[str]) -> dict[str, list[Reference]]:
    lessons = lesson.lessons()
    if (lesson.KIT.parent / "lesson.toml").exists():  # an exported folder
        lessons.append(lesson.Lesson.at(lesson.KIT.parent))
    return {one.name: reference.load(one) for one in lessons if one.name in names}


def _switched(references: list[Reference]) -> set[str]:
    """The settings that a lesson's --baseline sets, found without importing the lesson."""
    return {
        name
        for one in references
        if one.baseline
        for name, value in one.baseline.settings.items()
        if one.method.settings[name] != value
    }


def _for_each_task(
    groups: list[Group], known: dict[str, list[Reference]]
) -> dict[str, tuple[str, Reference]]:
    """The reference with some group's own settings, or else the first on the same task."""
    exact: dict[str, tuple[str, Reference]] = {}
    near: dict[str, tuple[str, Reference]] = {}
    for run in (group.runs[0] for group in groups):
        for one in known.get(run.lesson, []):
            if results.task_of(one.method.settings) == run.task:
                made_with = [runs.settings for runs in (one.method, one.baseline) if runs]
                found = exact if run.settings in made_with else near
                found.setdefault(run.task, (run.lesson, one))
    return near | exact
