"""The `rlcourse` command."""

import argparse
import sys
from pathlib import Path

from rlcourse import lesson
from rlcourse.errors import plain_errors


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser("rlcourse", description="A deep reinforcement learning course.")
    commands = top.add_subparsers(dest="command", metavar="COMMAND")

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    add("list", "show the lessons in order")
    run = add("run", "run a lesson, as its `python main.py` does")
    run.add_argument("lesson", metavar="LESSON", help="such as PER/ranked")
    run.add_argument("flags", nargs=argparse.REMAINDER, help="the lesson's own flags")
    for name, summary in (
        ("exercise", "copy a lesson with its key functions left for you to write"),
        ("export", "copy a lesson with the kit inside it, to run without rlcourse installed"),
    ):
        copy = add(name, summary)
        copy.add_argument("lesson", metavar="LESSON", help="such as PER/ranked")
        copy.add_argument("folder", metavar="DIR", type=Path, help="a new or empty folder")
    check = add("check", "say which steps are right, not written yet, or wrong")
    check.add_argument("folder", metavar="DIR", type=Path, nargs="?", default=Path())
    compare = add("compare", "draw and tabulate runs, grouped by what made them")
    compare.add_argument("runs", metavar="RUN", type=Path, nargs="+", help="or a folder of runs")
    compare.add_argument("--out", type=Path, default=Path("compare.png"), help="the figure")
    ablate = add("ablate", "train a lesson's method and its baseline, and say which is ahead")
    ablate.add_argument(
        "lesson", metavar="LESSON", help="such as PER/ranked, or an exercise folder"
    )
    ablate.add_argument(
        "flags",
        nargs=argparse.REMAINDER,
        help="--seeds N (3), --out DIR, --preset NAME, --resume DIR and the lesson's settings;"
        " `rlcourse ablate LESSON --help` lists them",
    )
    return top


def main() -> None:
    top = parser()
    asked = top.parse_args()
    with plain_errors():  # each command imports its own needs, so that the quick ones stay quick
        match asked.command:
            case "list":
                from rlcourse.commands.list import list_lessons

                list_lessons()
            case "run":
                from rlcourse.commands.run import run_lesson

                run_lesson(asked.lesson, asked.flags)
            case "exercise":
                from rlcourse.commands.exercise import exercise

                exercise(lesson.find(asked.lesson), asked.folder)
            case "export":
                from rlcourse.commands.export import export

                export(lesson.find(asked.lesson), asked.folder)
            case "check":
                from rlcourse.commands.check import check

                sys.exit(0 if check(asked.folder) else 1)
            case "compare":
                from rlcourse.commands.compare import compare

                compare(asked.runs, asked.out)
            case "ablate":
                from rlcourse.commands.ablate import ablate

                ablate(asked.lesson, asked.flags)
            case _:
                top.print_help()


if __name__ == "__main__":
    main()
