"""Burda et al. 2018 (RND) and Pathak et al. 2017 (ICM)."""

import math
import statistics
from typing import Any

from tools.derive.calculus import mean, softmax


def surprises() -> dict[str, Any]:
    """Two steps, 0 -> 1 and 1 -> 2, through one-hot states. Every network is linear."""
    target, predictor = [[1.0, 0.0], [2.0, -1.0], [0.5, 3.0]], [[0.0, 0.5], [1.0, 1.0], [0.5, 2.0]]
    inverse = [[1.0, 0.0], [0.0, 0.5], [-1.0, 0.5], [0.2, 0.0]]
    forward, action = [[0.5, 0.0], [0.0, 1.0], [1.0, 1.0], [-1.0, 2.0]], [1, 0]

    def through(weights: list[list[float]], inputs: list[float]) -> list[float]:
        return [sum(x * row[k] for x, row in zip(inputs, weights, strict=True)) for k in range(2)]

    def squares(a: list[float], b: list[float]) -> float:
        return sum((x - y) ** 2 for x, y in zip(a, b, strict=True))

    phi, forward_loss, inverse_loss = target, [], []
    for t, a in enumerate(action):
        forward_loss.append(squares(through(forward, [*phi[t], a == 0, a == 1]), phi[t + 1]) / 2)
        inverse_loss.append(-math.log(softmax(through(inverse, phi[t] + phi[t + 1]))[a]))
    return {
        "target": target,
        "predictor": predictor,
        "error": [squares(predictor[s], target[s]) / 2 for s in (1, 2)],
        "error_before": [squares(predictor[s], target[s]) / 2 for s in (0, 1)],
        "inverse_model": inverse,
        "forward_model": forward,
        "action": action,
        "forward_loss": forward_loss,
        "loss": [0.8 * inverse_loss[t] + 0.2 * forward_loss[t] for t in range(2)],
        "swapped": [0.2 * inverse_loss[t] + 0.8 * forward_loss[t] for t in range(2)],
    }


def streams() -> dict[str, Any]:
    """Four steps of one environment. An episode terminates at the second."""
    reward, bonus, terminated = [0.0, 1.0, 0.0, 0.0], [0.5, 2.0, 1.0, 0.2], [0, 1, 0, 0]
    value = [[0.3, 4.0], [0.8, 3.0], [0.1, 5.0], [0.2, 4.5]]
    next_value = [[0.8, 3.0], [0.9, 1.0], [0.2, 4.5], [0.4, 2.0]]
    gamma, bonus_gamma, lam, reached = 0.9, 0.8, 0.5, [1.0, 4.0, 2.0, 9.0]

    def gae(
        earned: list[float], k: int, following: list[float], ends: list[int], gamma: float
    ) -> list[float]:
        found, later = [], 0.0
        for t in reversed(range(4)):
            future = 0 if ends[t] else gamma * (following[t] + lam * later)
            later = earned[t] + future - value[t][k]
            found.append(later)
        return found[::-1]

    def scaled(ends: list[int]) -> list[float]:
        """The stand-in's error is the square of the normalised next observation."""
        raw = [(x - mean(reached)) ** 2 / statistics.pvariance(reached) for x in reached]
        sums, running = [], 0.0
        for t in range(4):
            sums.append(bonus_gamma * running + raw[t])
            running = 0 if ends[t] else sums[-1]
        return [one / statistics.pstdev(sums) for one in raw]

    own, onward = [row[1] for row in next_value], [3.0, 5.0, 4.5, 2.0]
    return {
        "reward": reward,
        "bonus": bonus,
        "terminated": terminated,
        "value": value,
        "next_value": next_value,
        "gamma": gamma,
        "bonus_gamma": bonus_gamma,
        "lam": lam,
        "extrinsic": gae(reward, 0, [row[0] for row in next_value], terminated, gamma),
        "endless": gae(reward, 0, [row[0] for row in next_value], [0] * 4, gamma),
        "intrinsic": gae(bonus, 1, onward, [0] * 4, bonus_gamma),
        "episodic": gae(bonus, 1, onward, terminated, bonus_gamma),
        "last_observation": gae(bonus, 1, own, [0] * 4, bonus_gamma),
        "wrong_gamma": gae(bonus, 1, onward, [0] * 4, gamma),
        "reached": reached,
        "scaled": scaled([0] * 4),
        "scaled_by_episode": scaled(terminated),
    }
