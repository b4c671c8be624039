"""Write the README's syllabus, and the scores in docs/results.md, from the lessons' own files."""

import re
from pathlib import Path

import numpy as np

from rlcourse import lesson
from rlcourse.reporting import reference, tables
from rlcourse.reporting.reference import Runs
from tools import ROOT


def number(value: float) -> str:
    return tables.number(value, digits=3)


def median(runs: Runs) -> str:
    return number(float(np.median(runs.scores)))


def syllabus() -> list[list[str]]:
    rows = [["Lesson", "Idea", "Task", "Time", "Score", "Baseline"]]
    for one in lesson.lessons():
        scores = ["", ""]
        for default in reference.load(one)[:1]:
            scores = [median(runs) for runs in (default.method, default.baseline) if runs]
        rows.append([f"[{one.name}]({one.name}/README.md)", one.idea, one.task, one.time, *scores])
    return rows


def scores() -> list[list[str]]:
    rows = [["Run", "Target", "Median (range)", "Seeds on target", "Baseline median (seeds)"]]
    for one in lesson.lessons():
        for known in reference.load(one):
            each, baseline = known.method.scores, known.baseline
            spread = f" ({number(min(each))} to {number(max(each))})" * (len(each) > 1)
            rows.append(
                [
                    f"`{one.name}`" if known.preset == "default" else f"`--preset {known.preset}`",
                    number(known.target),
                    median(known.method) + spread,
                    f"{sum(score >= known.target for score in each)} of {len(each)}",
                    f"{median(baseline)} ({len(baseline.scores)})" if baseline else "not run",
                ]
            )
    return rows


def outdated() -> dict[Path, str]:
    """Each page whose table is out of date, with the text that it should have."""
    found = {}
    for page, rows in (ROOT / "README.md", syllabus()), (ROOT / "docs/results.md", scores()):
        header, *body = (f"| {' | '.join(row)} |\n" for row in rows)
        table = "".join([header, "|---" * len(rows[0]) + "|\n", *body])
        old = page.read_text("utf-8")
        before, after = re.split(r"(?<=<!-- python -m tools\.tables -->\n\n)(?:\|.*\n)+", old)
        if old != before + table + after:
            found[page] = before + table + after
    return found


if __name__ == "__main__":
    for page, text in outdated().items():
        page.write_text(text, "utf-8")
        print(f"refreshed {page.relative_to(ROOT)}")
