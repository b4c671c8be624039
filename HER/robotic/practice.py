"""Practice goals: while it explores, the arm can aim at something that it has done before.

An arm that has never lifted the block values every action alike when the goal is in the air, so it
wanders, and hindsight has nothing to relabel. Aiming at a past achieved goal near the real one
keeps it in touch with the block. The task, its rewards and the evaluation keep the real goal.
"""

import numpy as np

from memory import HindsightReplayBuffer

STEPS_PER_GOAL = 12  # on average
CANDIDATES = 8


class Practice:
    def __init__(self, share: float, num_envs: int, rng: np.random.Generator) -> None:
        self.share = share
        self.rng = rng
        self.goals: list[np.ndarray | None] = [None] * num_envs  # None stands for the real goal

    def choose_goals(self, observation: np.ndarray, memory: HindsightReplayBuffer) -> np.ndarray:
        """The observations, with a practice goal for the real one `share` of the time."""
        observation = observation.copy()
        desired = memory.goals.desired
        for row in range(len(observation)):
            if len(memory) > 0 and self.rng.random() < 1 / STEPS_PER_GOAL:
                nearby = self.nearby_goal(observation[row, desired], memory)
                self.goals[row] = nearby if self.rng.random() < self.share else None
            if self.goals[row] is not None:
                observation[row, desired] = self.goals[row]
        return observation

    def nearby_goal(self, real_goal: np.ndarray, memory: HindsightReplayBuffer) -> np.ndarray:
        """Of a few achieved goals from the replay buffer, the one nearest to the real goal."""
        slots = self.rng.integers(len(memory), size=CANDIDATES)
        achieved = memory.ring.rows["next_observation"][slots, memory.goals.achieved]
        distances = np.linalg.norm(achieved - real_goal, axis=1)
        return achieved[distances.argmin()]
