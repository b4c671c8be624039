"""The option-critic (Bacon et al. 2017), in the actor-critic form of Harb et al. 2018.

An option o has an intra-option policy pi(a | s, o) and a termination function beta(s, o). The
policy over options is epsilon-greedy in the option-value function Q(s, o).
"""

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
from memory import NO_OPTION, OptionRollout
from network import Network
from termination_critic import TerminationCritic


class Samples(NamedTuple):
    observation: Tensor  # (steps, features)
    next_observation: Tensor
    option: Tensor  # (steps,), like all below
    action: Tensor
    advantage: Tensor  # of the action, within its option
    returns: Tensor  # the target for Q(s, o)
    option_advantage: Tensor  # of continuing the option in the next state, over terminating it


class Agent:
    def __init__(
        self, observations: Box, actions: Discrete, config: Config, rng: np.random.Generator
    ) -> None:
        self.config = config
        self.rng = rng
        features = observations.shape[0]
        num_actions = int(actions.n)
        self.network = Network(features, config.hidden, config.options, num_actions)
        self.network.to(config.device)
        self.distribution = Categorical(num_actions)

        self.actor_optimizer = Adam(self.network.actor.parameters(), lr=config.lr, eps=1e-5)
        self.critic_optimizer = Adam(
            self.network.critic.parameters(), lr=config.critic_lr, eps=1e-5
        )
        self.termination_optimizer = Adam(
            self.network.termination.parameters(), lr=config.ending_lr, eps=1e-5
        )

        self.termination_critic: TerminationCritic | None = None
        if config.termination_critic:
            self.termination_critic = TerminationCritic(config.options, states=features)

    def termination_probabilities(self, observation: np.ndarray) -> np.ndarray:
        """The termination function beta(s, o) of every option: (rows, options)."""
        return sigmoid(predict(self.network.termination, observation))

    def initial_state(self, rows: int) -> np.ndarray:
        """For `act`: each row's option, and the probability that it has not yet terminated."""
        return np.zeros((rows, 2))

    def act(self, observation: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Deterministically: an option terminates once it more probably has than has not."""
        rows = np.arange(len(state))
        option = state[:, 0].astype(int)
        survival = state[:, 1]

        beta = self.termination_probabilities(observation)[rows, option]
        survival = survival * (1 - beta)
        terminates = survival < 0.5

        greedy_option = predict(self.network.critic, observation).argmax(1)
        option = np.where(terminates, greedy_option, option)
        survival = np.where(terminates, 1.0, survival)

        logits = predict(self.network, observation)[rows, option]
        return logits.argmax(1), np.column_stack([option, survival])

    def explore(
        self, observation: np.ndarray, running: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's action, its option, and whether that option has just begun, or begun again.

        1. The running option terminates with probability beta(s, o), and surely if it is NO_OPTION.
        2. Only then does the policy over options choose: argmax_o Q(s, o), or with probability
           config.epsilon any option.
        3. The action is sampled from the intra-option policy pi(. | s, o). `self.network` gives
           its logits, and `self.distribution.sample` samples.
        """
        count = len(running)
        rows = np.arange(count)

        # The termination function
        beta = self.termination_probabilities(observation)[rows, running]
        terminates = self.rng.random(count) < beta
        began = terminates | (running == NO_OPTION)

        # The policy over options
        explores = self.rng.random(count) < self.config.epsilon
        random_option = self.rng.integers(self.config.options, size=count)
        greedy_option = predict(self.network.critic, observation).argmax(1)
        new_option = np.where(explores, random_option, greedy_option)
        option = np.where(began, new_option, running)

        # The intra-option policy
        logits = predict(self.network, observation)[rows, option]
        action = self.distribution.sample(logits, self.rng)
        return action, option, began

    def value_upon_arrival(
        self, next_q: np.ndarray, option: np.ndarray, beta: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """U(s', o), the value of arriving in s' with option o, and the option's advantage there.

        V = (1 - epsilon) * max_o Q(s', o) + epsilon * mean_o Q(s', o)
        U = (1 - beta) * Q(s', o) + beta * (V - deliberation_cost)
        option advantage = Q(s', o) - V + deliberation_cost
        `next_q` is Q(s', .), (rows, options). The other inputs and both results are (rows,).
        """
        epsilon = self.config.epsilon
        state_value = (1 - epsilon) * next_q.max(1) + epsilon * next_q.mean(1)
        value_if_terminated = state_value - self.config.deliberation_cost
        value_if_continued = next_q[np.arange(len(option)), option]

        arrival_value = (1 - beta) * value_if_continued + beta * value_if_terminated
        option_advantage = value_if_continued - value_if_terminated
        return arrival_value, option_advantage

    def prepare(self, rollout: OptionRollout) -> Samples:
        """Empty the rollout, and work out each step's target and advantages for `learn`."""
        steps = rollout.take()
        shape = steps.reward.shape  # (time, environments)
        observation = steps.observation.flatten(0, 1)
        next_observation = steps.next_observation.flatten(0, 1)
        terminated = steps.terminated.numpy()  # the episode, not the option
        option = rollout.option.ravel()
        rows = np.arange(len(option))

        # The option's value before each step, Q(s, o), and after it, U(s', o).
        value = predict(self.network.critic, observation.numpy())[rows, option]
        next_q = predict(self.network.critic, next_observation.numpy())
        beta = self.termination_probabilities(next_observation.numpy())[rows, option]
        arrival_value, option_advantage = self.value_upon_arrival(next_q, option, beta)

        # For the intra-option policies and the critic: GAE, bootstrapping from U.
        advantage = advantages(
            reward=steps.reward.numpy(),
            value=value.reshape(shape),
            next_value=arrival_value.reshape(shape),
            terminated=terminated,
            truncated=steps.truncated.numpy(),
            gamma=self.config.gamma,
            lam=self.config.lam,
        ).ravel()
        returns = value + advantage

        # For the termination functions. The termination critic's advantage replaces the reward's.
        if self.termination_critic is not None:
            beta = np.where(terminated, 1.0, beta.reshape(shape))  # options end with their episode
            termination_advantage = self.termination_critic.learn_from(rollout, beta)
            option_advantage = -termination_advantage
        # Once the episode has terminated, there is nothing left to decide.
        option_advantage = np.where(terminated.ravel(), 0.0, option_advantage)

        return Samples(
            observation=observation,
            next_observation=next_observation,
            option=torch.from_numpy(option),
            action=steps.action.flatten(),
            advantage=torch.from_numpy(advantage),
            returns=torch.from_numpy(returns),
            option_advantage=torch.from_numpy(option_advantage),
        )

    def termination_loss(self, logit: Tensor, option_advantage: Tensor) -> Tensor:
        """Make an option less likely to terminate where it has an advantage. Both are (steps,).

        loss = mean of beta * option_advantage,  beta = sigmoid(logit)     Bacon et al., theorem 2
        With config.termination_critic, sg(beta) * logit takes beta's place. sg is the
        stop-gradient: x.detach().
        """
        beta = logit.sigmoid()
        if self.config.termination_critic:
            return (beta.detach() * logit * option_advantage).mean()
        return (beta * option_advantage).mean()

    @fast_update
    def learn(self, batch: Samples) -> dict[str, Tensor]:
        """One gradient step on each of the three networks, for the option that took each step."""
        rows = torch.arange(len(batch.option), device=batch.option.device)

        # The intra-option policy gradient (Bacon et al., theorem 1), with an entropy bonus.
        logits = self.network(batch.observation)[rows, batch.option]
        log_prob = self.distribution.log_prob(logits, batch.action)
        policy_loss = -(log_prob * batch.advantage).mean()
        entropy = self.distribution.entropy(logits).mean()
        actor_loss = policy_loss - self.config.entropy_weight * entropy

        self.actor_optimizer.zero_grad()
        actor_loss.backward()
        self.actor_optimizer.step()

        # The option-value function, on which the policy over options rests.
        value = self.network.critic(batch.observation)[rows, batch.option]
        value_loss = mse_loss(value, batch.returns)

        self.critic_optimizer.zero_grad()
        value_loss.backward()
        self.critic_optimizer.step()

        # The termination gradient (theorem 2), in the state that each step arrived in.
        termination_logit = self.network.termination(batch.next_observation)[rows, batch.option]
        termination_loss = self.termination_loss(termination_logit, batch.option_advantage)

        self.termination_optimizer.zero_grad()
        termination_loss.backward()
        self.termination_optimizer.step()

        return {
            "value_loss": value_loss.detach(),
            "entropy": entropy.detach(),
            "beta": termination_logit.detach().sigmoid().mean(),
        }
