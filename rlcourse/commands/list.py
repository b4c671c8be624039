"""`rlcourse list`: the lessons in order."""

from rlcourse import lesson
from rlcourse.reporting.tables import print_table


def list_lessons() -> None:
    rows = [
        [one.name, one.task, one.time, f"{one.targets.get('default', '-')}", one.idea]
        for one in lesson.lessons()
    ]
    print_table(["lesson", "task", "time", "target", "idea"], rows)
