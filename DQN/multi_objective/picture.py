"""The lesson's picture: the returns that the agent reaches, beside the Pareto front."""

from pathlib import Path

import numpy as np

from rlcourse.reporting import plots


def draw_front(
    weights: np.ndarray, returns: np.ndarray, front: np.ndarray | None, path: Path
) -> None:
    first_weight = weights[:, 0]
    utility = (weights * returns).sum(1)

    with plots.figure(path, 2, (9, 4.2)) as (left, right):
        left.scatter(returns[:, 0], returns[:, -1], s=25, c=first_weight, label="reached")
        left.set(xlabel="return of the first objective", ylabel="return of the last")
        right.set_xlabel("weight of the first objective")
        if front is None:
            right.scatter(first_weight, utility, s=12, c=first_weight)
            right.set_ylabel("utility")
        else:
            left.plot(front[:, 0], front[:, -1], "ko", mfc="none", ms=11, label="Pareto front")
            regret = (weights @ front.T).max(1) - utility
            right.scatter(first_weight, regret, s=12, c=first_weight)
            right.set_ylabel("regret: utility lost against the best")
