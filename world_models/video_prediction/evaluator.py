"""The score: how many times smaller the model's error is than that of repeating the last frame."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlcourse import Evaluator
from rlcourse.envs import RandomAgent
from rlcourse.errors import UserError

from agent import Agent
from config import Config
from memory import Clips, ReplayBuffer
from picture import draw_predictions

MAX_CLIPS = 200  # for one score
EPSILON = 1e-3  # of a squared grey level, for a scene in which nothing moves


def error_ratio(predicted: Tensor, clips: Clips) -> float:
    """Compare two predictions of each clip's very last frame. All frames run from 0 to 255.

    (mean squared error of the last context frame + EPSILON) / (the model's + EPSILON)
    """
    truth = clips.future[:, -1].float()  # bytes would wrap round when they are subtracted
    copy_error = (clips.context[:, -1] - truth).square().mean().item()
    model_error = (predicted[:, -1] - truth).square().mean().item()
    return (copy_error + EPSILON) / (model_error + EPSILON)


class PredictionEvaluator(Evaluator):
    """The learning curve is measured on the validation episodes, and the score on fresh ones."""

    def __init__(self, config: Config, memory: ReplayBuffer, actions: int) -> None:
        super().__init__(config)
        self.config = config
        self.memory = memory
        self.actions = actions

    def selection_score(self, agent: Agent, step: int) -> float:
        _, validation = self.memory.split(self.config.clip_length, self.config.validate_every)
        if len(validation) == 0:
            return 0.0
        return self.score(agent, self.memory, validation)

    def final_scores(self, agent: Agent) -> np.ndarray:
        return np.array([error_ratio(agent.predict(clips), clips) for clips in self.final_clips()])

    def floor_scores(self) -> np.ndarray:
        """Two predictions need no model: the last frame, which scores 1, and the mean frame."""
        mean_frame = torch.from_numpy(self.memory.frames[: max(1, self.memory.size)].mean(0))
        scores = [error_ratio(mean_frame.expand_as(x.future), x) for x in self.final_clips()]
        return np.array(scores) if np.mean(scores) > 1 else np.ones(len(scores))

    def answers(self, agent: Agent, observations: np.ndarray) -> list[Any]:
        context = torch.from_numpy(observations[[0] * self.config.history]).unsqueeze(0)
        action = torch.eye(self.actions)[:1].unsqueeze(0)
        return [agent.predict(Clips(context, action, future=context))]

    def final_clips(self) -> Iterator[Clips]:
        """Evenly spaced clips from each fresh episode that is long enough."""
        found = False
        for seed in self.final_seeds():
            memory, starts = self.fresh_episode(seed)
            if len(starts) > 0:
                found = True
                yield self.evenly_spaced_clips(memory, starts, MAX_CLIPS)
        if not found:
            raise UserError("no episode was as long as --history plus --horizon. Lower those.")

    def save_gif(self, agent: Agent, path: Path) -> bool:
        for seed in self.final_seeds():
            memory, starts = self.fresh_episode(seed)
            if len(starts) > 0:
                clips = self.evenly_spaced_clips(memory, starts, 5)
                draw_predictions(clips, agent.predict(clips), path)
                return True
        return False

    def fresh_episode(self, seed: int) -> tuple[ReplayBuffer, np.ndarray]:
        """One episode of random play in a buffer of its own, and the rows where clips can start."""
        player = RandomAgent(self.first_env().action_space, seed)
        (episode,) = self.episodes(player, [seed])
        memory = ReplayBuffer(len(episode) + 1, episode[0].observation.shape, self.actions)
        memory.add(episode)
        return memory, memory.starts(self.config.clip_length)

    def evenly_spaced_clips(self, memory: ReplayBuffer, starts: np.ndarray, most: int) -> Clips:
        stride = math.ceil(len(starts) / most)
        return memory.clips(starts[::stride], self.config.history, self.config.horizon)

    def score(self, agent: Agent, memory: ReplayBuffer, starts: np.ndarray) -> float:
        clips = self.evenly_spaced_clips(memory, starts, MAX_CLIPS)
        return error_ratio(agent.predict(clips), clips)
