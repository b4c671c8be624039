"""PPO with a recurrent network, trained by truncated backpropagation through time."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor
from torch.nn.functional import mse_loss
from torch.nn.utils import clip_grad_norm_

from rlcourse.fast import Adam, fast_update, on_device
from rlcourse.parts.clipping import clipped_loss, standardise
from rlcourse.parts.gae import advantages
from rlcourse.parts.normalizer import Normalizer
from rlcourse.parts.transitions import Steps

from config import Config
from memory import Samples, to_sequences
from network import Network


class Agent:
    def __init__(
        self, observations: Box, actions: Box | Discrete, config: Config, rng: np.random.Generator
    ) -> None:
        self.config = config
        self.rng = rng
        self.network = Network(observations, actions, config.hidden, config.std, config.cell)
        self.network.to(config.device)
        self.distribution = self.network.distribution
        self.optimizer = Adam(self.network.parameters(), lr=config.lr, eps=1e-5)
        self.normalizer = Normalizer(observations.shape) if config.normalize else None

    def normalize(self, observation: np.ndarray) -> Tensor:
        if self.normalizer is not None:
            observation = self.normalizer.scale(observation)
        return torch.as_tensor(observation, device=self.config.device)

    def initial_state(self, rows: int) -> np.ndarray:
        return np.zeros((rows, self.network.state_size), np.float32)

    @torch.no_grad()
    def policy(self, observation: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distribution's inputs and the new hidden state, for each row."""
        old_state = torch.as_tensor(state, device=self.config.device)
        new_state = self.network(self.normalize(observation), old_state)
        outputs = self.network.policy_head(self.network.cell_output(new_state))
        return outputs.numpy(force=True), new_state.numpy(force=True)

    def act(self, observation: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The most likely action and the new hidden state, for each row."""
        outputs, state = self.policy(observation, state)
        return self.distribution.mode(outputs), state

    def explore(self, observation: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An action sampled from the policy and the new hidden state, for each row."""
        outputs, state = self.policy(observation, state)
        return self.distribution.sample(outputs, self.rng), state

    @on_device  # and in the precision that updates use
    def evaluate_steps(
        self, observation: Tensor, next_observation: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """For a flat batch of steps: the distribution's inputs, the value and the next value.

        h = self.network(observation, state);  the first two are self.network.heads(h)
        The next value is read from self.network(next_observation, h). No mask applies: at a time
        limit, next_observation is still part of the old episode.
        """
        new_state = self.network(observation, state)
        outputs, value = self.network.heads(new_state)
        next_state = self.network(next_observation, new_state)
        _, next_value = self.network.heads(next_state)
        return outputs, value, next_value

    @torch.no_grad()
    def prepare(self, rollout: Steps, states: np.ndarray) -> Samples:
        """Compute what stays fixed over the epochs, with the weights that collected the rollout."""
        device = self.config.device
        length, environments = rollout.reward.shape

        # With its stored hidden state, each step can be one row of a flat batch.
        observation = self.normalize(rollout.observation.flatten(0, 1).numpy())
        next_observation = self.normalize(rollout.next_observation.flatten(0, 1).numpy())
        state = torch.as_tensor(states, device=device).flatten(0, 1)
        action = rollout.action.flatten(0, 1).to(device)
        ended = (rollout.terminated | rollout.truncated).flatten().to(device)
        old_outputs, value, next_value = self.evaluate_steps(observation, next_observation, state)
        old_log_prob = self.distribution.log_prob(old_outputs, action)

        # GAE runs along time, so it takes (time, environments).
        gae = advantages(
            reward=rollout.reward.numpy(),
            value=value.view(length, environments).numpy(force=True),
            next_value=next_value.view(length, environments).numpy(force=True),
            terminated=rollout.terminated.numpy(),
            truncated=rollout.truncated.numpy(),
            gamma=self.config.gamma,
            lam=self.config.lam,
        )
        advantage = torch.as_tensor(gae.ravel(), device=device)
        returns = value + advantage

        def sequences(flat: Tensor) -> Tensor:
            by_time = flat.unflatten(0, (length, environments))
            return to_sequences(by_time, self.config.sequence_length)

        return Samples(
            observation=sequences(observation),
            state=sequences(state),
            ended=sequences(ended),
            action=sequences(action),
            old_log_prob=sequences(old_log_prob),
            advantage=sequences(advantage),
            returns=sequences(returns),
        )

    def evaluate_sequences(self, batch: Samples) -> tuple[Tensor, Tensor]:
        """Run the current weights along each sequence, and return the `heads` of all its steps.

        states = unroll(body(observation), the stored state of the first step, ended)
        Flatten time and sequences into one axis, time first, before the heads.
        """
        features = self.network.body(batch.observation)
        states = self.network.unroll(features, batch.state[0], batch.ended)
        return self.network.heads(states.flatten(0, 1))

    @fast_update
    def learn(self, batch: Samples) -> dict[str, Tensor]:
        """Take one gradient step on PPO's loss, and return the metrics."""
        outputs, value = self.evaluate_sequences(batch)  # flat, so flatten the rest to match
        action = batch.action.flatten(0, 1)
        old_log_prob = batch.old_log_prob.flatten()
        advantage = standardise(batch.advantage.flatten(), self.config.advantage_epsilon)
        returns = batch.returns.flatten()

        log_prob = self.distribution.log_prob(outputs, action)
        policy_loss = clipped_loss(log_prob, old_log_prob, advantage, self.config.clip)
        value_loss = mse_loss(value, returns)
        entropy = self.distribution.entropy(outputs).mean()
        entropy_bonus = self.config.entropy_weight * entropy
        loss = policy_loss + self.config.value_weight * value_loss - entropy_bonus

        self.optimizer.zero_grad()
        loss.backward()
        if self.config.max_norm > 0:
            parameters = self.optimizer.param_groups[0]["params"]  # quicker than .parameters()
            clip_grad_norm_(parameters, self.config.max_norm)
        self.optimizer.step()

        # Half the mean squared log-ratio approximates the KL divergence from the old policy.
        kl = 0.5 * mse_loss(log_prob.detach(), old_log_prob)
        return {"value_loss": value_loss.detach(), "entropy": entropy.detach(), "kl": kl}
