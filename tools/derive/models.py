"""Rasmussen and Williams 2006 (Gaussian processes) and Hafner et al. 2020 (Dreamer)."""

import math
from typing import Any

from tools.derive.calculus import Table, mean, slopes
from tools.derive.pixels import gaussian_kl, sigmoid


def solve(matrix: Table, vector: list[float]) -> list[float]:
    """Gauss-Jordan elimination, for a positive definite matrix."""
    rows = [[*row, value] for row, value in zip(matrix, vector, strict=True)]
    for i in range(len(rows)):
        rows[i] = [x / rows[i][i] for x in rows[i]]
        for j in range(len(rows)):
            if j != i:
                rows[j] = [x - rows[j][i] * y for x, y in zip(rows[j], rows[i], strict=True)]
    return [row[-1] for row in rows]


def dot(a: list[float], b: list[float]) -> float:
    return sum(x * y for x, y in zip(a, b, strict=True))


def regression() -> dict[str, Any]:
    """Equations 2.25 and 2.26, at one input among the data and one far from it."""
    xs, ys, probes, noise = [-1.0, 0.0, 1.5], [2.0, -1.0, 0.5], [0.25, 4.0], 0.1

    def kernel(a: float, b: float) -> float:
        return 2 * math.exp(-((a - b) ** 2) / 2)

    def gram(extra: float) -> Table:
        return [[kernel(a, b) + extra * (a == b) for b in xs] for a in xs]

    cross = [[kernel(probe, x) for x in xs] for probe in probes]
    explained = [dot(row, solve(gram(noise), row)) for row in cross]
    lower = [[0.0] * 3 for _ in xs]
    for i in range(3):
        for j in range(i + 1):
            rest = gram(noise)[i][j] - dot(lower[i][:j], lower[j][:j])
            lower[i][j] = math.sqrt(rest) if i == j else rest / lower[j][j]
    columns = [solve(lower, [float(i == j) for i in range(3)]) for j in range(3)]
    return {
        "covariance": gram(0),
        "noise": noise,
        "outputs": ys,
        "weights": solve(gram(noise), ys),
        "noiseless": solve(gram(0), ys),
        "root": [[column[i] for column in columns] for i in range(3)],
        "lower": lower,
        "cross": cross,
        "prior": [2.0, 2.0],
        "mean": [dot(row, solve(gram(noise), ys)) for row in cross],
        "variance": [2 - value for value in explained],
        "added": [2 + value for value in explained],
    }


def particles() -> dict[str, Any]:
    """One particle. a = gain * s; the model says change = a, std = 0.5, r = -s^2, ends = 0.25."""
    start, noise, gamma, gain = 2.0, [1.0, -2.0, 0.5], 0.9, -0.5

    def total(gain: float, std: float = 0.5, keep: float = 1, lasts: float = 0.75) -> float:
        states = [start]
        for draw in noise:
            states.append(keep * states[-1] + gain * states[-1] + std * draw)
        return sum((gamma * lasts) ** t * -(states[t] ** 2) for t in range(3))

    return {
        "start": start,
        "noise": noise,
        "gamma": gamma,
        "gain": gain,
        "total": total(gain),
        "certain": total(gain, std=0),
        "change_as_state": total(gain, keep=0),
        "never_ends": total(gain, lasts=1),
        "undiscounted": total(gain, lasts=0.75 / gamma),
        "slope": slopes(lambda table: total(table[0][0]), [[gain]])[0][0],
    }


def symlog(x: float) -> float:
    return math.copysign(math.log(1 + abs(x)), x)


