"""Song et al. 2019 (V-MPO), equations 3 to 5 and the KL of two Gaussians."""

import math
from typing import Any

from tools.derive.calculus import mean, slopes, softmax


def weighting() -> dict[str, Any]:
    advantage, eta, bound = [0.5, -1.0, 2.0, 0.1, -0.3, 1.2], 0.8, 0.1
    log_prob = [-0.2, -1.5, -0.7, -2.0, -0.4, -1.1]
    best = [j for j, one in enumerate(advantage) if one > 0.1]

    def weights(rows: list[int]) -> list[float]:
        return softmax([advantage[j] / eta for j in rows])

    def dual(eta: float, rows: list[int] = best) -> float:
        return eta * bound + eta * math.log(mean([math.exp(advantage[j] / eta) for j in rows]))

    def imitation(rows: list[int]) -> float:
        return -sum(psi * log_prob[j] for psi, j in zip(weights(rows), rows, strict=True))

    everything = list(range(6))
    return {
        "advantage": advantage,
        "eta": eta,
        "bound": bound,
        "log_prob": log_prob,
        "best": best,
        "psi": weights(best),
        "eta_multiplies": softmax([advantage[j] * eta for j in best]),
        "dual": dual(eta),
        "dual_of_sum": dual(eta) + eta * math.log(3),
        "loss": imitation(best) + dual(eta),
        "of_everything": imitation(everything) + dual(eta, everything),
        "averaged": imitation(best) / 3 + dual(eta),
        "eta_gradient": slopes(lambda table: dual(math.exp(table[0][0])), [[math.log(eta)]])[0][0],
    }


def divergences() -> dict[str, Any]:
    old, new = [[0.0, 1.0], [2.0, -1.0]], [[1.5, 0.0], [1.0, -0.5]]
    old_std, std = [0.5, 2.0], [0.8, 1.0]

    def categorical(a: list[float], b: list[float]) -> float:
        return sum(p * math.log(p / q) for p, q in zip(softmax(a), softmax(b), strict=True))

    def normal(mean_a: float, std_a: float, mean_b: float, std_b: float) -> float:
        return math.log(std_b / std_a) + (std_a**2 + (mean_a - mean_b) ** 2) / (2 * std_b**2) - 0.5

    def parts(a: list[float], b: list[float]) -> list[float]:
        moves = [sum(map(normal, old[j], a, new[j], a)) for j in range(2)]
        return [mean(moves), sum(map(normal, [0, 0], a, [0, 0], b))]

    return {
        "old": old,
        "new": new,
        "old_log_std": [math.log(one) for one in old_std],
        "log_std": [math.log(one) for one in std],
        "categorical": [mean(list(map(categorical, old, new)))],
        "categorical_reversed": [mean(list(map(categorical, new, old)))],
        "gaussian": parts(old_std, std),
        "gaussian_reversed": parts(std, old_std),
    }
