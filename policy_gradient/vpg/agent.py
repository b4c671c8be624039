"""REINFORCE (Williams 1992) with reward-to-go and a learned baseline."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor
from torch.nn.functional import mse_loss

from rlcourse.fast import Adam, on_device, predict

from config import Config
from memory import Samples
from network import Network


class Agent:
    def __init__(
        self, observations: Box, actions: Box | Discrete, config: Config, rng: np.random.Generator
    ) -> None:
        self.config = config
        self.rng = rng
        self.network = Network(observations, actions, config.hidden, config.std).to(config.device)
        self.distribution = self.network.distribution
        policy_parameters = list(self.network.actor.parameters())
        policy_parameters += self.distribution.parameters()  # a Gaussian's log_std
        self.optimizer = Adam(policy_parameters, lr=config.lr)
        self.value_optimizer = Adam(self.network.critic.parameters(), lr=config.critic_lr)

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The most likely action for each row of observations."""
        outputs = predict(self.network.actor, observation)
        return self.distribution.mode(outputs)

    def explore(self, observation: np.ndarray) -> np.ndarray:
        """An action sampled from the policy for each row of observations."""
        outputs = predict(self.network.actor, observation)
        return self.distribution.sample(outputs, self.rng)

    def value(self, observation: np.ndarray) -> float:
        """V(s) of one observation, or 0 if no value function is learned."""
        if not self.config.value_baseline:
            return 0.0
        return predict(self.network.critic, observation[None]).item()

    def advantage(self, samples: Samples) -> Tensor:
        """How much better each step turned out than expected. No gradient flows through it.

        A_t = G_t - V(s_t) if config.value_baseline, and otherwise G_t
        """
        if not self.config.value_baseline:
            return samples.returns
        with torch.no_grad():
            return samples.returns - self.network.value(samples.observation)

    @on_device
    def learn_policy(self, samples: Samples) -> tuple[Tensor, Tensor]:
        """Take one gradient step on the policy. Return the loss and the mean entropy.

        loss = -mean of log pi(a_t | s_t) * A_t,  whose gradient is minus the policy gradient
        """
        outputs = self.network.actor(samples.observation)
        log_prob = self.distribution.log_prob(outputs, samples.action)
        advantage = self.advantage(samples)
        policy_loss = -(log_prob * advantage).mean()

        self.optimizer.zero_grad()
        policy_loss.backward()
        self.optimizer.step()

        entropy = self.distribution.entropy(outputs).mean()  # only a metric here
        return policy_loss.detach(), entropy.detach()

    @on_device
    def learn_value(self, samples: Samples) -> Tensor:
        """Take one gradient step on the value function, and return the loss.

        loss = mean of (G_t - V(s_t))^2
        """
        value = self.network.value(samples.observation)
        value_loss = mse_loss(value, samples.returns)

        self.value_optimizer.zero_grad()
        value_loss.backward()
        self.value_optimizer.step()
        return value_loss.detach()
