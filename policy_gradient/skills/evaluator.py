"""The score: the discriminator's accuracy on the states of an episode."""

from typing import Any

import numpy as np

from rlcourse import Evaluator
from rlcourse.fast import predict
from rlcourse.settings import Settings

from discriminator import Discriminator


class SkillEvaluator(Evaluator):
    def __init__(self, settings: Settings, discriminator: Discriminator) -> None:
        super().__init__(settings)
        self.discriminator = discriminator

    def scores(self, agent: Any, seeds: list[int]) -> np.ndarray:
        accuracies = []
        for episode in self.episodes(agent, seeds):
            reached = self.units.observation(np.array([step.next_observation for step in episode]))
            skill = reached[0, -self.discriminator.skills :].argmax()
            predicted = predict(self.discriminator, reached).argmax(1)
            accuracies.append(np.mean(predicted == skill))
        return np.array(accuracies)
