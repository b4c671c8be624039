"""Recurrent replay with stored states and burn-in (Kapturowski et al. 2019, sections 2.3 and 3)."""

import copy

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor

from rlcourse.fast import Adam, on_device

from config import Config
from network import RecurrentQ
from rescaling import inverse_rescale, rescale
from sequences import Sequence


class Agent:
    def __init__(
        self, observations: Box, actions: Discrete, config: Config, rng: np.random.Generator
    ) -> None:
        self.config = config
        self.rng = rng
        self.actions = int(actions.n)
        self.state_size = 2 * config.hidden[-1]  # the LSTM's hidden state and its cell state
        recurrent = config.cell == "lstm"
        self.online = RecurrentQ(observations.shape[0], self.actions, config.hidden, recurrent)
        self.online.to(config.device)
        self.target = copy.deepcopy(self.online).to(config.device)
        self.optimizer = Adam(self.online.parameters(), lr=config.lr)
        self.epsilons = config.epsilon ** np.linspace(1, 8, config.num_envs)  # as in Ape-X

    def initial_state(self, rows: int) -> np.ndarray:
        return np.zeros((rows, self.state_size), np.float32)

    @torch.no_grad()
    def act(self, observation: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The greedy action and the next recurrent state, for each row."""
        device = self.config.device
        one_step = torch.as_tensor(observation, device=device).unsqueeze(1)  # (rows, 1, features)
        values, next_state = self.online(one_step, torch.as_tensor(state, device=device))
        action = values.numpy(force=True)[:, 0].argmax(1)
        return action, next_state.numpy(force=True)

    def explore(self, observation: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `act`, but epsilon-greedy, with a different epsilon for each environment."""
        greedy_action, next_state = self.act(observation, state)
        random_action = self.rng.integers(self.actions, size=len(observation))
        at_random = self.rng.random(len(observation)) < self.epsilons
        return np.where(at_random, random_action, greedy_action), next_state

    def burn_in(self, network: RecurrentQ, batch: Sequence) -> Tensor:
        """This network's recurrent state after each burn-in. No gradient flows through it.

        Run `network.unroll` over batch.burn_in, if that has any steps. Start from batch.state,
        or from zeros without config.stored_state. Where batch.first, the result is zeros.
        """
        state = batch.state if self.config.stored_state else torch.zeros_like(batch.state)
        if batch.burn_in.shape[1] > 0:
            with torch.no_grad():
                _, state = network.unroll(batch.burn_in, state)
        return state.masked_fill(batch.first.unsqueeze(1), 0.0)

    def td_target(self, batch: Sequence, online_values: Tensor, target_values: Tensor) -> Tensor:
        """The n-step Double DQN target, shape (batch, length). No gradient flows through it.

        The values are the two networks' Q-values at each row of batch.observation.
        y_t = h(reward_t + discount_t * h^-1(Q_target(s', a'))),  s' being row ahead_t
        a' = argmax_a Q_online(s', a);  h is `rescale`, or nothing without config.value_rescaling
        """
        with torch.no_grad():
            greedy_action = online_values.argmax(2, keepdim=True)
            greedy_value = target_values.gather(2, greedy_action).squeeze(2)
            next_value = greedy_value.gather(1, batch.ahead)
            if self.config.value_rescaling:
                return rescale(batch.reward + batch.discount * inverse_rescale(next_value))
            return batch.reward + batch.discount * next_value

    @on_device
    def learn(self, batch: Sequence, weights: Tensor) -> tuple[Tensor, Tensor]:
        """Take one gradient step. Return the loss and the TD errors, (batch, length).

        Each network does its own burn-in, and is then unrolled over batch.observation.
        loss = mean over all (batch, length) of weight * real * (y - Q_online(s, a))^2 / 2
        """
        online_state = self.burn_in(self.online, batch)
        online_values, _ = self.online(batch.observation, online_state)
        with torch.no_grad():
            target_state = self.burn_in(self.target, batch)
            target_values, _ = self.target(batch.observation, target_state)

        target = self.td_target(batch, online_values, target_values)
        value = online_values.gather(2, batch.action.unsqueeze(2)).squeeze(2)
        td_errors = (target - value) * batch.real  # masks out the padding
        loss = (weights.unsqueeze(1) * td_errors.square()).mean() / 2

        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.detach(), td_errors.detach()

    def sync_target(self) -> None:
        """Copy the online network's weights into the target network."""
        self.target.load_state_dict(self.online.state_dict())
