"""Christodoulou 2019 (discrete SAC), Yarats et al. 2019 and Eysenbach et al. 2018 (DIAYN)."""

import math
from collections.abc import Callable
from typing import Any

from tools.derive.calculus import Table, mean, slopes, softmax


def expectations() -> dict[str, Any]:
    """Two transitions. Tables have a row for each observation, then for each next observation."""
    logits = [[0.5, -1.0, 0.0], [2.0, 0.0, 1.0], [0.0, 1.0, -1.0], [1.0, 1.0, 0.0]]
    first = [[1.0, 2.0, 0.0], [3.0, -1.0, 0.5], [2.0, 0.0, 4.0], [1.0, 5.0, 2.0]]
    second = [[0.0, 1.0, 2.0], [1.0, 1.0, 1.0], [1.0, 3.0, 2.0], [4.0, 0.0, 1.0]]
    alpha, gamma, reward, terminated = 0.4, 0.9, [1.0, -0.5], [0, 1]

    def value(logits: list[float], values: list[float], alpha: float = alpha) -> float:
        pairs = zip(softmax(logits), values, strict=True)
        return sum(p * (q - alpha * math.log(p)) for p, q in pairs)

    def ys(
        pick: Callable[..., float] = min, alpha: float = alpha, ends: list[int] = terminated
    ) -> list[float]:
        following = [value(logits[j], list(map(pick, first[j], second[j])), alpha) for j in (2, 3)]
        return [reward[j] + (0 if ends[j] else gamma * following[j]) for j in range(2)]

    def actor_loss(table: Table) -> float:
        return -mean(list(map(value, table, first)))

    reconstruction, image, features = (
        [[0.2, 0.9, 0.0], [0.5, 0.5, 1.0]],
        [[0, 1, 1], [0, 0, 1]],
        [300, 400],
    )
    error = (
        sum((reconstruction[j][k] - image[j][k]) ** 2 / 2 for j in range(2) for k in range(3)) / 2
    )
    return {
        "logits": logits,
        "first": first,
        "second": second,
        "alpha": alpha,
        "gamma": gamma,
        "reward": reward,
        "terminated": terminated,
        "value": list(map(value, logits, first)),
        "no_entropy": [value(*pair, 0) for pair in zip(logits, first, strict=True)],
        "entropy_punished": [value(*pair, -alpha) for pair in zip(logits, first, strict=True)],
        "y": ys(),
        "higher": ys(max),
        "hard": ys(alpha=0),
        "past_the_end": ys(ends=[0, 0]),
        "actor_loss": actor_loss(logits),
        "actor_gradient": slopes(actor_loss, logits),
        "entropy": mean([value(row, [0, 0, 0], 1) for row in logits]),
        "reconstruction": reconstruction,
        "image": image,
        "features": features,
        "reconstruction_loss": error + 1e-6 * mean([z**2 for z in features]),
        "no_penalty": error,
    }


def diversity() -> dict[str, Any]:
    """The discriminator is a table of logits, with a row for each of two states."""
    logits, skill = [[2.0, 0.0, -1.0], [0.5, 1.5, 0.0]], [0, 2]

    def log_probs(table: Table) -> list[float]:
        return [math.log(softmax(row)[z]) for row, z in zip(table, skill, strict=True)]

    return {
        "logits": logits,
        "skill": skill,
        "log_prob": log_probs(logits),
        "likeliest": [math.log(max(softmax(row))) for row in logits],
        "reward": [one - math.log(1 / 3) for one in log_probs(logits)],
        "prior_added": [one + math.log(1 / 3) for one in log_probs(logits)],
        "loss": -mean(log_probs(logits)),
        "gradient": slopes(lambda table: -mean(log_probs(table)), logits),
    }
