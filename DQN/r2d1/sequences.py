"""Cut episodes into overlapping sequences that never cross an end (Kapturowski et al. 2019, 2.3).

    | burn-in | learned from | n more, for the last TD targets |

An episode's first sequence has no burn-in, so its first steps are learned from too.
"""

from typing import Any, NamedTuple

import numpy as np

from rlcourse.parts.transitions import Transition

from config import Config


class Sequence(NamedTuple):
    """Arrays, with zeros where the episode has no step. In a batch, tensors with a row for each."""

    state: Any  # the recurrent state before the burn-in
    burn_in: Any  # (burn_in, features)
    first: Any  # the episode starts here, so the burn-in is padding
    observation: Any  # (length + n, features)
    action: Any  # (length,), like all below
    reward: Any  # the discounted sum of up to n rewards
    discount: Any  # on the value that the TD target bootstraps from
    ahead: Any  # the row of `observation` whose value that is
    real: Any  # the mask: true for a step that happened, false for padding


def n_step_returns(
    steps: list[Transition], n: int, gamma: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `reward`, `discount` and `ahead` of each of some consecutive steps of one episode.

    ahead_t = min(t + n, len(steps));  k = ahead_t - t
    reward_t = r_t + gamma r_(t+1) + ... + gamma^(k-1) r_(t+k-1)
    discount_t = gamma^k, or 0 if the last of those k steps terminated. A time limit does not count.
    """
    now = np.arange(len(steps))
    ahead = np.minimum(now + n, len(steps))

    padded_rewards = [step.reward for step in steps] + [0.0] * (n - 1)
    reward = np.correlate(padded_rewards, gamma ** np.arange(n))  # a sliding dot product

    discount = gamma ** (ahead - now)
    if steps[-1].terminated:
        discount[ahead == len(steps)] = 0
    return reward, discount, ahead


class SequenceBuilder:
    """Holds one environment's latest steps, until they make a sequence."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.steps: list[Transition] = []
        self.states: list[np.ndarray] = []  # the recurrent state before each of those steps
        self.first = True  # the next sequence is its episode's first

    @property
    def burn_in(self) -> int:
        """How many of `self.steps` are the next sequence's burn-in."""
        return 0 if self.first else self.config.burn_in

    def add(self, step: Transition, state: np.ndarray) -> list[Sequence]:
        """Take the next step, and return the sequences that it completes."""
        config = self.config
        self.steps.append(step)
        self.states.append(state)

        episode_over = step.terminated or step.truncated
        whole_sequence = config.sequence_length + config.n_step - 1
        needed = 1 if episode_over else whole_sequence  # at an episode's end, the rest is padding

        sequences = []
        while len(self.steps) - self.burn_in >= needed:
            sequences.append(self.build())
            next_start = self.burn_in + config.sequence_length // 2  # they overlap by half
            next_burn_in_start = next_start - config.burn_in
            del self.steps[:next_burn_in_start]
            del self.states[:next_burn_in_start]
            self.first = False

        if episode_over:
            self.steps = []
            self.states = []
            self.first = True
        return sequences

    def build(self) -> Sequence:
        """The sequence that begins with the oldest step held."""
        config = self.config
        length = config.sequence_length
        steps = self.steps[self.burn_in :]
        last_observation = steps[-1].next_observation
        observations = np.array([step.observation for step in self.steps] + [last_observation])
        action = np.array([step.action for step in steps])
        reward, discount, ahead = n_step_returns(steps, config.n_step, config.gamma)
        return Sequence(
            state=self.states[0],
            burn_in=pad_or_trim(observations[: self.burn_in], config.burn_in),
            first=self.first,
            observation=pad_or_trim(observations[self.burn_in :], length + config.n_step),
            action=pad_or_trim(action, length),
            reward=pad_or_trim(reward, length),
            discount=pad_or_trim(discount, length),
            ahead=pad_or_trim(ahead, length),
            real=pad_or_trim(np.ones(len(steps)), length),
        )


def pad_or_trim(rows: np.ndarray, length: int) -> np.ndarray:
    """Exactly `length` rows: cut short, or padded with zeros."""
    padded = np.zeros((length, *rows.shape[1:]), rows.dtype)
    padded[: len(rows)] = rows[:length]
    return padded
