"""A player that acts at random, and learns to foresee the frames that its actions lead to."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor
from torch.nn.functional import mse_loss

from rlcourse.fast import Adam, fast_update

from config import Config
from memory import Clips
from network import Predictor


class Agent:
    def __init__(self, frames: Box, actions: Box | Discrete, config: Config) -> None:
        self.config = config
        self.actions = int(actions.n) if isinstance(actions, Discrete) else actions.shape[0]
        sizes = config.history, self.actions, config.depth, config.latent
        self.predictor = Predictor(frames.shape, *sizes).to(config.device)
        self.optimizer = Adam(self.predictor.parameters(), config.lr, max_norm=1.0)

    def calibrate(self, frames: np.ndarray) -> None:
        """Learn what is always there, so that the network sees only what moves."""
        self.predictor.background.copy_(torch.from_numpy(frames.mean(0)))
        self.predictor.contrast.fill_(max(1.0, float(np.sqrt(frames.var(0).mean()))))

    def foresee(self, clips: Clips) -> Tensor:
        return self.predictor(clips.seen, clips.action * self.config.sees_actions)

    @torch.no_grad()
    def predict(self, clips: Clips) -> Tensor:
        """The frames after each action, from 0 to 255."""
        frames = self.foresee(Clips(*[x.to(self.config.device) for x in clips]))
        return (frames * self.predictor.contrast + self.predictor.background).clamp(0, 255).cpu()

    @fast_update
    def learn(self, clips: Clips) -> Tensor:
        """Take one gradient step, and return the loss.

        loss = the mean squared error of `foresee` against the standardised future, over all of
        its steps and not only the first
        """
        loss = mse_loss(self.foresee(clips), self.predictor.standardise(clips.future))
        self.optimizer.step(torch.autograd.grad(loss, self.optimizer.parameters))
        return loss.detach()
