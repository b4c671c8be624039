"""Dreamer (Hafner et al. 2020, algorithm 1): learn the world, then learn to act inside that."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor

from rlcourse.fast import Adam, fast_update
from rlcourse.parts.polyak import polyak

from behaviour import Behaviour
from config import Config
from memory import Sequences
from world_model import WorldModel

FIGURES = (
    "image_loss",
    "reward_loss",
    "continuation_loss",
    "kl_loss",
    "critic_loss",
    "imagined_return",
)


class Agent:
    def __init__(self, observations: Box, actions: Box | Discrete, config: Config) -> None:
        self.config, self.discrete = config, isinstance(actions, Discrete)
        self.actions = int(actions.n) if isinstance(actions, Discrete) else actions.shape[0]
        self.model = WorldModel(observations, self.actions, config).to(config.device)
        self.behaviour = Behaviour(self.actions, self.discrete, config).to(config.device)
        self.model_optimizer = Adam(self.model.parameters(), config.lr, max_norm=100)
        actor, critic = self.behaviour.actor, self.behaviour.critic
        self.actor_optimizer = Adam(actor.parameters(), config.actor_lr, max_norm=1)
        self.critic_optimizer = Adam(critic.parameters(), config.critic_lr, max_norm=1)

    def initial_state(self, rows: int) -> np.ndarray:
        """Between steps, the agent keeps the model's state and then its own last action."""
        return np.zeros((rows, sum(self.model.rssm.sizes) + self.actions), np.float32)

    def act(self, observation: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.choose(observation, state, explore=False)

    def explore(self, observation: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.choose(observation, state, explore=True)

    @torch.no_grad()
    def choose(
        self, observation: np.ndarray, kept: np.ndarray, explore: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Take in a frame, and choose from the new state. Unless exploring, nothing is random."""
        frame, before = (torch.as_tensor(x, device=self.config.device) for x in (observation, kept))
        state, action = before[:, : -self.actions], before[:, -self.actions :]
        noise = (torch.randn if explore else torch.zeros)(len(kept), self.config.latent).to(state)
        state = self.model.rssm.observe(state, action, self.model.embed(frame), noise)[0]
        actor = self.behaviour.actor
        action = actor.sample(state)[0] if explore else actor.mode(state)
        kept = torch.cat([state, action], 1).numpy(force=True)
        vector = kept[:, -self.actions :]
        return vector.argmax(1) if self.discrete else vector.copy(), kept

    def slow_down(self, share: float) -> None:
        """Set each step size to this share of its first value."""
        self.model_optimizer.lr = share * self.config.lr
        self.critic_optimizer.lr = share * self.config.critic_lr
        self.actor_optimizer.lr = share * self.config.actor_lr

    @fast_update
    def learn(self, batch: Sequences) -> Tensor:
        """One step for the model on real sequences, then one each for the actor and the critic."""
        loss, states, parts = self.model.loss(batch)
        self.model_optimizer.step(torch.autograd.grad(loss, self.model_optimizer.parameters))

        start, ended = (  # counted from the last step, which has seen the most frames
            x.flip(0)[:: self.config.dream_every].flatten(0, 1)
            for x in (states.detach().unflatten(0, batch.first.shape), batch.terminated)
        )
        actor_loss, critic_loss, dreamt = self.behaviour.losses(self.model, start, (~ended).float())
        for_actor = torch.autograd.grad(actor_loss, self.actor_optimizer.parameters)
        for_critic = torch.autograd.grad(critic_loss, self.critic_optimizer.parameters)
        self.actor_optimizer.step(for_actor)
        self.critic_optimizer.step(for_critic)
        polyak(self.behaviour.target_critic, self.behaviour.critic, self.config.tau)
        return torch.stack([*parts, critic_loss, dreamt]).detach()  # the FIGURES
