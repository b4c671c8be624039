"""Cut episodes into overlapping sequences that never cross an end (Kapturowski et al. 2019, 2.3).

    | burn-in | learned from | n more, for the last targets |

An episode's first sequence has no burn-in, so its first steps are learned from too.
"""

from typing import Any, NamedTuple

import numpy as np

from rlcourse.parts.transitions import Transition

from config import Config


class Sequence(NamedTuple):
    """Arrays, with zeros where the episode has no step. In a batch, tensors with a row for each."""

    state: Any  # the LSTM's, before the burn-in
    burn_in: Any  # (burn_in, features)
    first: Any  # the episode starts here, so the burn-in is blank
    observation: Any  # (length + n, features)
    action: Any  # (length,), like all below
    reward: Any  # the discounted sum of up to n rewards
    discount: Any  # on the value that follows those
    ahead: Any  # the row of `observation` whose value that is
    real: Any  # this step happened


def n_step_returns(
    steps: list[Transition], n: int, gamma: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `reward`, `discount` and `ahead` of each of some consecutive steps of one episode.

    ahead_t = min(t + n, len(steps));  k = ahead_t - t
    reward_t = r_t + gamma r_(t+1) + ... + gamma^(k-1) r_(t+k-1)
    discount_t = gamma^k, or 0 if the last of those k steps terminated. A time limit does not count.
    """
    count, now = len(steps), np.arange(len(steps))
    ahead = np.minimum(now + n, count)
    rewards = [step.reward for step in steps] + [0.0] * (n - 1)
    reward = np.correlate(rewards, gamma ** np.arange(n))
    goes_on = (ahead < count) | (not steps[-1].terminated)
    return reward, gamma ** (ahead - now) * goes_on, ahead


class Cutter:
    """Holds one environment's latest steps, until they make a sequence."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.steps: list[Transition] = []
        self.states: list[np.ndarray] = []  # the LSTM's, before each of those steps
        self.first = True

    @property
    def start(self) -> int:
        """How many of `self.steps` are the next sequence's burn-in."""
        return 0 if self.first else self.config.burn_in

    def add(self, step: Transition, state: np.ndarray) -> list[Sequence]:
        """Take the next step, and return the sequences that it completes."""
        self.steps.append(step)
        self.states.append(state)
        config, sequences = self.config, []
        over = step.terminated or step.truncated
        needed = 1 if over else config.sequence_length + config.n_step - 1
        while len(self.steps) - self.start >= needed:
            sequences.append(self.cut())
            behind = self.start + config.sequence_length // 2 - config.burn_in
            del self.steps[:behind], self.states[:behind]
            self.first = False
        if over:
            self.steps, self.states, self.first = [], [], True
        return sequences

    def cut(self) -> Sequence:
        config, length = self.config, self.config.sequence_length
        steps = self.steps[self.start :]
        seen = np.array([*(step.observation for step in self.steps), steps[-1].next_observation])
        returns = n_step_returns(steps, config.n_step, config.gamma)
        columns = np.array([step.action for step in steps]), *returns, np.ones(len(steps))
        return Sequence(
            self.states[0],
            fit(seen[: self.start], config.burn_in),
            self.first,
            fit(seen[self.start :], length + config.n_step),
            *[fit(column, length) for column in columns],
        )


def fit(rows: np.ndarray, length: int) -> np.ndarray:
    """Cut short, or pad with zeros."""
    fitted = np.zeros((length, *rows.shape[1:]), rows.dtype)
    fitted[: len(rows)] = rows[:length]
    return fitted
