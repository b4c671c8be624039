"""Hindsight replay that stores each step once and relabels when a batch is sampled.

Every batch then has new goals, and the replay buffer is k + 1 times smaller than in HER/bitflip.
"""

import numpy as np
from gymnasium import Space

from rlcourse import ram
from rlcourse.envs import Goals
from rlcourse.parts.replay_buffer import ReplayBuffer
from rlcourse.parts.transitions import Transition

from hindsight import Strategy, goal_steps, relabel

CANDIDATES = 8  # with `skip_solved`, steps sampled for each one that is kept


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
        self.goals = goals
        self.strategy = strategy
        self.k = k
        self.skip_solved = skip_solved
        self.rng = rng

    def __len__(self) -> int:
        return len(self.ring)

    def add_episode(self, episode: list[Transition]) -> None:
        start = self.steps
        self.steps += len(episode)
        for transition in episode:
            slot = self.ring.add(transition)
            self.episodes[slot] = start, self.steps

    def sample_goals(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Sample slots uniformly, and for each a goal: its real one, or one from `goal_steps`.

        P(hindsight goal) = k / (k + 1), which is k copies for each real transition
        The stored steps are the last len(self), so the oldest episode may have lost its start.
        """
        rows = self.ring.rows
        capacity = self.ring.capacity
        stored = range(self.steps - len(self), self.steps)
        step = self.rng.integers(stored.start, stored.stop, size=count)
        slots = step % capacity
        start, end = self.episodes[slots].T
        start = np.maximum(start, stored.start)
        goal_step = goal_steps(self.strategy, step, start, end, stored, self.rng)

        achieved = rows["next_observation"][goal_step % capacity, self.goals.achieved]
        real = rows["observation"][slots, self.goals.desired]
        in_hindsight = self.rng.random((count, 1)) < self.k / (self.k + 1)
        return slots, np.where(in_hindsight, achieved, real)

    def sample(self, batch_size: int) -> np.ndarray:
        """A batch of relabelled rows."""
        if self.skip_solved:
            # While the arm misses the object, every hindsight goal is where the object already
            # is. An episode would be over before such a step, so it has nothing to teach.
            slots, goal = self.sample_goals(CANDIDATES * batch_size)
            achieved_before = self.ring.rows["observation"][slots, self.goals.achieved]
            already_solved = self.goals.terminated(achieved_before, goal)
            kept = np.argsort(already_solved, kind="stable")[:batch_size]  # the unsolved first
            slots = slots[kept]
            goal = goal[kept]
        else:
            slots, goal = self.sample_goals(batch_size)
        return relabel(self.ring.rows.take(slots), goal, self.goals)
