"""Proportional prioritized replay, whose transitions hold slots of a `FrameStore`, not pictures.

A transition is kept in the slot of its observation's newest frame.
"""

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor

from rlcourse import ram
from rlcourse.errors import UserError
from rlcourse.parts.n_step import NStepWindow
from rlcourse.parts.transitions import Batch, Transition

import sum_tree
from frames import FrameStore

EPSILON = 1e-6  # a transition whose TD error was once 0 can still be drawn
COLUMNS = [("action", "i8"), ("reward", "f4"), ("next", "i8"), ("terminated", "?"), ("steps", "f4")]


class PrioritizedReplayBuffer:
    def __init__(
        self,
        capacity: int,
        observations: Box,
        windows: list[NStepWindow],
        alpha: float,
        rng: np.random.Generator,
    ) -> None:
        # A step writes at most two frames, so a stack reaches back no further than this.
        self.reach = 2 * len(windows) * observations.shape[0]
        if capacity <= (least := 2 * (self.reach + 2 * len(windows) * windows[0].n)):
            raise UserError(f"with this --num-envs and --n-step, --capacity must be above {least}")
        self.frames = FrameStore(capacity, observations.shape)
        self.rows = ram.zeros(capacity, np.dtype(COLUMNS))
        self.tree = sum_tree.empty(capacity)  # a slot with no whole transition has no mass
        self.windows = windows  # one for each environment
        self.newest: list[int | None] = [None] * len(windows)  # the slot of each one's last frame
        self.alpha, self.max_priority, self.rng = alpha, 1.0, rng

    @property
    def ready(self) -> bool:
        return bool(self.tree[1] > 0)

    def keep(self, frame: np.ndarray, previous: int | None) -> int:
        """Add a frame to `self.frames`, and return its slot.

        The cursor will soon overwrite the older frames of the transition that lies `self.reach`
        slots ahead of this one, round the ring. Set that transition's mass to 0.
        """
        slot = self.frames.add(frame, previous)
        sum_tree.set_mass(self.tree, (slot + self.reach) % self.frames.capacity, 0.0)
        return slot

    def add(self, env: int, step: Transition) -> None:
        """Keep the one new frame, and give whole transitions the highest priority so far."""
        slot = self.newest[env]
        # `terminated` does not say whether a new game began: it may have been only a life.
        if slot is None or not np.array_equal(self.frames.stacks(np.array([slot]))[0], step[0]):
            slot = self.keep(step.observation[-1], None)
        self.newest[env] = following = self.keep(step.next_observation[-1], slot)
        in_slots = step._replace(observation=np.array(slot), next_observation=np.array(following))
        for whole in self.windows[env].push(in_slots):
            row = whole.action, whole.reward, whole.next_observation, whole.terminated, whole.steps
            self.rows[whole.observation] = row
            sum_tree.set_mass(self.tree, int(whole.observation), self.max_priority**self.alpha)

    def update_priorities(self, slots: np.ndarray, td_errors: np.ndarray) -> None:
        priorities = np.abs(td_errors, dtype=float) + EPSILON
        sum_tree.set_masses(self.tree, slots, priorities**self.alpha)
        self.max_priority = max(self.max_priority, priorities.max())

    def sample(self, batch_size: int, beta: float) -> tuple[Batch, np.ndarray, Tensor]:
        """A batch, the slots that it came from, and its importance weights."""
        points = (np.arange(batch_size) + self.rng.random(batch_size)) * (self.tree[1] / batch_size)
        slots = sum_tree.find(self.tree, points)
        weights = sum_tree.masses(self.tree, slots) ** -beta  # (size * P)^-beta, up to a factor
        action, reward, following, terminated, steps = (
            self.rows[name][slots] for name, _ in COLUMNS
        )
        observation, next_observation = self.frames.stacks(slots), self.frames.stacks(following)
        columns = observation, action, reward, next_observation, terminated, steps
        batch = Batch(*map(torch.from_numpy, columns))
        return batch, slots, torch.from_numpy((weights / weights.max()).astype(np.float32))

    def interrupt(self) -> None:
        """For a resumed run whose environments had to start again."""
        for window in self.windows:
            window.waiting.clear()
