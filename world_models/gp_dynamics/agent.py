"""A controller trained through a model, after PILCO (Deisenroth and Rasmussen 2011)."""

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor
from torch.nn.utils import clip_grad_norm_

from rlcourse.fast import Adam, on_device, predict

from config import Config
from model import Model
from network import Controller


class Agent:
    max_norm = 1.0  # for gradient clipping

    def __init__(
        self, observations: Box, actions: Box, config: Config, rng: np.random.Generator
    ) -> None:
        self.config = config
        self.rng = rng
        self.controller = Controller(observations.shape[0], actions.shape[0], config.hidden)
        self.controller.to(config.device)
        self.optimizer = Adam(self.controller.parameters(), lr=config.lr)

    def act(self, observation: np.ndarray) -> np.ndarray:
        return predict(self.controller, observation)

    def explore(self, observation: np.ndarray) -> np.ndarray:
        action = self.act(observation)
        noise = self.config.noise * self.rng.standard_normal(action.shape)
        return np.clip(action + noise, -1, 1)

    def imagine(self, model: Model, state: Tensor, noise: Tensor) -> Tensor:
        """Each particle's discounted return. `noise` is (horizon, particles, features).

        mean, std = model([s, controller(s)]). Their columns are [change of s, reward, terminated].
        s' = s + mean change + std of the change * noise_t,  so uncertainty scatters the particles
        return = sum of w_t * mean reward_t;  w_0 = 1;  w_(t+1) = w_t * gamma * (1 - ends_t)
        ends_t is the mean of terminated, clipped to [0, 1]
        """
        returns = state.new_zeros(len(state))
        weight = state.new_ones(len(state))
        for step_noise in noise:
            action = self.controller(state)
            mean, std = model(torch.cat([state, action], 1))
            mean_change, change_std = mean[:, :-2], std[:, :-2]
            reward = mean[:, -2]
            ends = mean[:, -1].clamp(0, 1)

            state = state + mean_change + change_std * step_noise
            returns = returns + weight * reward
            weight = weight * self.config.gamma * (1 - ends)
        return returns

    @on_device
    def learn(self, model: Model, start: Tensor) -> Tensor:
        """Take one gradient step on the controller alone, and return the mean imagined return.

        loss = -mean of `imagine`, over config.horizon steps of fresh N(0, 1) noise
        The gradient's norm is clipped to self.max_norm.
        """
        particles, features = start.shape
        noise = torch.randn(self.config.horizon, particles, features, device=start.device)
        imagined_return = self.imagine(model, start, noise).mean()
        loss = -imagined_return

        self.optimizer.zero_grad()
        loss.backward(inputs=list(self.controller.parameters()))  # through the model, not into it
        clip_grad_norm_(self.controller.parameters(), self.max_norm)
        self.optimizer.step()
        return imagined_return.detach()