def divergence() -> dict[str, Any]:
    """Each row is two means and then two raw stds, where std = softplus(raw) + 0.1."""
    posterior = [[0.5, -1.0, 0.0, -1.0], [0.1, 0.0, 0.2, 0.0]]
    prior = [[-1.0, 0.5, 1.0, 0.5], [0.0, 0.2, 0.0, 0.1]]

    def kl(qs: Table, ps: Table) -> list[float]:
        def std(raw: float) -> float:
            return math.log(1 + math.exp(raw)) + 0.1

        return [
            sum(gaussian_kl(q[k], std(q[2 + k]), p[k], std(p[2 + k])) for k in range(2))
            for q, p in zip(qs, ps, strict=True)
        ]

    def first_slope(side: int) -> float:
        """Of the first row's KL in its first mean. It is quadratic, so any step is exact."""
        ends = []
        for by in (0.5, -0.5):
            tables = [[list(row) for row in table] for table in (posterior, prior)]
            tables[side][0][0] += by
            ends.append(kl(*tables)[0])
        return ends[0] - ends[1]

    values, free = kl(posterior, prior), 1.0
    return {
        "posterior": posterior,
        "prior": prior,
        "kl": values,
        "backwards": kl(prior, posterior),
        "free_nats": free,
        "balanced": mean([0.8 * value + 0.2 * max(value, free) for value in values]),
        "no_free_nats": mean(values),
        "slopes": [0.2 * first_slope(0) / 2, 0.8 * first_slope(1) / 2],
        "unbalanced": [first_slope(0) / 2, first_slope(1) / 2],
    }


def explaining() -> dict[str, Any]:
    """Two steps with frames of two pixels."""
    frames, decoded = [[255, 0], [51, 102]], [[0.5, 0.25], [0.0, 1.0]]
    rewards, predicted, terminated, logits = [-8.0, 2.0], [-1.0, 0.5], [0, 1], [2.0, 0.5]
    image = sum((frames[b][k] / 255 - decoded[b][k]) ** 2 for b in range(2) for k in range(2)) / 4
    return {
        "frame": frames,
        "decoded": decoded,
        "reward": rewards,
        "predicted": predicted,
        "terminated": terminated,
        "logit": logits,
        "reconstruction_loss": image,
        "reward_loss": mean([(symlog(r) - s) ** 2 for r, s in zip(rewards, predicted, strict=True)])
        / 2,
        "raw_reward": mean([(r - s) ** 2 for r, s in zip(rewards, predicted, strict=True)]) / 2,
        "continuation_loss": -(math.log(sigmoid(2.0)) + math.log(1 - sigmoid(0.5))) / 2,
        "reversed": -(math.log(1 - sigmoid(2.0)) + math.log(sigmoid(0.5))) / 2,
    }


def dreaming() -> dict[str, Any]:
    """Three imagined steps. Equation 6: a weighted mean of the 1-, 2- and 3-step returns."""
    reward, discount, value, lam = [1.0, 2.0, 4.0], [0.9, 0.5, 0.8], [10.0, 20.0, 30.0], 0.75

    def returns(lam: float, value: list[float] = value) -> list[float]:
        def k_step(t: int, k: int) -> float:
            rewards = sum(math.prod(discount[t:n]) * reward[n] for n in range(t, t + k))
            return rewards + math.prod(discount[t : t + k]) * value[t + k - 1]

        return [
            (1 - lam) * sum(lam ** (k - 1) * k_step(t, k) for k in range(1, 3 - t))
            + lam ** (2 - t) * k_step(t, 3 - t)
            for t in range(3)
        ]

    weight = [math.prod(discount[:t]) for t in range(3)]
    log_prob, scale, bonus = [-0.5, -2.0, -1.0], 4.0, 0.2
    rows = list(zip(weight, returns(lam), value, log_prob, strict=True))
    return {
        "reward": reward,
        "discount": discount,
        "value": value,
        "lam": lam,
        "returns": returns(lam),
        "swapped": returns(1 - lam),
        "one_step": returns(0),
        "monte_carlo": returns(1),
        "weight": weight,
        "one_late": [math.prod(discount[: t + 1]) for t in range(3)],
        "log_prob": log_prob,
        "scale": scale,
        "entropy_weight": bonus,
        "continuous": -mean([w * (r / scale - bonus * p) for w, r, _, p in rows]),
        "unweighted": -mean([r / scale - bonus * p for _, r, _, p in rows]),
        "entropy_punished": -mean([w * (r / scale + bonus * p) for w, r, _, p in rows]),
        "one_hot_slopes": [-w * ((r - v) / scale - bonus * p) / 3 for w, r, v, p in rows],
        "no_baseline": [-w * (r / scale - bonus * p) / 3 for w, r, _, p in rows],
    }
