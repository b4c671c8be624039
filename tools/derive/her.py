"""Andrychowicz et al. 2017: algorithm 1, section 4.5 and appendix A."""

import math
import statistics
from typing import Any

from tools.derive import dqn
from tools.derive.calculus import Table, slopes


def bit_reward() -> dict[str, Any]:
    achieved = [[0, 1, 1], [0, 1, 1], [1, 0, 0], [1, 1, 0]]
    desired = [[0, 1, 1], [0, 1, 0], [0, 1, 1], [1, 1, 0]]
    wrong = [
        sum(x != y for x, y in zip(a, g, strict=True))
        for a, g in zip(achieved, desired, strict=True)
    ]
    return {
        "achieved": achieved,
        "desired": desired,
        "reward": [-(count > 0) for count in wrong],
        "shaped": [-count for count in wrong],
        "zero_one": [count == 0 for count in wrong],
        "any_bit": [-(count == 3) for count in wrong],
    }


def strategies() -> dict[str, Any]:
    """The chance of each of the steps 0 to 9, for step 5 of the episode 4, 5, 6, 7."""

    def uniform(*steps: int) -> list[float]:
        return [(step in steps) / len(steps) for step in range(10)]

    return {
        "final": uniform(7),
        "future": uniform(5, 6, 7),
        "episode": uniform(4, 5, 6, 7),
        "random": uniform(2, 3, 4, 5, 6, 7, 8),
        "final_past_end": uniform(8),
        "future_past_end": uniform(5, 6, 7, 8),
        "episode_past_end": uniform(4, 5, 6, 7, 8),
        "future_without_own": uniform(6, 7),
        "from_zero": uniform(*range(9)),
    }


def relabelled() -> dict[str, Any]:
    """Steps x -> x + 1 on a line. The third reached its real goal, 3, and the fourth crashed."""
    states, goals, crashed = [0, 1, 2, 7], [1, 3, 9, 9], [0, 0, 0, 1]
    reached = [x + 1 == goal for x, goal in zip(states, goals, strict=True)]
    return {
        "states": states,
        "goals": goals,
        "reward": [0 if hit else -1 for hit in reached],
        "terminated": [hit or crash for hit, crash in zip(reached, crashed, strict=True)],
        "old_reward": [-1, -1, 0, -1],
        "old_terminated": [0, 0, 1, 1],
        "reward_before_step": [
            0 if x == goal else -1 for x, goal in zip(states, goals, strict=True)
        ],
        "crash_forgotten": reached,
        "success_kept": [1, 0, 1, 1],
    }


def clipped_target() -> dict[str, Any]:
    batch: dict[str, Any] = {
        **dqn.BATCH,
        "reward": [-1.0, -1.0, 0.0, -1.0],
        "next_target": [
            [-1.0, -3.0, -2.0],
            [4.0, 5.0, 0.0],
            [-4.0, -1.0, -2.0],
            [0.0, -1.0, -30.0],
        ],
    }
    unclipped = dqn.target_variants(batch, "next_online")
    lowest = -1 / (1 - batch["gamma"])
    clipped = {name: [min(0, max(lowest, y)) for y in ys] for name, ys in unclipped.items()}

    def loss(q: Table) -> float:
        return statistics.fmean(
            [(clipped["y"][j] - q[j][a]) ** 2 for j, a in enumerate(batch["action"])]
        )

    update = {"loss": loss(batch["online"]), "gradient": slopes(loss, batch["online"])}
    return batch | clipped | update | {"unclipped": unclipped["y"]}


def scaling() -> dict[str, Any]:
    rows = [[-1.0, 8.0, 70.0, 3.0], [0.0, 10.0, 100.0, 3.0], [1.0, 12.0, 130.0, 3.0]]
    others = [[4.0, 20.0, 0.0, 3.0]]  # another rank's
    inputs = [0.5, 6.0, 1000.0, 3.02]

    def moments(rows: list[list[float]]) -> tuple[list[float], list[float]]:
        columns = list(zip(*rows, strict=True))
        return list(map(statistics.fmean, columns)), [
            max(0.01, statistics.pstdev(c)) for c in columns
        ]

    (mean, std), (pooled_mean, pooled_std) = moments(rows), moments(rows + others)
    unclipped = [(x - m) / s for x, m, s in zip(inputs, mean, std, strict=True)]
    return {
        "rows": rows,
        "mean": mean,
        "std": std,
        "inputs": inputs,
        "scaled": [min(5, max(-5, z)) for z in unclipped],
        "unclipped": unclipped,
        "others": others,
        "pooled_mean": pooled_mean,
        "pooled_std": pooled_std,
        "mean_of_means": [(a + b) / 2 for a, b in zip(mean, others[0], strict=True)],
    }


def ddpg() -> dict[str, Any]:
    """One feature x. An actor is u = w x, and a critic is Q = p x + q a."""
    gamma, penalty, actor, target_actor = 0.9, 0.1, 0.8, -0.5
    critic, target_critic = (-1.0, 2.0), (-3.0, 1.0)
    xs, actions, next_xs = [1.0, 2.0, -1.0, 0.5], [0.5, -1.0, 0.0, 1.0], [0.5, 6.0, 1.0, -2.0]
    rewards, ends = [-1.0, -1.0, 0.0, -1.0], [0, 0, 1, 0]

    def q(weights: tuple[float, float], x: float, action: float) -> float:
        return weights[0] * x + weights[1] * action

    def critic_loss(
        policy: float = target_actor,
        valuer: tuple[float, float] = target_critic,
        squash: bool = True,
        clip: bool = True,
        mask: bool = True,
        broadcast: bool = False,
    ) -> float:
        errors = []
        for j, x in enumerate(next_xs):
            value = q(valuer, x, math.tanh(policy * x) if squash else policy * x)
            y = rewards[j] + (0 if ends[j] and mask else gamma * value)
            y = min(0, max(-1 / (1 - gamma), y)) if clip else y
            errors += [
                (y - q(critic, xs[i], actions[i])) ** 2 for i in (range(4) if broadcast else [j])
            ]
        return statistics.fmean(errors)

    def value(w: float, valuer: tuple[float, float] = critic) -> float:
        return statistics.fmean(q(valuer, x, math.tanh(w * x)) for x in xs)

    def size(w: float) -> float:
        return penalty * statistics.fmean((w * x) ** 2 for x in xs)

    def slope(w: float) -> float:
        return ((size(w + 1e-5) - value(w + 1e-5)) - (size(w - 1e-5) - value(w - 1e-5))) / 2e-5

    return {
        "gamma": gamma,
        "penalty": penalty,
        "actor": actor,
        "target_actor": target_actor,
        "critic": critic,
        "target_critic": target_critic,
        "x": xs,
        "action": actions,
        "reward": rewards,
        "next_x": next_xs,
        "terminated": ends,
        "critic_loss": critic_loss(),
        "online_actor": critic_loss(policy=actor),
        "online_critic": critic_loss(valuer=critic),
        "no_tanh": critic_loss(squash=False),
        "unclipped": critic_loss(clip=False),
        "past_the_end": critic_loss(mask=False),
        "broadcast": critic_loss(broadcast=True),
        "actor_loss": size(actor) - value(actor),
        "actor_gradient": round(slope(actor), 8),
        "penalty_gradient": 2 * size(actor) / actor,
        "downhill": size(actor) + value(actor),
        "no_penalty": -value(actor),
        "valued_by_target": size(actor) - value(actor, target_critic),
        "penalty_after_tanh": penalty * statistics.fmean(math.tanh(actor * x) ** 2 for x in xs)
        - value(actor),
    }
