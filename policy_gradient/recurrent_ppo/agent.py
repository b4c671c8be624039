"""PPO with a recurrent network, trained by truncated backpropagation through time."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor
from torch.nn.functional import mse_loss

from rlcourse.fast import Adam, fast_update, on_device
from rlcourse.parts.clipping import clipped_loss, standardise
from rlcourse.parts.gae import advantages
from rlcourse.parts.normalizer import Normalizer
from rlcourse.parts.transitions import Steps

from config import Config
from memory import Samples, cut
from network import Network


class Agent:
    def __init__(
        self, observations: Box, actions: Box | Discrete, config: Config, rng: np.random.Generator
    ) -> None:
        self.config, self.rng = config, rng
        self.network = Network(observations, actions, config.hidden, config.std, config.cell)
        self.network.to(config.device)
        self.distribution = self.network.distribution
        self.optimizer = Adam(self.network.parameters(), config.lr, config.max_norm, eps=1e-5)
        self.normalizer = Normalizer(observations.shape) if config.normalize else None

    def inputs(self, observation: np.ndarray) -> Tensor:
        scaled = self.normalizer.scale(observation) if self.normalizer else observation
        return torch.as_tensor(scaled, device=self.config.device)

    def initial_state(self, rows: int) -> np.ndarray:
        return np.zeros((rows, self.network.state_size), np.float32)

    @torch.no_grad()
    def look(self, observation: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distribution's inputs and the new state, for each row."""
        new = self.network(self.inputs(observation), torch.as_tensor(state).to(self.config.device))
        outputs = self.network.policy_head(new[:, : self.network.width])
        return outputs.numpy(force=True), new.numpy(force=True)

    def act(self, observation: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The likeliest action and the new state, for each row."""
        outputs, state = self.look(observation, state)
        return self.distribution.mode(outputs), state

    def explore(self, observation: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A draw from the policy and the new state, for each row."""
        outputs, state = self.look(observation, state)
        return self.distribution.sample(outputs, self.rng), state

    @on_device  # and in the precision that updates use
    def judge(
        self, observation: Tensor, next_observation: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """For a flat batch of steps: the distribution's inputs, the value and the next value.

        h = self.network(observation, state);  the first two are self.network.heads(h)
        The next value is read from self.network(next_observation, h). No mask applies: at a time
        limit, next_observation is still part of the old episode.
        """
        after = self.network(observation, state)
        outputs, value = self.network.heads(after)
        return outputs, value, self.network.heads(self.network(next_observation, after))[1]

    @torch.no_grad()
    def prepare(self, rollout: Steps, states: np.ndarray) -> Samples:
        """Judge a rollout with the weights that played it, and cut it into sequences."""
        observation, next_observation = (
            self.inputs(x.flatten(0, 1).numpy())
            for x in (rollout.observation, rollout.next_observation)
        )
        action, state, ended = (
            torch.as_tensor(x, device=self.config.device).flatten(0, 1)
            for x in (rollout.action, states, rollout.terminated | rollout.truncated)
        )
        outputs, value, next_value = self.judge(observation, next_observation, state)
        columns = rollout.reward, value, next_value, rollout.terminated, rollout.truncated
        reward, now, following, terminated, truncated = (
            x.view_as(rollout.reward).numpy(force=True) for x in columns
        )
        gamma, lam = self.config.gamma, self.config.lam
        estimate = advantages(reward, now, following, terminated, truncated, gamma, lam)
        advantage = torch.from_numpy(estimate).flatten().to(self.config.device)
        log_prob = self.distribution.log_prob(outputs, action)
        flat = observation, state, ended, action, log_prob, advantage, value + advantage
        in_time = (x.unflatten(0, rollout.reward.shape) for x in flat)
        return Samples(*[cut(x, self.config.sequence_length) for x in in_time])

    def replay(self, batch: Samples) -> tuple[Tensor, Tensor]:
        """Run the present weights along each sequence, and return the `heads` of all its steps.

        states = unroll(body(observation), the stored state of the first step, ended)
        Flatten time and sequences into one axis, time first, before the heads.
        """
        features = self.network.body(batch.observation)
        states = self.network.unroll(features, batch.state[0], batch.ended)
        return self.network.heads(states.flatten(0, 1))

    @fast_update
    def learn(self, batch: Samples) -> tuple[Tensor, Tensor, Tensor]:
        """One step on PPO's loss. Return the value's loss, the entropy and a KL estimate."""
        outputs, value = self.replay(batch)
        batch = Samples(*[column.flatten(0, 1) for column in batch])
        log_prob = self.distribution.log_prob(outputs, batch.action)
        loss = clipped_loss(
            log_prob, batch.log_prob, standardise(batch.advantage), self.config.clip
        )
        value_loss = mse_loss(value, batch.returns)
        entropy = self.distribution.entropy(outputs).mean()
        loss = loss + self.config.value_weight * value_loss - self.config.entropy_weight * entropy
        self.optimizer.step(torch.autograd.grad(loss, self.optimizer.parameters))
        kl = 0.5 * mse_loss(log_prob.detach(), batch.log_prob)  # from the old policy, roughly
        return value_loss.detach(), entropy.detach(), kl
