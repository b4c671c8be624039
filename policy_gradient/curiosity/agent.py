"""PPO on two streams of reward (Burda et al. 2018, algorithm 1 and sections 2.3 and 2.4)."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor
from torch.nn.functional import mse_loss

from rlcourse.fast import Adam, fast_update, predict
from rlcourse.parts.clipping import clipped_loss, standardise
from rlcourse.parts.distributions import Categorical
from rlcourse.parts.gae import advantages
from rlcourse.parts.normalizer import Normalizer, RewardScaler
from rlcourse.parts.transitions import Steps

from bonuses import BONUSES
from config import Config
from memory import Samples
from network import Network

FIGURES = ("value_loss", "entropy", "surprise")
LIMIT = 5.0  # standard deviations, for what the bonus sees


class Agent:
    def __init__(
        self, observations: Box, actions: Discrete, config: Config, rng: np.random.Generator
    ) -> None:
        self.config, self.rng = config, rng
        sizes, count = (observations.shape[0], *config.hidden), int(actions.n)
        self.network, self.distribution = (
            Network(sizes, count).to(config.device),
            Categorical(count),
        )
        self.optimizer = Adam(self.network.parameters(), config.lr, config.max_norm, eps=1e-5)

        self.curiosity = BONUSES[config.bonus](sizes, count, config.latent).to(config.device)
        trained = [weight for weight in self.curiosity.parameters() if weight.requires_grad]
        self.bonus_optimizer = Adam(trained, config.bonus_lr)
        self.normalizer = Normalizer(observations.shape)
        self.bonus_scaler = RewardScaler(config.num_envs, config.bonus_gamma)

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The likeliest action for each row of observations."""
        return self.distribution.mode(predict(self.network.actor, observation))

    def explore(self, observation: np.ndarray) -> np.ndarray:
        """A draw from the policy for each row of observations."""
        return self.distribution.sample(predict(self.network.actor, observation), self.rng)

    def bonus_inputs(self, rollout: Steps) -> list[Tensor]:
        """The normalised observations, the actions and the normalised next ones, step by step."""
        before, after = (
            torch.from_numpy(self.normalizer.scale(x.numpy())).clamp(-LIMIT, LIMIT)
            for x in (rollout.observation, rollout.next_observation)
        )
        return [x.flatten(0, 1).to(self.config.device) for x in (before, rollout.action, after)]

    @torch.no_grad()
    def bonus(self, rollout: Steps) -> np.ndarray:
        """Each step's surprise, as an array (time, environments) of a steady size.

        First `self.normalizer` observes the next observations. Then `self.curiosity` reads
        `self.bonus_inputs`, and `self.bonus_scaler` scales its surprise as if no episode ended.
        """
        self.normalizer.observe(rollout.next_observation.flatten(0, 1).numpy())
        surprise = self.curiosity(*self.bonus_inputs(rollout))[0].view(rollout.reward.shape)
        return self.bonus_scaler.scale(surprise.numpy(force=True), np.zeros(surprise.shape, bool))

    def two_advantages(
        self, rollout: Steps, bonus: np.ndarray, value: np.ndarray, next_value: np.ndarray
    ) -> np.ndarray:
        """GAE for each stream. The values and the result are (time, environments, 2).

        0, the reward: with config.gamma, and stopping where episodes end, as ever
        1, the bonus: with config.bonus_gamma, and running on through the ends. What follows step t
           is then the observation of step t + 1, so next_value is used only after the last row.
        """
        reward, terminated, truncated = (
            x.numpy() for x in (rollout.reward, rollout.terminated, rollout.truncated)
        )
        config, never = self.config, np.zeros_like(terminated)
        values = value[..., 0], next_value[..., 0]
        extrinsic = advantages(reward, *values, terminated, truncated, config.gamma, config.lam)
        values = value[..., 1], np.concatenate([value[1:, :, 1], next_value[-1:, :, 1]])
        intrinsic = advantages(bonus, *values, never, never, config.bonus_gamma, config.lam)
        return np.stack([extrinsic, intrinsic], 2)

    @torch.no_grad()
    def prepare(self, rollout: Steps, bonus: np.ndarray) -> Samples:
        """Judge a rollout with the weights that played it, before any update changes them."""
        observation, following = (
            x.flatten(0, 1).to(self.config.device)
            for x in (rollout.observation, rollout.next_observation)
        )
        value, next_value = (
            self.network.critic(x).view(*bonus.shape, 2).numpy(force=True)
            for x in (observation, following)
        )
        advantage = self.two_advantages(rollout, bonus, value, next_value)
        both = advantage[..., 0] + self.config.bonus_weight * advantage[..., 1]

        before, action, after = self.bonus_inputs(rollout)
        log_prob = self.distribution.log_prob(self.network.actor(observation), action)
        targets = [torch.tensor(x).flatten(0, 1).to(log_prob) for x in (both, value + advantage)]
        return Samples(observation, action, before, after, log_prob, *targets)

    @fast_update
    def learn(self, batch: Samples) -> Tensor:
        """One step of PPO, and one step towards being less surprised."""
        logits = self.network.actor(batch.observation)
        log_prob = self.distribution.log_prob(logits, batch.action)
        loss = clipped_loss(
            log_prob, batch.log_prob, standardise(batch.advantage), self.config.clip
        )
        value_loss = mse_loss(self.network.critic(batch.observation), batch.returns)
        entropy = self.distribution.entropy(logits).mean()
        loss = loss + value_loss - self.config.entropy_weight * entropy
        self.optimizer.step(torch.autograd.grad(loss, self.optimizer.parameters))

        surprise, losses = self.curiosity(batch.before, batch.action, batch.after)
        gradients = torch.autograd.grad(losses.mean(), self.bonus_optimizer.parameters)
        self.bonus_optimizer.step(gradients)
        return torch.stack([value_loss, entropy, surprise.mean()]).detach()
