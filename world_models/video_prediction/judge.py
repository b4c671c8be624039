"""The score: how many times smaller the model's error is than that of repeating the last frame."""

from pathlib import Path

import numpy as np
from torch import Tensor

from rlcourse import Evaluator
from rlcourse.envs import Env, RandomAgent, episode_seeds, play_episode
from rlcourse.errors import UserError

from agent import Agent
from config import Config
from memory import Clips, Replay
from picture import draw_predictions

MOST_CLIPS = 200  # for one score
TINY = 1e-3  # of a squared grey level, for a scene in which nothing moves


def error_ratio(predicted: Tensor, clips: Clips) -> float:
    """Compare two guesses at each clip's very last frame. All frames run from 0 to 255.

    (mean squared error of the last seen frame + TINY) / (that of the prediction + TINY)
    """
    truth = clips.future[:, -1].float()  # bytes would wrap round when they are subtracted
    repeating = (clips.seen[:, -1] - truth).square().mean().item()
    return (repeating + TINY) / ((predicted[:, -1] - truth).square().mean().item() + TINY)


class Judge(Evaluator):
    """The validation episodes choose the model. Fresh episodes then score it."""

    def __init__(self, config: Config, replay: Replay) -> None:
        super().__init__(config)
        self.config, self.replay = config, replay

    def selection_score(self, agent: Agent, step: int) -> float:
        _, validation = self.replay.split(self.config.clip_length, self.config.validate_every)
        return self.score(agent, self.replay, validation) if len(validation) else 0.0

    def final_scores(self, agent: Agent) -> np.ndarray:
        seeds = episode_seeds(self.config, "final", self.config.final_episodes)
        fresh = [self.fresh_episode(agent, seed) for seed in seeds]
        if not (usable := [(replay, starts) for replay, starts in fresh if len(starts)]):
            raise UserError("no episode was as long as --history plus --horizon. Lower those.")
        return np.array([self.score(agent, *one) for one in usable])

    def save_gif(self, agent: Agent, path: Path) -> bool:
        for seed in episode_seeds(self.config, "final", self.config.final_episodes):
            replay, starts = self.fresh_episode(agent, seed)
            if len(starts):
                clips = self.spread(replay, starts, 5)
                draw_predictions(clips, agent.predict(clips), path)
                return True
        return False

    def fresh_episode(self, agent: Agent, seed: int) -> tuple[Replay, np.ndarray]:
        self.envs = self.envs or [Env(self.config)]
        player = RandomAgent(self.envs[0].action_space, seed)
        episode = list(play_episode(self.envs[0], player, seed))
        replay = Replay(len(episode) + 1, episode[0].observation.shape, agent.actions)
        replay.add(episode)
        return replay, replay.starts(self.config.clip_length)

    def spread(self, replay: Replay, starts: np.ndarray, most: int) -> Clips:
        chosen = starts[:: -(-len(starts) // most)]
        return replay.clips(chosen, self.config.history, self.config.horizon)

    def score(self, agent: Agent, replay: Replay, starts: np.ndarray) -> float:
        clips = self.spread(replay, starts, MOST_CLIPS)
        return error_ratio(agent.predict(clips), clips)
