"""The Blind Cliffwalk (Schaul et al. 2016, figure 2 and appendix B.1), with this lesson's memory.

A chain of n states. In each, one action leads on and the other ends the episode, and only the last
right action is rewarded. One transition in the whole memory has seen that reward.
"""

import itertools
from collections.abc import Callable, Generator
from pathlib import Path

import numpy as np
import tyro
from gymnasium.spaces import Box, Discrete

from rlcourse.errors import UserError, plain_errors
from rlcourse.parts.transitions import Transition
from rlcourse.reporting import plots
from rlcourse.storage import run_folder

from config import Config
from memory import PrioritizedReplayBuffer

STEP_SIZE = 1 / 4
Step = tuple[
    int, int, float, bool
]  # state, action, reward, terminated; the next state is state + 1
Replay = Generator[int, float, None]  # yields the index of a step, and is sent its TD error


def all_steps(n: int, rng: np.random.Generator) -> list[Step]:
    """The 2^(n+1) - 2 steps from playing every sequence of n actions, in random order."""
    steps = []
    for actions in rng.permutation(list(itertools.product((0, 1), repeat=n))).tolist():
        for state, action in enumerate(actions):
            right, last = action == state % 2, state == n - 1
            steps.append((state, action, float(right and last), last or not right))
            if not right:
                break
    return steps


def uniform(steps: list[Step], rng: np.random.Generator) -> Replay:
    while True:
        for slot in rng.integers(len(steps), size=1000).tolist():  # noqa: UP028
            yield slot


def prioritized(steps: list[Step], rng: np.random.Generator) -> Replay:
    memory = PrioritizedReplayBuffer(
        len(steps), Box(0, np.inf, ()), Discrete(2), Config().alpha, rng
    )
    for state, action, reward, terminated in steps:
        memory.add(
            Transition(np.array(state), action, reward, np.array(state + 1), terminated, False)
        )
    while True:
        slots, _ = memory.draw(1)  # a table has no bias to undo, so it needs no weights
        td_error = yield int(slots[0])
        memory.update_priorities(slots, np.array([td_error]))


def updates_to_learn(
    n: int, replay: Callable[[list[Step], np.random.Generator], Replay], seed: int, patience: int
) -> int:
    """Tabular Q-learning updates until Q's mean squared error is under 0.001."""
    rng = np.random.default_rng(seed)
    steps, gamma = all_steps(n, rng), 1 - 1 / n
    truth = [[gamma ** (n - 1 - s) * (a == s % 2) for a in (0, 1)] for s in range(n)]
    q = rng.normal(0, 0.1, (n, 2)).tolist()
    squared_error = float(np.square(np.subtract(q, truth)).sum())

    memory = replay(steps, rng)
    slot = next(memory)
    for update in range(patience):
        if squared_error / (2 * n) < 0.001:
            return update
        state, action, reward, terminated = steps[slot]
        td_error = reward + (0 if terminated else gamma * max(q[state + 1])) - q[state][action]
        squared_error -= (q[state][action] - truth[state][action]) ** 2
        q[state][action] += STEP_SIZE * td_error
        squared_error += (q[state][action] - truth[state][action]) ** 2
        slot = memory.send(td_error)
    return patience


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
    lengths = range(2 + states % 2, states + 1, 2)
    counts: dict[str, list[list[int]]] = {"uniform": [], "prioritized": []}
    print(f"median updates over {seeds} runs\nstates   uniform  prioritized")
    for n in lengths:
        for replay in (uniform, prioritized):
            runs = [updates_to_learn(n, replay, seed + k, 200 * 2**n) for k in range(seeds)]
            counts[replay.__name__].append(runs)
        slow, quick = (np.median(runs[-1]) for runs in counts.values())
        print(f"{n:6} {slow:9,.0f} {quick:12,.0f}   {slow / quick:.1f} times fewer")

    sizes = [2 ** (n + 1) - 2 for n in lengths]
    with plots.figure(path) as (axes,):
        for name, color in (("uniform", "black"), ("prioritized", "tab:blue")):
            plots.band(axes, sizes, np.transpose(counts[name]), name, color, marker="o")
        axes.set(xscale="log", yscale="log", title=f"Blind Cliffwalk: median and range of {seeds}")
        axes.set(xlabel="transitions in the memory", ylabel="updates needed")
    print("picture", path)


if __name__ == "__main__":
    with plain_errors():
        tyro.cli(main)
