"""Practice goals: while it explores, the arm can aim at something that it has done before.

An arm that has never lifted the block values every action alike when the goal is in the air, so it
wanders, and hindsight has nothing to relabel. Aiming at a remembered goal near the real one keeps
it in touch with the block. The task, its rewards and the evaluation all keep the real goal.
"""

import numpy as np

from memory import HindsightReplayBuffer

STEPS_PER_GOAL = 12  # on average
CANDIDATES = 8


class Practice:
    def __init__(self, share: float, num_envs: int, rng: np.random.Generator) -> None:
        self.share, self.rng = share, rng
        self.goals: list[np.ndarray | None] = [None] * num_envs  # None stands for the real goal

    def aim(self, observation: np.ndarray, memory: HindsightReplayBuffer) -> np.ndarray:
        """The observations, with a practice goal for the real one `share` of the time."""
        observation, desired = observation.copy(), memory.goals.desired
        for row, seen in enumerate(observation):
            if len(memory) > 0 and self.rng.random() < 1 / STEPS_PER_GOAL:
                slots = self.rng.integers(len(memory), size=CANDIDATES)
                achieved = memory.ring.rows["next_observation"][slots, memory.goals.achieved]
                nearest = achieved[np.linalg.norm(achieved - seen[desired], axis=1).argmin()]
                self.goals[row] = nearest if self.rng.random() < self.share else None
            if self.goals[row] is not None:
                seen[desired] = self.goals[row]
        return observation
