"""PPO on extrinsic and intrinsic rewards (Burda et al. 2018, algorithm 1, sections 2.3 and 2.4)."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor, nn
from torch.nn.functional import mse_loss
from torch.nn.utils import clip_grad_norm_

from rlcourse.fast import Adam, fast_update, predict
from rlcourse.parts.clipping import clipped_loss, standardise
from rlcourse.parts.distributions import Categorical
from rlcourse.parts.gae import advantages
from rlcourse.parts.normalizer import Normalizer, RewardScaler
from rlcourse.parts.transitions import Steps

from bonuses import IntrinsicCuriosityModule, RandomNetworkDistillation
from config import Config
from memory import Samples
from network import EXTRINSIC, INTRINSIC, Network

OBSERVATION_CLIP = 5.0  # standard deviations, for the curiosity module's inputs


class Agent:
    def __init__(
        self, observations: Box, actions: Discrete, config: Config, rng: np.random.Generator
    ) -> None:
        self.config = config
        self.rng = rng
        features = observations.shape[0]
        num_actions = int(actions.n)
        self.network = Network(features, config.hidden, num_actions).to(config.device)
        self.distribution = Categorical(num_actions)
        self.optimizer = Adam(self.network.parameters(), lr=config.lr, eps=1e-5)

        self.curiosity: nn.Module
        if config.bonus == "rnd":
            self.curiosity = RandomNetworkDistillation(features, config.hidden, config.latent)
        else:
            self.curiosity = IntrinsicCuriosityModule(
                features, config.hidden, config.latent, num_actions
            )
        self.curiosity.to(config.device)
        trainable = [weight for weight in self.curiosity.parameters() if weight.requires_grad]
        self.bonus_optimizer = Adam(trainable, lr=config.bonus_lr)
        self.normalizer = Normalizer(observations.shape)
        self.bonus_scaler = RewardScaler(config.num_envs, config.bonus_gamma)

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The most probable action for each row of observations."""
        return self.distribution.mode(predict(self.network.actor, observation))

    def explore(self, observation: np.ndarray) -> np.ndarray:
        """A sample from the policy for each row of observations."""
        return self.distribution.sample(predict(self.network.actor, observation), self.rng)

    def flatten(self, column: Tensor) -> Tensor:
        """From (time, environments, ...) to (steps, ...), on the networks' device."""
        return column.flatten(0, 1).to(self.config.device)

    def normalize(self, observation: Tensor) -> Tensor:
        """A rollout's observations for the curiosity module: standardised, clipped, flattened."""
        standardised = torch.from_numpy(self.normalizer.scale(observation.numpy()))
        return self.flatten(standardised.clamp(-OBSERVATION_CLIP, OBSERVATION_CLIP))

    @torch.no_grad()
    def intrinsic_reward(self, rollout: Steps) -> np.ndarray:
        """Each step's scaled prediction error, as an array (time, environments).

        1. `self.normalizer` observes the next observations, as an array (steps, features).
        2. `self.curiosity` gives the prediction error. Its observations come from `self.normalize`,
           and its actions from `self.flatten`.
        3. `self.bonus_scaler` scales the error, as if no episode ever ended.
        """
        self.normalizer.observe(rollout.next_observation.flatten(0, 1).numpy())

        observation = self.normalize(rollout.observation)
        next_observation = self.normalize(rollout.next_observation)
        error, _ = self.curiosity(observation, self.flatten(rollout.action), next_observation)
        error = error.view(rollout.reward.shape).cpu().numpy()

        never_ended = np.zeros(error.shape, bool)
        return self.bonus_scaler.scale(error, never_ended)

    def two_advantages(
        self,
        rollout: Steps,
        intrinsic_reward: np.ndarray,
        value: np.ndarray,
        next_value: np.ndarray,
    ) -> np.ndarray:
        """GAE for each reward. The values and the result are (time, environments, 2).

        EXTRINSIC: with config.gamma, and episodic: it stops where episodes end, as usual.
        INTRINSIC: with config.bonus_gamma, and non-episodic: it runs on through the ends. Step t
            then bootstraps from the value at step t + 1, and only the last row from next_value.
        """
        extrinsic_advantage = advantages(
            reward=rollout.reward.numpy(),
            value=value[..., EXTRINSIC],
            next_value=next_value[..., EXTRINSIC],
            terminated=rollout.terminated.numpy(),
            truncated=rollout.truncated.numpy(),
            gamma=self.config.gamma,
            lam=self.config.lam,
        )

        following_value = np.concatenate([value[1:], next_value[-1:]])
        never = np.zeros(intrinsic_reward.shape, bool)
        intrinsic_advantage = advantages(
            reward=intrinsic_reward,
            value=value[..., INTRINSIC],
            next_value=following_value[..., INTRINSIC],
            terminated=never,
            truncated=never,
            gamma=self.config.bonus_gamma,
            lam=self.config.lam,
        )
        return np.stack([extrinsic_advantage, intrinsic_advantage], axis=2)

    @torch.no_grad()
    def prepare(self, rollout: Steps, intrinsic_reward: np.ndarray) -> Samples:
        """A rollout's advantages, returns and log-probabilities, before any update."""
        observation = self.flatten(rollout.observation)
        next_observation = self.flatten(rollout.next_observation)
        action = self.flatten(rollout.action)
        log_prob = self.distribution.log_prob(self.network.actor(observation), action)

        time, environments = rollout.reward.shape
        value = self.network.critic(observation).view(time, environments, 2).cpu().numpy()
        next_value = self.network.critic(next_observation).view(time, environments, 2).cpu().numpy()
        advantage = self.two_advantages(rollout, intrinsic_reward, value, next_value)
        returns = value + advantage
        combined = advantage[..., EXTRINSIC] + self.config.bonus_weight * advantage[..., INTRINSIC]

        return Samples(
            observation=observation,
            action=action,
            normalized_observation=self.normalize(rollout.observation),
            normalized_next_observation=self.normalize(rollout.next_observation),
            log_prob=log_prob,
            advantage=self.flatten(torch.tensor(combined, dtype=torch.float32)),
            returns=self.flatten(torch.tensor(returns, dtype=torch.float32)),
        )

    @fast_update
    def learn(self, batch: Samples) -> dict[str, Tensor]:
        """One gradient step of PPO, and one of the curiosity module.

        loss = clipped surrogate loss + mean of (V(s) - returns)^2 - entropy_weight * entropy
        """
        logits = self.network.actor(batch.observation)
        log_prob = self.distribution.log_prob(logits, batch.action)
        advantage = standardise(batch.advantage)
        policy_loss = clipped_loss(log_prob, batch.log_prob, advantage, self.config.clip)
        value_loss = mse_loss(self.network.critic(batch.observation), batch.returns)  # both heads
        entropy = self.distribution.entropy(logits).mean()
        loss = policy_loss + value_loss - self.config.entropy_weight * entropy

        self.optimizer.zero_grad()
        loss.backward()
        if self.config.max_norm > 0:
            clip_grad_norm_(self.network.parameters(), self.config.max_norm)
        self.optimizer.step()

        error, losses = self.curiosity(
            batch.normalized_observation, batch.action, batch.normalized_next_observation
        )
        curiosity_loss = losses.mean()

        self.bonus_optimizer.zero_grad()
        curiosity_loss.backward()
        self.bonus_optimizer.step()

        return {
            "value_loss": value_loss.detach(),
            "entropy": entropy.detach(),
            "prediction_error": error.detach().mean(),
        }
