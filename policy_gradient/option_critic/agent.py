"""The option-critic (Bacon et al. 2017), in the actor-critic form of Harb et al. 2018."""

from typing import NamedTuple

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from scipy.special import expit as sigmoid
from torch import Tensor
from torch.nn.functional import mse_loss

from rlcourse.fast import Adam, fast_update, predict
from rlcourse.parts.distributions import Categorical
from rlcourse.parts.gae import advantages

from config import Config
from endings import Endings
from memory import NONE, OptionRollout
from network import Network

FIGURES = ("value_loss", "entropy", "beta")


class Samples(NamedTuple):
    observation: Tensor  # (steps, features)
    next_observation: Tensor
    option: Tensor  # (steps,), like all below
    action: Tensor
    advantage: Tensor  # of the action, within its option
    returns: Tensor  # the target for Q(s, o)
    staying: Tensor  # the advantage of not ending the option in the next state


class Agent:
    def __init__(
        self, observations: Box, actions: Discrete, config: Config, rng: np.random.Generator
    ) -> None:
        self.config, self.rng = config, rng
        sizes, count = (observations.shape[0], *config.hidden), int(actions.n)
        self.network = Network(sizes, config.options, count).to(config.device)
        self.distribution = Categorical(count)
        self.optimizers = [
            Adam(self.network.actor.parameters(), config.lr, eps=1e-5),
            Adam(self.network.critic.parameters(), config.critic_lr, eps=1e-5),
            Adam(self.network.ending.parameters(), config.ending_lr, eps=1e-5),
        ]
        self.endings = Endings(config.options, sizes[0]) if config.termination_critic else None

    def betas(self, observation: np.ndarray) -> np.ndarray:
        """Each option's chance of ending on arrival in each state: (rows, options)."""
        return sigmoid(predict(self.network.ending, observation))

    def initial_state(self, rows: int) -> np.ndarray:
        return np.zeros((rows, 2))  # the option, and its chance of having lasted until now

    def act(self, observation: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """With nothing random: an option ends once it is likelier than not to have ended."""
        rows, option = np.arange(len(state)), state[:, 0].astype(int)
        lasted = state[:, 1] * (1 - self.betas(observation)[rows, option])
        ends = lasted < 0.5
        option = np.where(ends, predict(self.network.critic, observation).argmax(1), option)
        action = predict(self.network, observation)[rows, option].argmax(1)
        return action, np.c_[option, np.where(ends, 1, lasted)]

    def explore(
        self, observation: np.ndarray, running: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's action, its option, and whether that option has just begun, or begun again.

        The running option ends with chance beta(s, o), and surely if it is NONE. Only then is the
        next chosen: argmax_o Q(s, o), or with config.epsilon any. The action is drawn from
        pi(. | s, o): `self.network` gives the logits, and `self.distribution.sample` draws.
        """
        rows, config = np.arange(len(running)), self.config
        ending, choosing = self.rng.random((2, len(rows)))
        began = (running == NONE) | (ending < self.betas(observation)[rows, running])
        greedy = predict(self.network.critic, observation).argmax(1)
        random = self.rng.integers(config.options, size=len(rows))
        option = np.where(began, np.where(choosing < config.epsilon, random, greedy), running)
        logits = predict(self.network, observation)[rows, option]
        return self.distribution.sample(logits, self.rng), option, began

    def on_arrival(
        self, values: np.ndarray, option: np.ndarray, beta: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """U, the value of arriving with an option, and the advantage of staying in it: (rows,).

        V = (1 - epsilon) * max_o Q(s', o) + epsilon * mean_o Q(s', o);  `values` is Q(s', .)
        U = (1 - beta) * Q(s', o) + beta * (V - deliberation_cost)
        staying = Q(s', o) - V + deliberation_cost
        """
        config, own = self.config, values[np.arange(len(option)), option]
        value = (1 - config.epsilon) * values.max(1) + config.epsilon * values.mean(1)
        staying = own - value + config.deliberation_cost
        return own - beta * staying, staying

    def prepare(self, rollout: OptionRollout) -> Samples:
        """Judge each step's action and each arrival, by the present critics."""
        steps, config = rollout.columns, self.config
        option, shape = rollout.option.ravel(), rollout.option.shape
        now, after = (
            x.reshape(len(option), -1) for x in (steps.observation, steps.next_observation)
        )
        own, terminated = (np.arange(len(option)), option), steps.terminated.ravel()
        value, beta = predict(self.network.critic, now)[own], self.betas(after)[own]
        arrival, staying = self.on_arrival(predict(self.network.critic, after), option, beta)
        values, ends = (value.reshape(shape), arrival.reshape(shape)), steps[-2:]
        advantage = advantages(steps.reward, *values, *ends, config.gamma, config.lam).ravel()

        if self.endings:
            staying = -self.endings.judge(rollout, np.maximum(beta, terminated).reshape(shape))

        rollout.take()
        judged = advantage, value + advantage, staying * ~terminated
        columns = now, after, option, steps.action.ravel(), *(x.astype("f") for x in judged)
        return Samples(*map(torch.from_numpy, columns))

    def termination_loss(self, logit: Tensor, staying: Tensor) -> Tensor:
        """Make each option less likely to end where staying is better. Both are (steps,).

        loss = mean of beta * staying,  beta = sigmoid(logit)            Bacon et al., theorem 2
        With config.termination_critic, sg(beta) * logit stands for beta: sg(x) has no gradient.
        """
        beta = logit.sigmoid()
        ending = beta.detach() * logit if self.config.termination_critic else beta
        return (ending * staying).mean()

    @fast_update
    def learn(self, batch: Samples) -> Tensor:
        """One step for the critic, the policies and the endings, each in the option that acted."""
        own = torch.arange(len(batch.option), device=batch.option.device), batch.option
        value_loss = mse_loss(self.network.critic(batch.observation)[own], batch.returns)
        logits = self.network(batch.observation)[own]
        policy_loss = -(self.distribution.log_prob(logits, batch.action) * batch.advantage).mean()
        entropy = self.distribution.entropy(logits).mean()
        ending = self.network.ending(batch.next_observation)[own]

        policy_loss = policy_loss - self.config.entropy_weight * entropy
        losses = policy_loss, value_loss, self.termination_loss(ending, batch.staying)
        for optimizer, loss in zip(self.optimizers, losses, strict=True):
            optimizer.step(torch.autograd.grad(loss, optimizer.parameters))
        return torch.stack([value_loss, entropy, ending.sigmoid().mean()]).detach()
