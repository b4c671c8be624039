"""A controller trained through a model, after PILCO (Deisenroth and Rasmussen 2011)."""

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor

from rlcourse.fast import Adam, on_device, predict

from config import Config
from model import Model
from network import Controller


class Agent:
    def __init__(
        self, observations: Box, actions: Box, config: Config, rng: np.random.Generator
    ) -> None:
        self.config, self.rng = config, rng
        self.controller = Controller(observations.shape[0], actions.shape[0], config.hidden)
        self.controller.to(config.device)
        self.optimizer = Adam(self.controller.parameters(), config.lr, max_norm=1.0)

    def act(self, observation: np.ndarray) -> np.ndarray:
        return predict(self.controller, observation)

    def explore(self, observation: np.ndarray) -> np.ndarray:
        action = self.act(observation)
        return (action + self.config.noise * self.rng.standard_normal(action.shape)).clip(-1, 1)

    def imagine(self, model: Model, state: Tensor, noise: Tensor) -> Tensor:
        """Each particle's discounted return. `noise` is (horizon, particles, features).

        mean, std = model([s, controller(s)]). Their columns are [change of s, reward, terminated].
        s' = s + mean change + std of the change * noise_t,  so doubt spreads the particles
        return = sum of w_t * mean reward_t;  w_0 = 1;  w_(t+1) = w_t * gamma * (1 - ends_t)
        ends_t is the mean of terminated, clipped to [0, 1]
        """
        total, weight = torch.zeros_like(state[:, 0]), torch.ones_like(state[:, 0])
        for draw in noise:
            mean, std = model(torch.cat([state, self.controller(state)], 1))
            state = state + mean[:, :-2] + std[:, :-2] * draw
            total = total + weight * mean[:, -2]
            weight = weight * self.config.gamma * (1 - mean[:, -1].clamp(0, 1))
        return total

    @on_device
    def learn(self, model: Model, start: Tensor) -> Tensor:
        """Step the controller, and it alone, up the mean of `imagine`. Return that mean."""
        noise = torch.randn(self.config.horizon, *start.shape, device=start.device)
        gain = self.imagine(model, start, noise).mean()
        self.optimizer.step(torch.autograd.grad(-gain, self.optimizer.parameters))
        return gain.detach()
