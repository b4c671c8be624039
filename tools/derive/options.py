"""Bacon et al. 2017, Harb et al. 2018 and Harutyunyan et al. 2019."""

import math
from typing import Any

from tools.derive.calculus import Table, mean, slopes


def arrivals() -> dict[str, Any]:
    values, option, beta = [[1.0, 3.0, 2.0], [0.5, -1.0, 0.2]], [2, 0], [0.25, 0.6]
    epsilon, cost, logit = 0.3, 0.1, [-1.0, 0.5]

    def upon_arrival(cost: float = cost, epsilon: float = epsilon) -> Table:
        arrival, advantage = [], []
        for row, o, b in zip(values, option, beta, strict=True):
            chances = [epsilon / 3 + (1 - epsilon) * (q == max(row)) for q in row]
            value = sum(p * q for p, q in zip(chances, row, strict=True))
            arrival.append((1 - b) * row[o] + b * (value - cost))
            advantage.append(row[o] - value + cost)
        return [arrival, advantage]

    def sigmoid(x: float) -> float:
        return 1 / (1 + math.exp(-x))

    def loss(table: Table) -> float:
        return mean([sigmoid(x) * a for x, a in zip(table[0], upon_arrival()[1], strict=True)])

    return {
        "next_q": values,
        "option": option,
        "beta": beta,
        "epsilon": epsilon,
        "cost": cost,
        "right": upon_arrival(),
        "free": upon_arrival(cost=0),
        "paid": upon_arrival(cost=-cost),
        "greedy": upon_arrival(epsilon=0),
        "logit": logit,
        "gradient": slopes(loss, [logit])[0],
        "critic_gradient": [
            sigmoid(x) * a / 2 for x, a in zip(logit, upon_arrival()[1], strict=True)
        ],
    }


def predictability() -> dict[str, Any]:
    """One option and three states. It has arrived in `state`."""
    model, marginal = [[0.1, 0.3, 0.6], [0.2, 0.1, 0.7], [0.5, 0.4, 0.1]], [0.15, 0.25, 0.6]
    state, beta = [1, 2], [0.25, 0.5]
    final = [
        [b * (f == x) + (1 - b) * model[x][f] for f in range(3)]
        for x, b in zip(state, beta, strict=True)
    ]

    logs = [math.log(p + 1e-3) for p in marginal]
    advantage = [
        sum(final[j][f] * (logs[x] - logs[f]) for f in range(3)) for j, x in enumerate(state)
    ]

    return {
        "model": model,
        "marginal": marginal,
        "state": state,
        "beta": beta,
        "final": final,
        "advantage": advantage,
        "alone": [logs[x] for x in state],
    }
