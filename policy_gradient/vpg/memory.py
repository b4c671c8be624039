"""Whole episodes, kept until the next update and then discarded."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rlcourse.parts.transitions import Transition


class Samples(NamedTuple):
    observation: Tensor  # (steps, features)
    action: Tensor  # (steps,), or (steps, actions) when they are continuous
    returns: Tensor  # (steps,)


def reward_to_go(rewards: Sequence[float], gamma: float, bootstrap_value: float) -> list[float]:
    """For each step of one episode, the discounted sum of its own reward and the later ones.

    G_t = r_t + gamma * G_(t+1),  where r_t follows a_t. After the last step, G = bootstrap_value.
    """
    returns = [0.0] * len(rewards)
    next_return = bootstrap_value
    for t in reversed(range(len(rewards))):
        returns[t] = rewards[t] + gamma * next_return
        next_return = returns[t]
    return returns


class Episodes:
    def __init__(self, environments: int) -> None:
        self.unfinished: list[list[Transition]] = [[] for _ in range(environments)]
        self.finished: list[list[Transition]] = []
        self.steps = 0  # in the finished ones

    def add(self, transitions: list[Transition]) -> None:
        for i, transition in enumerate(transitions):
            self.unfinished[i].append(transition)
            if transition.terminated or transition.truncated:
                self.finished.append(self.unfinished[i])
                self.steps += len(self.unfinished[i])
                self.unfinished[i] = []

    def returns(self, gamma: float, value: Callable[[np.ndarray], float]) -> list[float]:
        """The `reward_to_go` of every step of `self.finished`, one episode after another.

        bootstrap_value = 0 if the last step terminated. If it was truncated, more was to come:
        bootstrap_value = value(the last step's next_observation)
        """
        returns = []
        for episode in self.finished:
            last = episode[-1]
            bootstrap_value = 0.0 if last.terminated else value(last.next_observation)
            rewards = [step.reward for step in episode]
            returns += reward_to_go(rewards, gamma, bootstrap_value)
        return returns

    def take(self, gamma: float, value: Callable[[np.ndarray], float]) -> Samples:
        """The finished episodes as one batch. They are of no use once the policy has changed."""
        steps = [step for episode in self.finished for step in episode]
        samples = Samples(
            observation=torch.from_numpy(np.array([step.observation for step in steps])),
            action=torch.tensor([step.action for step in steps]),
            returns=torch.tensor(self.returns(gamma, value), dtype=torch.float32),
        )
        self.finished = []
        self.steps = 0
        return samples

    def interrupt(self) -> None:
        """For a resumed run whose environments had to start again."""
        self.unfinished = [[] for _ in self.unfinished]
