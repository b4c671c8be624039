"""Values that change as a run goes on."""

import math
from typing import Literal

from torch.optim import Optimizer


def linear(start: float, end: float, progress: float) -> float:
    """Move from start to end as progress goes from 0 to 1, and stay there."""
    return start + (end - start) * min(progress, 1.0)


def cosine(start: float, end: float, progress: float) -> float:
    """Like `linear`, but along half a cosine: slowly at first and at last."""
    return linear(start, end, (1 - math.cos(math.pi * min(progress, 1.0))) / 2)


def constant(start: float, end: float, progress: float) -> float:
    return start


Schedule = Literal["constant", "linear", "cosine"]
SCHEDULES = {"constant": constant, "linear": linear, "cosine": cosine}


def set_learning_rate(optimizer: Optimizer, learning_rate: float) -> None:
    """Set the learning rate of any torch optimizer, which keeps one for each parameter group."""
    for group in optimizer.param_groups:
        group["lr"] = learning_rate
