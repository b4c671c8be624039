"""The score: the share of an episode's states from which the discriminator names its skill."""

from typing import Any

import numpy as np

from rlcourse import Evaluator
from rlcourse.fast import predict
from rlcourse.settings import Settings

from discriminator import Discriminator


class Judge(Evaluator):
    def __init__(self, settings: Settings, discriminator: Discriminator) -> None:
        super().__init__(settings)
        self.discriminator = discriminator

    def scores(self, agent: Any, seeds: list[int]) -> np.ndarray:
        shares = []
        for episode in self.episodes(agent, seeds):
            reached = np.array([step.next_observation for step in episode])
            skill = reached[0, -self.discriminator.skills :].argmax()
            shares.append(np.mean(predict(self.discriminator, reached).argmax(1) == skill))
        return np.array(shares)
