"""Mnih et al. 2015 (Atari), Kingma and Welling 2014 (VAE) and Oh et al. 2015 (video prediction)."""

import math
from typing import Any

from tools.derive import dqn
from tools.derive.calculus import mean
from tools.derive.on_policy import BATCH, chosen, entropy, gaps, squared, weighted


def flicker() -> dict[str, Any]:
    """Four emulator frames of three pixels."""
    frames, rewards = [[9, 0, 0], [0, 8, 0], [1, 0, 7], [5, 2, 0]], [1.0, 0.0, 5.0, 2.0]
    return {
        "frames": frames,
        "rewards": rewards,
        "frame": [max(frames[2][i], frames[3][i]) for i in range(3)],
        "max_of_all": [max(frame[i] for frame in frames) for i in range(3)],
        "reward": sum(rewards),
        "early_frame": [max(frames[0][i], frames[1][i]) for i in range(3)],
    }


def n_step_target() -> dict[str, Any]:
    batch = dqn.BATCH | {"steps": [1, 3, 2, 1]}
    return batch | dqn.target_variants(batch, "next_online")


def sigmoid(x: float) -> float:
    return 1 / (1 + math.exp(-x))


def gaussian_kl(mean_q: float, std_q: float, mean_p: float = 0.0, std_p: float = 1.0) -> float:
    """The integral of q log(q / p), on a grid, so that it does not rest on the closed form."""
    total, width = 0.0, 0.01
    for k in range(-1200, 1201):
        z = k * width
        log_q = -z * z / 2 - math.log(std_q)
        log_p = -(((mean_q + std_q * z - mean_p) / std_p) ** 2) / 2 - math.log(std_p)
        total += width * math.exp(-z * z / 2) / math.sqrt(2 * math.pi) * (log_q - log_p)
    return round(total, 9)


def autoencoding() -> dict[str, Any]:
    """Four frames of two pixels, and a latent of two numbers. The decoder returns z as logits."""
    means = [[0.5, -1.0], [2.0, 0.0], [0.0, 0.25], [-1.5, 1.0]]
    log_stds = [[0.0, -1.0], [0.5, -0.5], [-2.0, 0.0], [0.25, -1.0]]
    noise = [[1.0, -2.0], [0.5, 0.25], [-1.0, 0.0], [2.0, 1.0]]
    frames = [[255, 0], [0, 51], [255, 255], [0, 0]]
    cells = [(b, k) for b in range(4) for k in range(2)]

    def draws(power: float) -> list[list[float]]:
        return [
            [means[b][k] + math.exp(power * log_stds[b][k]) * noise[b][k] for k in range(2)]
            for b in range(4)
        ]

    def surprise(logits: list[list[float]], top: float = 255) -> float:
        pairs = [(frames[b][k] / top, sigmoid(logits[b][k])) for b, k in cells]
        return -sum(x * math.log(p) + (1 - x) * math.log(1 - p) for x, p in pairs) / 4

    kl = sum(gaussian_kl(means[b][k], math.exp(log_stds[b][k])) for b, k in cells) / 4
    vae_weight, kl_weight, entropy_weight = 0.3, 0.5, 0.2
    returns, value, logits = BATCH["returns"], BATCH["value"], BATCH["logits"]
    a2c = weighted(chosen(logits), gaps(returns, value)) + squared(returns, value) / 2
    a2c -= entropy_weight * entropy(logits)
    return BATCH | {
        "mean": means,
        "log_std": log_stds,
        "noise": noise,
        "frame": frames,
        "z": draws(1),
        "as_log_variance": draws(0.5),
        "kl": kl,
        "reconstruction": surprise(draws(1)),
        "in_bytes": surprise(draws(1), 1),
        "vae_weight": vae_weight,
        "kl_weight": kl_weight,
        "entropy_weight": entropy_weight,
        "loss": a2c + vae_weight * (surprise(draws(1)) + kl_weight * kl),
        "from_the_mean": a2c + vae_weight * (surprise(means) + kl_weight * kl),
        "no_kl": a2c + vae_weight * surprise(draws(1)),
        "no_vae": a2c,
    }


def foresight() -> dict[str, Any]:
    """Two clips of one-pixel frames: two are seen, and two lie ahead."""
    seen, future = [[0.0, 200.0], [90.0, 10.0]], [[150.0, 20.0], [40.0, 250.0]]
    predicted = [[0.0, 50.0], [60.0, 230.0]]
    code, action = [1.0, -2.0], [0.0, 1.0]
    from_code, from_action = [[1.0, 2.0], [0.5, -1.0]], [[3.0, 2.0], [1.0, -4.0]]
    factors = [
        [sum(w * x for w, x in zip(row, vector, strict=True)) for row in matrix]
        for matrix, vector in ((from_code, code), (from_action, action))
    ]

    def error(guess: list[float], step: int = 1) -> float:
        return mean([(guess[b] - future[b][step]) ** 2 for b in range(2)]) + 1e-3

    last = [row[1] for row in seen]
    squares = [[(predicted[b][k] - future[b][k]) ** 2 for b in range(2)] for k in range(2)]
    return {
        "code": code,
        "action": action,
        "from_code": from_code,
        "from_action": from_action,
        "product": [a * b for a, b in zip(*factors, strict=True)],
        "sum": [a + b for a, b in zip(*factors, strict=True)],
        "blended": sigmoid(1.5) * 4 + (1 - sigmoid(1.5)) * -2,
        "reversed": sigmoid(1.5) * -2 + (1 - sigmoid(1.5)) * 4,
        "seen": seen,
        "future": future,
        "predicted": predicted,
        "ratio": error(last) / error([row[1] for row in predicted]),
        "first_step": error(last, 0) / error([row[0] for row in predicted], 0),
        "oldest_frame": error([row[0] for row in seen]) / error([row[1] for row in predicted]),
        "loss": mean(squares[0] + squares[1]),
        "first_loss": mean(squares[0]),
    }
