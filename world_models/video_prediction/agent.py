"""Supervised learning of the frames that a sequence of actions leads to."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor
from torch.nn.functional import mse_loss
from torch.nn.utils import clip_grad_norm_

from rlcourse.fast import Adam, fast_update

from config import Config
from memory import Clips
from network import Predictor


class Agent:
    max_norm = 1.0  # for gradient clipping

    def __init__(self, frames: Box, actions: Box | Discrete, config: Config) -> None:
        self.config = config
        self.actions = int(actions.n) if isinstance(actions, Discrete) else actions.shape[0]
        self.predictor = Predictor(
            frames.shape, config.history, self.actions, config.depth, config.latent
        )
        self.predictor.to(config.device)
        self.optimizer = Adam(self.predictor.parameters(), lr=config.lr)

    def fit_standardisation(self, frames: np.ndarray) -> None:
        """With the mean frame subtracted, the network sees only what moves."""
        pixel_std = float(np.sqrt(frames.var(0).mean()))
        self.predictor.mean_frame.copy_(torch.from_numpy(frames.mean(0)))
        self.predictor.pixel_std.fill_(max(1.0, pixel_std))

    def predict_standardised(self, context: Tensor, action: Tensor) -> Tensor:
        if not self.config.sees_actions:
            action = torch.zeros_like(action)
        return self.predictor(context, action)

    @torch.no_grad()
    def predict(self, clips: Clips) -> Tensor:
        """The frames after each action, from 0 to 255."""
        device = self.config.device
        standardised = self.predict_standardised(clips.context.to(device), clips.action.to(device))
        frames = standardised * self.predictor.pixel_std + self.predictor.mean_frame
        return frames.clamp(0, 255).cpu()

    @fast_update
    def learn(self, clips: Clips) -> Tensor:
        """Take one gradient step, with its norm clipped to self.max_norm, and return the loss.

        loss = the mean squared error of `predict_standardised` against the standardised future,
        over all of its steps and not only the first
        """
        predicted = self.predict_standardised(clips.context, clips.action)
        target = self.predictor.standardise(clips.future)
        loss = mse_loss(predicted, target)

        self.optimizer.zero_grad()
        loss.backward()
        clip_grad_norm_(self.predictor.parameters(), self.max_norm)
        self.optimizer.step()
        return loss.detach()
