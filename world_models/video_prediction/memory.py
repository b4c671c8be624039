"""A replay buffer of whole episodes, of which some are held out for validation."""

import copy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rlcourse import ram
from rlcourse.parts.transitions import Transition


class Clips(NamedTuple):
    context: Tensor  # (batch, history, channels, side, side), bytes, oldest first
    action: Tensor  # (batch, horizon, actions); the first is taken at the last context frame
    future: Tensor  # (batch, horizon, channels, side, side): the frame after each action


class ReplayBuffer:
    def __init__(self, capacity: int, frame: tuple[int, ...], actions: int) -> None:
        self.frames = ram.zeros((capacity, *frame), np.uint8, "steps")
        self.actions = ram.zeros((capacity, actions), np.float32, "steps")  # taken at that frame
        self.episode = ram.zeros(capacity, np.int64, "steps")  # the one that each row belongs to
        self.size = 0
        self.episodes = 0
        self.training = ram.zeros(capacity, np.int64, "steps")  # the cache of `training_starts`
        self.sorted_rows = 0  # rows that it covers
        self.training_size = 0  # starts that it holds

    def add(self, episode: list[Transition]) -> None:
        """Keep each step's frame and its action, as a vector, and then the episode's last frame."""
        rows = slice(self.size, self.size + len(episode) + 1)
        self.frames[rows] = [step.observation for step in episode] + [episode[-1].next_observation]
        action = np.array([step.action for step in episode])
        if action.ndim == 1:  # discrete actions become one-hot
            action = np.eye(self.actions.shape[1])[action]
        self.actions[rows.start : rows.stop - 1] = action
        self.episode[rows] = self.episodes
        self.size = rows.stop
        self.episodes += 1

    def starts(self, length: int) -> np.ndarray:
        """Every row at which `length` frames of one and the same episode begin, in order."""
        first = np.arange(self.size - length + 1)
        return first[self.episode[first] == self.episode[first + length - 1]]

    def split(self, length: int, every: int) -> tuple[np.ndarray, np.ndarray]:
        """The `starts` for training and for validation, which has episodes 1, 1 + every, ...

        Split by episode, never by row: a row's neighbours hold nearly the same frames.
        """
        starts = self.starts(length)
        held_out = self.episode[starts] % every == 1
        return starts[~held_out], starts[held_out]

    def training_starts(self, length: int, every: int) -> np.ndarray:
        """The first half of `split`. Only new episodes are looked at, or long runs would crawl."""
        if self.size > self.sorted_rows:
            new = copy.copy(self)
            new.episode = self.episode[self.sorted_rows :]
            new.size = self.size - self.sorted_rows
            starts, _ = new.split(length, every)
            end = self.training_size + len(starts)
            self.training[self.training_size : end] = self.sorted_rows + starts
            self.training_size = end
            self.sorted_rows = self.size
        return self.training[: self.training_size]

    def clips(self, starts: np.ndarray, history: int, horizon: int) -> Clips:
        """From each start: `history` frames, then `horizon` actions and what they led to."""
        rows = starts[:, None] + np.arange(history + horizon)
        context = self.frames[rows[:, :history]]
        action = self.actions[rows[:, history - 1 : -1]]
        future = self.frames[rows[:, history:]]
        return Clips(torch.from_numpy(context), torch.from_numpy(action), torch.from_numpy(future))
