"""Dreamer (Hafner et al. 2020, algorithm 1): dynamics learning, then behaviour learning."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor
from torch.nn.utils import clip_grad_norm_

from rlcourse.fast import Adam, fast_update
from rlcourse.parts.polyak import polyak

from behaviour import Behaviour
from config import Config
from memory import Sequences
from world_model import WorldModel


class Agent:
    model_max_norm = 100.0  # for gradient clipping
    actor_critic_max_norm = 1.0

    def __init__(self, observations: Box, actions: Box | Discrete, config: Config) -> None:
        self.config = config
        self.discrete = isinstance(actions, Discrete)
        self.actions = int(actions.n) if isinstance(actions, Discrete) else actions.shape[0]
        self.model = WorldModel(observations, self.actions, config).to(config.device)
        self.behaviour = Behaviour(self.actions, self.discrete, config).to(config.device)
        self.model_optimizer = Adam(self.model.parameters(), lr=config.lr)
        self.actor_optimizer = Adam(self.behaviour.actor.parameters(), lr=config.actor_lr)
        self.critic_optimizer = Adam(self.behaviour.critic.parameters(), lr=config.critic_lr)

    def initial_state(self, rows: int) -> np.ndarray:
        """Between steps, the agent carries the model's state and then its own last action."""
        return np.zeros((rows, self.model.rssm.state_size + self.actions), np.float32)

    def act(self, observation: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.policy(observation, state, explore=False)

    def explore(self, observation: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.policy(observation, state, explore=True)

    @torch.no_grad()
    def policy(
        self, observation: np.ndarray, carry: np.ndarray, explore: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Infer the posterior state, and act from it. Unless exploring, nothing is random."""
        device = self.config.device
        previous = torch.as_tensor(carry, device=device)
        previous_state = previous[:, : -self.actions]
        previous_action = previous[:, -self.actions :]

        if explore:
            noise = torch.randn(len(carry), self.config.latent)
        else:
            noise = torch.zeros(len(carry), self.config.latent)
        embedding = self.model.embed(torch.as_tensor(observation, device=device))
        rssm = self.model.rssm
        state, _ = rssm.observe(previous_state, previous_action, embedding, noise.to(device))

        if explore:
            action, _ = self.behaviour.actor.sample(state)
        else:
            action = self.behaviour.actor.mode(state)

        carry = torch.cat([state, action], 1).numpy(force=True)
        action_vector = carry[:, -self.actions :]
        if self.discrete:
            return action_vector.argmax(1), carry
        return action_vector.copy(), carry

    @fast_update
    def learn(self, batch: Sequences) -> dict[str, Tensor]:
        """One gradient step for the world model, then one each for the actor and the critic."""
        states, model_metrics = self.learn_dynamics(batch)
        behaviour_metrics = self.learn_behaviour(states, batch.terminated)
        return model_metrics | behaviour_metrics

    def learn_dynamics(self, batch: Sequences) -> tuple[Tensor, dict[str, Tensor]]:
        """Train the world model on real sequences. Return their posterior states and metrics."""
        model_loss, states, metrics = self.model.loss(batch)

        self.model_optimizer.zero_grad()
        model_loss.backward()
        clip_grad_norm_(self.model.parameters(), self.model_max_norm)
        self.model_optimizer.step()
        return states.detach(), metrics

    def learn_behaviour(self, states: Tensor, terminated: Tensor) -> dict[str, Tensor]:
        """Train the actor and the critic on imagination rollouts from (time, batch) states."""
        actor, critic = self.behaviour.actor, self.behaviour.critic

        # Count back from each sequence's last state, which has had the most observations.
        every = self.config.dream_every
        start = states.flip(0)[::every].flatten(0, 1)
        alive = (~terminated).flip(0)[::every].flatten().float()
        actor_loss, critic_loss, imagined_return = self.behaviour.losses(self.model, start, alive)

        self.actor_optimizer.zero_grad()
        actor_loss.backward(inputs=list(actor.parameters()))  # through the model, not into it
        clip_grad_norm_(actor.parameters(), self.actor_critic_max_norm)
        self.actor_optimizer.step()

        self.critic_optimizer.zero_grad()
        critic_loss.backward()
        clip_grad_norm_(critic.parameters(), self.actor_critic_max_norm)
        self.critic_optimizer.step()

        polyak(self.behaviour.target_critic, critic, self.config.tau)
        return {"critic_loss": critic_loss.detach(), "imagined_return": imagined_return}
