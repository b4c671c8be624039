"""Scoring an agent on episodes that it did not learn from."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rlcourse import ranks
from rlcourse.envs.adapter import Env
from rlcourse.envs.playing import Player, episode_seeds, play_episode
from rlcourse.parts.transitions import Transition
from rlcourse.reporting import video
from rlcourse.settings import Settings
from rlcourse.training import floor


class Evaluator:
    """A lesson whose score is not a return gives its run a subclass, as `run.evaluator`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.envs: list[Env] = []

    def scores(self, agent: Any, seeds: list[int]) -> np.ndarray:
        """The score of one whole episode for each seed. The ranks share the episodes out."""
        mine, width = seeds[ranks.rank :: ranks.size], self.settings.evaluation_envs
        while len(self.envs) < min(len(mine), width):
            self.envs.append(Env(self.settings))
        groups = (mine[i : i + width] for i in range(0, len(mine), width))
        scores = [score for group in groups for score in self._play_together(agent, group)]
        return np.concatenate(ranks.gather(scores))

    def episodes(self, agent: Any, seeds: list[int]) -> Iterator[list[Transition]]:
        """Every step of one episode for each seed, for a subclass to score."""
        self.envs = self.envs or [Env(self.settings)]
        return (list(play_episode(self.envs[0], agent, seed)) for seed in seeds)

    def selection_score(self, agent: Any, step: int) -> float:
        seeds = episode_seeds(self.settings, "selection", self.settings.eval_episodes, step)
        return float(self.scores(agent, seeds).mean())

    def final_scores(self, agent: Any) -> np.ndarray:
        seeds = episode_seeds(self.settings, "final", self.settings.final_episodes)
        return self.scores(agent, seeds)

    def floor_scores(self) -> np.ndarray:
        """The final scores of the best agent that has learned nothing."""
        self.envs = self.envs or [Env(self.settings)]
        agents = floor.trivial_agents(self.envs[0].action_space, self.settings.seed)
        seeds = episode_seeds(self.settings, "final", self.settings.final_episodes)
        return floor.floor_scores(agents, self.scores, seeds, self.settings)

    def answers(self, agent: Any, observations: np.ndarray) -> list[Any]:
        """What the agent does with made-up observations. A loaded agent must do the same."""
        if not hasattr(agent, "initial_state"):
            return [agent.act(observations)]
        first, state = agent.act(observations, agent.initial_state(len(observations)))
        return [first, agent.act(observations[::-1].copy(), state)[0]]

    def save_gif(self, agent: Any, path: Path) -> bool:
        return video.save_gif(self.settings, agent, path)

    def close(self) -> None:
        while self.envs:
            self.envs.pop().gym.close()

    def _play_together(self, agent: Any, seeds: list[int]) -> list[float]:
        playing = {i: self.envs[i].reset(seed) for i, seed in enumerate(seeds)}
        player = Player(agent, self.envs[0], seeds)
        while rows := list(playing):
            actions = player.act(np.array(list(playing.values())), rows)
            for i, action in zip(rows, actions, strict=True):
                playing[i] = self.envs[i].step(action)[0]
                if self.envs[i].over:
                    del playing[i]
        return [env.score for env in self.envs[: len(seeds)]]
