# Synced copy of policy_gradient/sac/agent.py; edit that file.
"""Soft actor-critic with a learned temperature (Haarnoja et al. 2018b, algorithm 1)."""

import copy
import math

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from rlcourse.fast import Adam, fast_update, predict
from rlcourse.parts.polyak import polyak
from rlcourse.parts.transitions import Batch

import network
from config import Config
from squash import LOG_STD_MAX, LOG_STD_MIN, squashed_sample


class Agent:
    autotune = True  # whether the temperature is learned

    def __init__(
        self, observations: Box, actions: Box, config: Config, rng: np.random.Generator
    ) -> None:
        self.config = config
        self.rng = rng
        features = observations.shape[0]
        action_size = actions.shape[0]

        self.actor = network.actor(features, action_size, config.hidden).to(config.device)
        critic1 = network.Critic(features, action_size, config.hidden)
        critic2 = network.Critic(features, action_size, config.hidden)
        self.critics = nn.ModuleList([critic1, critic2]).to(config.device)
        self.target_critics = copy.deepcopy(self.critics)
        self.log_alpha = nn.Parameter(torch.tensor(math.log(config.alpha), device=config.device))
        self.target_entropy = -float(action_size)

        self.actor_optimizer = Adam([*self.actor.parameters(), self.log_alpha], lr=config.lr)
        self.critic_optimizer = Adam(self.critics.parameters(), lr=config.lr)

    def gaussian(self, observation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation, before the tanh, for each row of observations."""
        outputs = predict(self.actor, observation)
        action_size = outputs.shape[1] // 2
        mean = outputs[:, :action_size]
        log_std = outputs[:, action_size:].clip(LOG_STD_MIN, LOG_STD_MAX)
        return mean, np.exp(log_std)

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The deterministic action, tanh(mean), for each row of observations."""
        mean, _ = self.gaussian(observation)
        return np.tanh(mean)

    def explore(self, observation: np.ndarray) -> np.ndarray:
        """A sample from the policy, which needs no added exploration noise.

        a = tanh(mean + std * N(0, 1)),  with `self.gaussian`
        """
        mean, std = self.gaussian(observation)
        noise = self.rng.standard_normal(mean.shape)
        return np.tanh(mean + std * noise)

    def sample(self, observation: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """As `explore`, but with gradients and with the action's log-probability."""
        mean, log_std = self.actor(observation).chunk(2, dim=1)
        log_std = log_std.clamp(LOG_STD_MIN, LOG_STD_MAX)
        return squashed_sample(mean, log_std, noise)

    def alpha(self) -> Tensor:
        """The temperature, which weights the entropy bonus. No gradient flows through it."""
        if self.config.entropy:
            return self.log_alpha.detach().exp()
        return torch.zeros_like(self.log_alpha)

    def td_target(self, batch: Batch, noise: Tensor) -> Tensor:
        """The TD target from the soft Bellman equation, shape (batch,), with no gradient.

        a', log pi(a'|s') = self.sample(s', noise)                              equations 3 and 5
        y = r + gamma * (1 - terminated) * (min Q_target(s', a') - alpha * log pi(a'|s'))
        """
        with torch.no_grad():
            next_action, next_log_prob = self.sample(batch.next_observation, noise)
            next_q1 = self.target_critics[0](batch.next_observation, next_action)
            next_q2 = self.target_critics[1](batch.next_observation, next_action)
            next_value = torch.minimum(next_q1, next_q2) - self.alpha() * next_log_prob
            return batch.reward + self.config.gamma * ~batch.terminated * next_value

    def actor_loss(self, batch: Batch, noise: Tensor) -> tuple[Tensor, Tensor]:
        """The loss, and the log-probabilities (batch,) of the actions that it sampled.

        loss = mean of alpha * log pi(a|s) - min Q(s, a),  a = self.sample(s, noise)   equation 9
        """
        action, log_prob = self.sample(batch.observation, noise)
        q1 = self.critics[0](batch.observation, action)
        q2 = self.critics[1](batch.observation, action)
        loss = (self.alpha() * log_prob - torch.minimum(q1, q2)).mean()
        return loss, log_prob

    def alpha_loss(self, log_prob: Tensor) -> Tensor:
        """Raise alpha while the entropy is under its target. This must not train the actor.

        loss = -log_alpha * mean (log pi(a|s) + target_entropy)           equation 18, in log alpha
        """
        return -self.log_alpha * (log_prob.detach().mean() + self.target_entropy)

    @fast_update
    def learn(self, batch: Batch) -> dict[str, Tensor]:
        """Update the critics, then the actor and the temperature together, then the targets.

        critic loss = sum over the two critics of mean (y - Q(s, a))^2                equation 5
        `self.actor_optimizer` holds log_alpha too. Add `alpha_loss` to the actor's loss only with
        `config.entropy` and `self.autotune`. polyak(target, online, tau) updates a target network.
        Each sample takes fresh N(0, 1) noise. Return the detached metrics "critic_loss",
        "actor_loss", "entropy" (which is -mean log pi) and "alpha".
        """
        target = self.td_target(batch, torch.randn_like(batch.action))
        q1 = self.critics[0](batch.observation, batch.action)
        q2 = self.critics[1](batch.observation, batch.action)
        critic_loss = mse_loss(q1, target) + mse_loss(q2, target)

        self.critic_optimizer.zero_grad()
        critic_loss.backward()
        self.critic_optimizer.step()

        actor_loss, log_prob = self.actor_loss(batch, torch.randn_like(batch.action))
        loss = actor_loss
        if self.config.entropy and self.autotune:
            loss = loss + self.alpha_loss(log_prob)

        self.actor_optimizer.zero_grad()
        loss.backward(inputs=[*self.actor.parameters(), self.log_alpha])  # not the critics'
        self.actor_optimizer.step()

        polyak(self.target_critics, self.critics, self.config.tau)
        return {
            "critic_loss": critic_loss.detach(),
            "actor_loss": actor_loss.detach(),
            "entropy": -log_prob.detach().mean(),
            "alpha": self.alpha(),
        }
