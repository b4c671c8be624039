"""Hindsight replay as the paper's algorithm 1 has it: relabel when an episode is stored."""

import numpy as np
from gymnasium import Space

from rlcourse import ram
from rlcourse.envs import Goals
from rlcourse.parts.replay_buffer import ReplayBuffer
from rlcourse.parts.transitions import Batch, Transition

from hindsight import Strategy, goal_steps, relabel


class HindsightReplayBuffer:
    def __init__(
        self,
        capacity: int,
        observations: Space,
        actions: Space,
        goals: Goals,
        strategy: Strategy,
        k: int,
        rng: np.random.Generator,
    ) -> None:
        self.ring = ReplayBuffer(capacity, observations, actions, rng)  # from the DQN lesson
        # What the latest real steps achieved: step t is at t mod capacity.
        self.achieved = ram.zeros(
            (capacity, goals.achieved.stop - goals.achieved.start), np.float32
        )
        self.steps = 0
        self.goals, self.strategy, self.k, self.rng = goals, strategy, k, rng

    def __len__(self) -> int:
        return len(self.ring)

    def add_episode(self, episode: list[Transition]) -> None:
        """Store each transition of a finished episode, followed at once by k relabelled copies."""
        rows = np.array(episode[-self.ring.capacity :], self.ring.rows.dtype)
        start, self.steps = self.steps, self.steps + len(rows)
        slots = np.arange(start, self.steps) % self.ring.capacity
        self.achieved[slots] = rows["next_observation"][:, self.goals.achieved]
        self.store(self.with_hindsight(rows, start)[-self.ring.capacity :])

    def store(self, rows: np.ndarray) -> None:
        """The ring's `add`, for many rows at once."""
        ring = self.ring
        ring.rows.put(np.arange(ring.cursor, ring.cursor + len(rows)), rows, mode="wrap")
        ring.cursor = (ring.cursor + len(rows)) % ring.capacity
        ring.size = min(ring.size + len(rows), ring.capacity)

    def with_hindsight(self, rows: np.ndarray, start: int) -> np.ndarray:
        """The rows of an episode whose first step is number `start`, each followed by k copies.

        Each copy has a goal of its own: self.achieved[t mod capacity], for a t from `goal_steps`.
        The steps that are remembered are the last `capacity` before `self.steps`.
        """
        end, capacity = start + len(rows), self.ring.capacity
        remembered = range(max(0, self.steps - capacity), self.steps)
        step = np.arange(start, end).repeat(self.k)
        chosen = goal_steps(self.strategy, step, start, end, remembered, self.rng)
        copies = relabel(rows.repeat(self.k), self.achieved[chosen % capacity], self.goals)
        return np.hstack([rows[:, None], copies.reshape(len(rows), self.k)]).ravel()

    def sample(self, batch_size: int) -> Batch:
        return self.ring.sample(batch_size)
