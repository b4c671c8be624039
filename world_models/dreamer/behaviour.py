"""An actor and a critic that learn in imagination (Hafner et al. 2020, equations 6 to 8)."""

import copy

import torch
from torch import Tensor, nn

from config import Config
from network import ContinuousActor, OneHotActor, head, symexp, symlog
from world_model import WorldModel

SCALE_RATE = 0.02  # of the moving average that normalises the returns


def lambda_returns(reward: Tensor, discount: Tensor, value: Tensor, lam: float) -> Tensor:
    """The lambda-return from each state s_t of a rollout but the last. All are (horizon, batch).

    Row t of each input belongs to s_(t+1), the state that a_t leads to:
    R_t = reward_t + discount_t * ((1 - lam) * value_t + lam * R_(t+1)),  R_horizon = the last value
    """
    # R_t = immediate_t + decay_t * R_(t+1), and only that sum needs a loop.
    immediate = (reward + discount * (1 - lam) * value).unbind()
    decay = (discount * lam).unbind()

    returns = []
    next_return = value[-1]
    for t in reversed(range(len(reward))):
        next_return = immediate[t] + decay[t] * next_return
        returns.append(next_return)
    return torch.stack(returns[::-1])


def discount_weights(alive: Tensor, discount: Tensor) -> Tensor:
    """Each imagined step's weight in the losses, (horizon, batch). No gradient flows through it.

    w_0 = alive, which is 0 for a rollout from a terminal state;  w_(t+1) = w_t * discount_t
    """
    factors = torch.cat([alive.unsqueeze(0), discount[:-1].detach()])
    return factors.cumprod(0)


class Behaviour(nn.Module):
    actor: ContinuousActor | OneHotActor
    scale: Tensor

    def __init__(self, actions: int, discrete: bool, config: Config) -> None:
        super().__init__()
        self.config = config
        self.discrete = discrete
        state_size = config.recurrent_size + config.latent
        if discrete:
            self.actor = OneHotActor(state_size, config.hidden, actions)
        else:
            self.actor = ContinuousActor(state_size, config.hidden, actions)
        self.critic = head(state_size, config.hidden, 1, zero_init=True)  # in symlog units
        self.target_critic = copy.deepcopy(self.critic)
        self.register_buffer("scale", torch.ones(()))  # the returns' running standard deviation

    def imagine_rollout(self, model: WorldModel, state: Tensor) -> tuple[Tensor, Tensor]:
        """Run the actor inside the world model for config.horizon steps, from each state.

        Return the states (horizon + 1, batch, size), the first included, and the actions'
        log-probabilities (horizon, batch). The actor sees each state with its gradient stopped.
        Each step of `model.rssm.imagine` takes fresh N(0, 1) noise, (batch, config.latent).
        """
        states, log_probs = [state], []
        for _ in range(self.config.horizon):
            action, log_prob = self.actor.sample(state.detach())
            noise = torch.randn(len(state), self.config.latent, device=state.device)
            state = model.rssm.imagine(state, action, noise)
            states.append(state)
            log_probs.append(log_prob)
        return torch.stack(states), torch.stack(log_probs)

    def actor_loss(
        self, returns: Tensor, value: Tensor, log_prob: Tensor, weight: Tensor
    ) -> Tensor:
        """-mean of weight * objective, with the entropy bonus = -config.entropy_weight * log pi.

        continuous: objective = R / self.scale + bonus, backpropagated through the dynamics
        one-hot: objective = log pi * stop((R - value) / self.scale + bonus), which is REINFORCE
        """
        entropy_bonus = -self.config.entropy_weight * log_prob
        if self.discrete:
            advantage = (returns - value) / self.scale
            objective = log_prob * (advantage + entropy_bonus).detach()
        else:
            objective = returns / self.scale + entropy_bonus
        return -(weight * objective).mean()

    def losses(
        self, model: WorldModel, start: Tensor, alive: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The actor's loss, the critic's loss and the mean return of some imagination rollouts."""
        states, log_prob = self.imagine_rollout(model, start)

        next_states = states[1:]
        reward = symexp(model.reward(next_states).squeeze(2))
        continuation = model.continuation(next_states).squeeze(2).sigmoid()
        discount = self.config.gamma * continuation
        next_value = symexp(self.target_critic(next_states).squeeze(2))
        returns = lambda_returns(reward, discount, next_value, self.config.lam)
        weight = discount_weights(alive, discount)

        return_std = returns.detach().std().nan_to_num()  # NaN if there is only one return
        self.scale.lerp_(return_std.clamp(min=1), SCALE_RATE)

        symlog_value = self.critic(states[:-1].detach()).squeeze(2)
        actor_loss = self.actor_loss(returns, symexp(symlog_value), log_prob, weight)
        critic_error = symlog_value - symlog(returns.detach())
        critic_loss = (weight * critic_error.square()).mean() / 2
        return actor_loss, critic_loss, returns.detach().mean()
