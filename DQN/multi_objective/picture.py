"""The lesson's picture: the returns that the agent reaches, beside the Pareto front."""

from pathlib import Path

import numpy as np

from rlcourse.reporting import plots


def draw_front(
    weights: np.ndarray, returns: np.ndarray, front: np.ndarray | None, path: Path
) -> None:
    first, utility = weights[:, 0], (weights * returns).sum(1)
    with plots.figure(path, 2, (9, 4.2)) as (reached, lost):
        reached.scatter(returns[:, 0], returns[:, -1], 25, first, label="reached")
        if front is not None:
            reached.plot(*front[:, [0, -1]].T, "ko", fillstyle="none", ms=11, label="Pareto front")
            utility = (weights @ front.T).max(1) - utility
        reached.set(xlabel="return of the first objective", ylabel="return of the last")
        lost.scatter(first, utility, 12, first)
        lost.set_xlabel("weight of the first objective")
        lost.set_ylabel("utility" if front is None else "utility lost against the best")
