"""Abels et al. 2019, section 3.1. Tables are [transition][action][objective]."""

from typing import Any

from tools.derive.calculus import Table, mean, slopes


def conditioned() -> dict[str, Any]:
    weights, gamma = [[0.9, 0.1], [0.2, 0.8], [0.5, 0.5]], 0.9
    online = [[[5.0, -9.0], [2.0, -1.0]], [[8.0, -4.0], [1.0, -1.0]], [[0.0, 0.0], [1.0, 2.0]]]
    target = [[[6.0, -10.0], [7.0, -2.0]], [[7.0, -3.0], [3.0, -5.0]], [[2.0, 1.0], [6.0, 3.0]]]
    reward, terminated, action = [[0.0, -1.0], [2.0, -1.0], [8.0, -1.0]], [0, 0, 1], [1, 0, 0]

    def best(tables: list[Table], weights: Table = weights) -> list[int]:
        utilities = [
            [w[0] * q[0] + w[1] * q[1] for q in table]
            for table, w in zip(tables, weights, strict=True)
        ]
        return [row.index(max(row)) for row in utilities]

    def ys(actions: list[int] | None, ends: list[int] = terminated, lower: bool = True) -> Table:
        def following(j: int, k: int) -> float:
            if actions is None:
                return max(q[k] for q in target[j])
            rivals, w = [target[j][actions[j]], online[j][actions[j]]][: 1 + lower], weights[j]
            return min(rivals, key=lambda q: w[0] * q[0] + w[1] * q[1])[k]

        return [
            [reward[j][k] + (0 if ends[j] else gamma * following(j, k)) for k in range(2)]
            for j in range(3)
        ]

    y = ys(best(online))
    action_gap = [
        [target[j][a][k] - target[j][action[j]][k] for k in range(2)]
        for j, a in enumerate(best(target))
    ]

    flat = [first + second for first, second in online]  # [transition][2 * action + objective]

    def errors(gap: float = 0.5, q: Table = flat) -> list[float]:
        pairs = [(j, k) for j in range(3) for k in range(2)]
        return [abs(y[j][k] - gap * action_gap[j][k] - q[j][2 * action[j] + k]) for j, k in pairs]

    return {
        "weights": weights,
        "gamma": gamma,
        "online": online,
        "target": target,
        "reward": reward,
        "terminated": terminated,
        "action": action,
        "best": best(online),
        "unweighted": best(online, [[1.0, 1.0]] * 3),
        "y": y,
        "each_its_own": ys(None),
        "trusting": ys(best(online), lower=False),
        "target_chooses": ys(best(target)),
        "past_the_end": ys(best(online), [0, 0, 0]),
        "gap": 0.5,
        "action_gap": action_gap,
        "loss": mean(errors()),
        "gradient": slopes(lambda q: mean(errors(q=q)), flat),
        "no_gap": mean(errors(0)),
        "squared": mean([error**2 for error in errors()]),
    }
