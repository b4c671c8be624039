"""Proportional prioritized replay, whose transitions hold slots of a `FrameStore`, not images.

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

EPSILON = 1e-6  # a transition whose TD error was once 0 can still be sampled
COLUMNS = [
    ("action", np.int64),
    ("reward", np.float32),
    ("next", np.int64),  # the slot of the next observation's newest frame
    ("terminated", np.bool_),
    ("steps", np.float32),
]


class PrioritizedReplayBuffer:
    def __init__(
        self,
        capacity: int,
        observations: Box,
        windows: list[NStepWindow],
        alpha: float,
        rng: np.random.Generator,
    ) -> None:
        frames_per_step = 2 * len(windows)  # at most: a game's first frame, and the next one
        self.reach = frames_per_step * observations.shape[0]  # slots that a stack can reach back
        least = 2 * (self.reach + frames_per_step * windows[0].n)
        if capacity <= least:
            raise UserError(f"with this --num-envs and --n-step, --capacity must be above {least}")
        self.frames = FrameStore(capacity, observations.shape)
        self.rows = ram.zeros(capacity, np.dtype(COLUMNS))
        self.tree = sum_tree.empty(capacity)  # a slot with no complete transition has no mass
        self.windows = windows  # one for each environment
        self.newest: list[int | None] = [None] * len(windows)  # the slot of each one's last frame
        self.alpha = alpha
        self.max_priority = 1.0
        self.rng = rng

    @property
    def ready(self) -> bool:
        """Whether there is any transition to sample."""
        return bool(self.tree[1] > 0)

    def add_frame(self, frame: np.ndarray, previous: int | None) -> int:
        """Add a frame to `self.frames`, and return its slot.

        The cursor will soon overwrite the older frames of the transition that lies `self.reach`
        slots ahead of this one, modulo the capacity. Set that transition's mass to 0.
        """
        slot = self.frames.add(frame, previous)
        expiring = (slot + self.reach) % self.frames.capacity
        sum_tree.set_mass(self.tree, expiring, 0.0)
        return slot

    def add(self, env: int, step: Transition) -> None:
        """Store the one new frame, and give each complete transition the maximum priority."""
        slot = self.newest[env]
        # `terminated` does not say whether a new game began: it may have been only a life.
        if slot is None or not self.holds(slot, step.observation):
            slot = self.add_frame(step.observation[-1], previous=None)
        next_slot = self.add_frame(step.next_observation[-1], previous=slot)
        self.newest[env] = next_slot

        with_slots = step._replace(observation=np.array(slot), next_observation=np.array(next_slot))
        for n_step in self.windows[env].push(with_slots):
            first_slot = int(n_step.observation)
            self.rows[first_slot] = (
                n_step.action,
                n_step.reward,
                n_step.next_observation,
                n_step.terminated,
                n_step.steps,
            )
            sum_tree.set_mass(self.tree, first_slot, self.max_priority**self.alpha)

    def holds(self, slot: int, observation: np.ndarray) -> bool:
        """Whether the frame stack that ends in this slot is this observation."""
        stacks = self.frames.stacks(np.array([slot]))
        return np.array_equal(stacks[0], observation)

    def update_priorities(self, slots: np.ndarray, td_errors: np.ndarray) -> None:
        """p = |delta| + EPSILON;  mass = p^alpha"""
        priorities = np.abs(td_errors, dtype=float) + EPSILON
        sum_tree.set_masses(self.tree, slots, priorities**self.alpha)
        self.max_priority = max(self.max_priority, priorities.max())

    def sample(self, batch_size: int, beta: float) -> tuple[Batch, np.ndarray, Tensor]:
        """A stratified batch, the slots that it came from, and its importance-sampling weights."""
        total = self.tree[1]
        segment = total / batch_size
        points = (np.arange(batch_size) + self.rng.random(batch_size)) * segment
        slots = sum_tree.find(self.tree, points)

        # In w = (size * mass / total)^-beta / max w, the size and the total cancel.
        weights = sum_tree.masses(self.tree, slots) ** -beta
        weights = weights / weights.max()
        return self.read(slots), slots, torch.from_numpy(weights.astype(np.float32))

    def read(self, slots: np.ndarray) -> Batch:
        """The transitions in these slots, with their frame stacks rebuilt."""
        next_slots = self.rows["next"][slots]
        return Batch(
            observation=torch.from_numpy(self.frames.stacks(slots)),
            action=torch.from_numpy(self.rows["action"][slots]),
            reward=torch.from_numpy(self.rows["reward"][slots]),
            next_observation=torch.from_numpy(self.frames.stacks(next_slots)),
            terminated=torch.from_numpy(self.rows["terminated"][slots]),
            steps=torch.from_numpy(self.rows["steps"][slots]),
        )

    def interrupt(self) -> None:
        """For a resumed run whose environments had to start again."""
        for window in self.windows:
            window.waiting.clear()
