"""Hindsight replay that stores each step once and relabels when a batch is drawn.

Every batch then has new goals, and the memory is k + 1 times smaller than the last lesson's.
"""

import numpy as np
from gymnasium import Space

from rlcourse import ram
from rlcourse.envs import Goals
from rlcourse.parts.replay_buffer import ReplayBuffer
from rlcourse.parts.transitions import Transition

from hindsight import Strategy, goal_steps, relabel

CANDIDATES = 8  # with `skip_solved`, steps drawn for each one that is kept


class HindsightReplayBuffer:
    def __init__(
        self,
        capacity: int,
        observations: Space,
        actions: Space,
        goals: Goals,
        strategy: Strategy,
        k: int,
        skip_solved: bool,
        rng: np.random.Generator,
    ) -> None:
        self.ring = ReplayBuffer(capacity, observations, actions, rng)  # from the DQN lesson
        # Steps are numbered through the whole run, and step t is in slot t mod capacity.
        self.steps = 0
        self.episodes = ram.zeros((capacity, 2), np.int64)  # each slot's episode: [start, end)
        self.goals, self.strategy, self.k, self.skip_solved = goals, strategy, k, skip_solved
        self.rng = rng

    def __len__(self) -> int:
        return len(self.ring)

    def add_episode(self, episode: list[Transition]) -> None:
        start, self.steps = self.steps, self.steps + len(episode)
        for transition in episode:
            self.episodes[self.ring.add(transition)] = start, self.steps

    def draw(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Draw slots uniformly, and for each a goal: its real one, or one from `goal_steps`.

        P(hindsight goal) = k / (k + 1), which is k copies for each real transition
        The remembered steps are the last len(self), so the oldest episode may have lost its start.
        """
        rows, capacity = self.ring.rows, self.ring.capacity
        remembered = range(self.steps - len(self), self.steps)
        step = self.rng.integers(remembered.start, remembered.stop, size=count)
        slots = step % capacity
        start, end = self.episodes[slots].T
        start = np.maximum(start, remembered.start)
        chosen = goal_steps(self.strategy, step, start, end, remembered, self.rng)

        achieved = rows["next_observation"][chosen % capacity, self.goals.achieved]
        real = rows["observation"][slots, self.goals.desired]
        in_hindsight = self.rng.random((count, 1)) < self.k / (self.k + 1)
        return slots, np.where(in_hindsight, achieved, real)

    def sample(self, batch_size: int) -> np.ndarray:
        """A batch of relabelled rows."""
        slots, goal = self.draw(batch_size * (CANDIDATES if self.skip_solved else 1))
        if self.skip_solved:
            # While the arm misses the object, every hindsight goal is where the object already
            # is. An episode would be over before such a step, so it has nothing to teach.
            before = self.ring.rows["observation"][slots, self.goals.achieved]
            kept = np.argsort(self.goals.terminated(before, goal), kind="stable")[:batch_size]
            slots, goal = slots[kept], goal[kept]
        return relabel(self.ring.rows.take(slots), goal, self.goals)
