"""Prioritized replay: add one transition, sample 64 and update their priorities, in a full buffer
of a million CartPole-sized slots."""

import sys
import time
from collections.abc import Callable

import numpy as np
from gymnasium.spaces import Box, Discrete

from benchmarks.timing import lesson_module

SLOTS, BATCH, ALPHA, BETA, ROUNDS = 1_000_000, 64, 0.6, 0.4, 30_000
OBSERVATION = np.ones(4, np.float32)
Round = Callable[[np.ndarray], None]


def ours(name: str, priorities: np.ndarray) -> Round:
    from rlcourse.parts.transitions import Transition

    memory = lesson_module(f"PER/{name}", "memory").PrioritizedReplayBuffer(
        SLOTS, Box(-1, 1, (4,)), Discrete(2), ALPHA, np.random.default_rng(0)
    )
    for _ in range(SLOTS):
        memory.add(Transition(OBSERVATION, 1, 1.0, OBSERVATION, False, False))
    memory.update_priorities(np.arange(SLOTS), priorities)

    def one_round(errors: np.ndarray) -> None:
        memory.add(Transition(OBSERVATION, 1, 1.0, OBSERVATION, False, False))
        _, slots, _ = memory.sample(BATCH, BETA)
        memory.update_priorities(slots, errors)

    return one_round


def cpprb(priorities: np.ndarray) -> Round:
    from cpprb import PrioritizedReplayBuffer

    fields = {"obs": {"shape": 4}, "act": {"dtype": np.int64}, "rew": {}, "next_obs": {"shape": 4}}
    memory = PrioritizedReplayBuffer(SLOTS, fields | {"done": {}}, alpha=ALPHA)
    rows, ones = np.ones((SLOTS, 4), np.float32), np.ones(SLOTS)
    memory.add(obs=rows, act=ones, rew=ones, next_obs=rows, done=0 * ones, priorities=priorities)

    def one_round(errors: np.ndarray) -> None:
        memory.add(obs=OBSERVATION, act=1, rew=1.0, next_obs=OBSERVATION, done=0)
        memory.update_priorities(memory.sample(BATCH, BETA)["indexes"], errors)

    return one_round


def main(name: str) -> float:
    rng = np.random.default_rng(0)
    priorities, errors = rng.exponential(size=SLOTS), rng.exponential(size=(ROUNDS, BATCH))
    one_round = cpprb(priorities) if name == "cpprb" else ours(name, priorities)
    for row in errors[:100].astype(np.float32):
        one_round(row)
    rows = list(errors.astype(np.float32))
    started = time.perf_counter()
    for row in rows:
        one_round(row)
    return ROUNDS / (time.perf_counter() - started)


if __name__ == "__main__":
    print("rate", main(sys.argv[1]))
