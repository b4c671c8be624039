"""Recurrent replay with stored states and burn-in (Kapturowski et al. 2019, sections 2.3 and 3)."""

import copy

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor

from rlcourse.fast import Adam, on_device

from config import Config
from network import RecurrentQ
from rescaling import squash, unsquash
from sequences import Sequence


class Agent:
    def __init__(
        self, observations: Box, actions: Discrete, config: Config, rng: np.random.Generator
    ) -> None:
        self.config, self.rng = config, rng
        self.actions, self.state_size = int(actions.n), 2 * config.hidden[-1]
        sizes = observations.shape[0], self.actions, config.hidden
        self.online = RecurrentQ(*sizes, config.cell == "lstm").to(config.device)
        self.target = copy.deepcopy(self.online).to(config.device)
        self.optimizer = Adam(self.online.parameters(), config.lr)
        self.epsilons = config.epsilon ** np.linspace(1, 8, config.num_envs)  # as in Ape-X

    def initial_state(self, rows: int) -> np.ndarray:
        return np.zeros((rows, self.state_size), np.float32)

    @torch.no_grad()
    def act(self, observation: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The greedy action and the new state, for each row."""
        seen, before = (torch.as_tensor(x, device=self.config.device) for x in (observation, state))
        values, after = self.online(seen[:, None], before)
        return values.numpy(force=True)[:, 0].argmax(1), after.numpy(force=True)

    def explore(self, observation: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `act`, but each environment takes a random action with its own epsilon."""
        greedy, state = self.act(observation, state)
        random = self.rng.integers(self.actions, size=len(greedy))
        return np.where(self.rng.random(len(greedy)) < self.epsilons, random, greedy), state

    def burn_in(self, network: RecurrentQ, batch: Sequence) -> Tensor:
        """The state in which this network starts each sequence. No gradient flows through it.

        Let `network.remember` read batch.burn_in, if that has any steps. Start from batch.state,
        or from zeros without config.stored_state. Where batch.first, the result is zeros.
        """
        state = batch.state * self.config.stored_state
        if batch.burn_in.shape[1]:
            with torch.no_grad():
                state = network.remember(batch.burn_in, state)[1]
        return state * ~batch.first[:, None]

    def td_target(self, batch: Sequence, online: Tensor, target: Tensor) -> Tensor:
        """What each Q(s, a) should be, (batch, length). No gradient flows through it.

        `online` and `target` are the networks' Q-values at each row of batch.observation.
        y_t = h(reward_t + discount_t * h^-1(Q_target(s', a'))),  s' being row ahead_t
        a' = argmax_a Q_online(s', a);  h is `squash`, or nothing without config.value_rescaling
        """
        chosen = target.detach().gather(2, online.argmax(2, keepdim=True)).squeeze(2)
        next_value = chosen.gather(1, batch.ahead)
        if self.config.value_rescaling:
            return squash(batch.reward + batch.discount * unsquash(next_value))
        return batch.reward + batch.discount * next_value

    @on_device
    def learn(self, batch: Sequence, weights: Tensor) -> tuple[Tensor, Tensor]:
        """Take one gradient step. Return the loss and the TD errors, (batch, length).

        Each network burns in for itself, and then reads batch.observation.
        loss = mean over all (batch, length) of weight * real * (y - Q_online(s, a))^2 / 2
        """
        online = self.online(batch.observation, self.burn_in(self.online, batch))[0]
        with torch.no_grad():
            target = self.target(batch.observation, self.burn_in(self.target, batch))[0]
        value = online.gather(2, batch.action.unsqueeze(2)).squeeze(2)
        td_errors = (self.td_target(batch, online, target) - value) * batch.real
        loss = (weights[:, None] * td_errors.square()).mean() / 2
        self.optimizer.step(torch.autograd.grad(loss, self.optimizer.parameters))
        return loss.detach(), td_errors.detach()

    def sync_target(self) -> None:
        self.target.load_state_dict(self.online.state_dict())
