"""The kit: the plumbing that every lesson uses and no lesson teaches. See docs/kit.md."""

from typing import TYPE_CHECKING

from rlcourse.exports import lazy_exports
from rlcourse.lesson import refuse_import_from_outdated_folder

__all__ = ["Evaluator", "Run", "Settings", "UserError", "launch", "load", "train"]

if TYPE_CHECKING:
    from rlcourse.deployment.loading import load
    from rlcourse.errors import UserError
    from rlcourse.settings import Settings
    from rlcourse.training.api import train
    from rlcourse.training.evaluation import Evaluator
    from rlcourse.training.launch import launch
    from rlcourse.training.run import Run
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "Evaluator": "training.evaluation",
            "Run": "training.run",
            "Settings": "settings",
            "UserError": "errors",
            "launch": "training.launch",
            "load": "deployment.loading",
            "train": "training.api",
        },
    )

refuse_import_from_outdated_folder()
