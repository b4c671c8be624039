# Synced copy of PER/ranked/cliffwalk.py; edit that file.
"""The Blind Cliffwalk (Schaul et al. 2016, figure 2 and appendix B.1), with this replay buffer.

A chain of n states. In each, one action leads on and the other ends the episode, and only the last
right action is rewarded. One transition in the whole replay buffer has seen that reward.
"""

import itertools
from collections import deque
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tyro
from gymnasium.spaces import Box, Discrete

from rlcourse.errors import UserError, plain_errors
from rlcourse.parts.transitions import Transition
from rlcourse.reporting import plots
from rlcourse.storage import run_folder

from config import Config
from memory import PrioritizedReplayBuffer

LEARNING_RATE = 1 / 4


class Step(NamedTuple):
    state: int  # the next state is state + 1
    action: int
    reward: float
    terminated: bool


def right_action(state: int) -> int:
    """The action that leads on. It alternates, so that no constant policy reaches the reward."""
    return state % 2


def all_steps(n: int, rng: np.random.Generator) -> list[Step]:
    """The 2^(n+1) - 2 steps from playing every sequence of n actions, in random order."""
    sequences = list(itertools.product((0, 1), repeat=n))
    steps = []
    for actions in rng.permutation(sequences).tolist():
        for state, action in enumerate(actions):
            if action != right_action(state):
                steps.append(Step(state, action, reward=0.0, terminated=True))
                break
            if state == n - 1:
                steps.append(Step(state, action, reward=1.0, terminated=True))
            else:
                steps.append(Step(state, action, reward=0.0, terminated=False))
    return steps


class UniformReplay:
    """Samples every step with the same probability."""

    def __init__(self, steps: list[Step], rng: np.random.Generator) -> None:
        self.size = len(steps)
        self.rng = rng
        self.upcoming: deque[int] = deque()  # NumPy is much quicker at many numbers in one call

    def sample(self) -> int:
        if not self.upcoming:
            self.upcoming.extend(self.rng.integers(self.size, size=1000).tolist())
        return self.upcoming.popleft()

    def update_priority(self, slot: int, td_error: float) -> None:
        """Uniform replay has no priorities."""


class PrioritizedReplay:
    """Samples one step at a time from this lesson's replay buffer."""

    def __init__(self, steps: list[Step], rng: np.random.Generator) -> None:
        states, actions = Box(0, np.inf, ()), Discrete(2)
        self.memory = PrioritizedReplayBuffer(len(steps), states, actions, Config().alpha, rng)
        for state, action, reward, terminated in steps:
            transition = Transition(
                np.array(state), action, reward, np.array(state + 1), terminated, truncated=False
            )
            self.memory.add(transition)

    def sample(self) -> int:
        # A table on a deterministic task has no bias to correct, so it needs no weights.
        slots, _ = self.memory.sample_slots(1)
        return int(slots[0])

    def update_priority(self, slot: int, td_error: float) -> None:
        self.memory.update_priorities(np.array([slot]), np.array([td_error]))


def optimal_q(n: int, gamma: float) -> list[list[float]]:
    """Q*[state][action]: the discounted final reward for the right action, and 0 for the other."""
    q = [[0.0, 0.0] for _ in range(n)]
    for state in range(n):
        q[state][right_action(state)] = gamma ** (n - 1 - state)
    return q


def updates_to_learn(
    n: int, replay_type: type[UniformReplay | PrioritizedReplay], seed: int, max_updates: int
) -> int:
    """Tabular Q-learning updates until Q's mean squared error is under 0.001."""
    rng = np.random.default_rng(seed)
    steps = all_steps(n, rng)
    gamma = 1 - 1 / n
    true_q = optimal_q(n, gamma)
    q = rng.normal(0, 0.1, (n, 2)).tolist()
    squared_error = float(np.square(np.subtract(q, true_q)).sum())
    replay = replay_type(steps, rng)

    for update in range(max_updates):
        if squared_error / (2 * n) < 0.001:
            return update
        slot = replay.sample()
        state, action, reward, terminated = steps[slot]
        td_target = reward
        if not terminated:
            td_target += gamma * max(q[state + 1])
        td_error = td_target - q[state][action]

        squared_error -= (q[state][action] - true_q[state][action]) ** 2
        q[state][action] += LEARNING_RATE * td_error
        squared_error += (q[state][action] - true_q[state][action]) ** 2
        replay.update_priority(slot, td_error)
    return max_updates


def main(states: int = 12, seeds: int = 10, seed: int = 0, out: Path | None = None) -> None:
    """Count the updates that uniform and prioritized replay need on the Blind Cliffwalk.

    Args:
        states: The longest chain, from 2 to 16.
        seeds: Runs for each length.
        seed: The first run's seed.
        out: The folder for the picture. By default, a new one under ./runs.
    """
    if not (2 <= states <= 16 and seeds >= 1 and seed >= 0):
        raise UserError("--states must be from 2 to 16, --seeds at least 1, and --seed at least 0")
    path = run_folder.make(out, "cliffwalk") / "cliffwalk.png"
    shortest = 2 if states % 2 == 0 else 3
    lengths = range(shortest, states + 1, 2)
    replay_types: dict[str, type[UniformReplay | PrioritizedReplay]] = {
        "uniform": UniformReplay,
        "prioritized": PrioritizedReplay,
    }
    counts: dict[str, list[list[int]]] = {"uniform": [], "prioritized": []}
    print(f"median updates over {seeds} runs\nstates   uniform  prioritized")
    for n in lengths:
        for name, replay_type in replay_types.items():
            runs = [updates_to_learn(n, replay_type, seed + k, 200 * 2**n) for k in range(seeds)]
            counts[name].append(runs)
        uniform = np.median(counts["uniform"][-1])
        prioritized = np.median(counts["prioritized"][-1])
        ratio = uniform / prioritized
        print(f"{n:6} {uniform:9,.0f} {prioritized:12,.0f}   {ratio:.1f} times fewer")

    sizes = [2 ** (n + 1) - 2 for n in lengths]
    with plots.figure(path) as (axes,):
        for name, color in (("uniform", "black"), ("prioritized", "tab:blue")):
            plots.band(axes, sizes, np.transpose(counts[name]), name, color, marker="o")
        axes.set(xscale="log", yscale="log", title=f"Blind Cliffwalk: median and range of {seeds}")
        axes.set(xlabel="transitions in the replay buffer", ylabel="updates needed")
    print("picture", path)


if __name__ == "__main__":
    with plain_errors():
        tyro.cli(main)
