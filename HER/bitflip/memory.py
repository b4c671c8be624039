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
        goal_size = goals.achieved.stop - goals.achieved.start
        # The achieved goals of the latest real steps: step t's is at t mod capacity.
        self.achieved = ram.zeros((capacity, goal_size), np.float32)
        self.steps = 0
        self.goals = goals
        self.strategy = strategy
        self.k = k
        self.rng = rng

    def __len__(self) -> int:
        return len(self.ring)

    def add_episode(self, episode: list[Transition]) -> None:
        """Store each transition of a finished episode, followed at once by k relabelled copies."""
        capacity = self.ring.capacity
        rows = np.array(episode[-capacity:], self.ring.rows.dtype)
        start = self.steps
        self.steps += len(rows)
        slots = np.arange(start, self.steps) % capacity
        self.achieved[slots] = rows["next_observation"][:, self.goals.achieved]
        rows_and_copies = self.with_hindsight(rows, start)
        self.store(rows_and_copies[-capacity:])

    def store(self, rows: np.ndarray) -> None:
        """The ring buffer's `add`, for many rows at once."""
        ring = self.ring
        slots = np.arange(ring.cursor, ring.cursor + len(rows))
        ring.rows.put(slots, rows, mode="wrap")
        ring.cursor = (ring.cursor + len(rows)) % ring.capacity
        ring.size = min(ring.size + len(rows), ring.capacity)

    def with_hindsight(self, rows: np.ndarray, start: int) -> np.ndarray:
        """The rows of an episode whose first step is number `start`, each followed by k copies.

        Each copy has a goal of its own: self.achieved[t mod capacity], for a t from `goal_steps`.
        The steps whose achieved goals are stored are the last `capacity` before `self.steps`.
        """
        capacity = self.ring.capacity
        end = start + len(rows)
        stored = range(max(0, self.steps - capacity), self.steps)
        step = np.arange(start, end).repeat(self.k)
        goal_step = goal_steps(self.strategy, step, start, end, stored, self.rng)
        goal = self.achieved[goal_step % capacity]
        copies = relabel(rows.repeat(self.k), goal, self.goals)
        by_step = np.hstack([rows[:, None], copies.reshape(len(rows), self.k)])  # (steps, 1 + k)
        return by_step.ravel()

    def sample(self, batch_size: int) -> Batch:
        return self.ring.sample(batch_size)
