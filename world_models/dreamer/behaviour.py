"""An actor and a critic that learn in imagination (Hafner et al. 2020, equations 6 to 8)."""

import copy

import torch
from torch import Tensor, nn

from config import Config
from network import ContinuousActor, OneHotActor, head, symexp, symlog
from world_model import WorldModel


def lambda_returns(reward: Tensor, discount: Tensor, value: Tensor, lam: float) -> Tensor:
    """The return from each state s_t of a dream but the last. All are (horizon, batch).

    Row t of each input belongs to s_(t+1), the state that a_t leads to:
    R_t = reward_t + discount_t * ((1 - lam) * value_t + lam * R_(t+1)),  R_horizon = the last value
    """
    now, carry = reward + discount * (1 - lam) * value, discount * lam
    returns, future = [], value[-1]
    for own, share in zip(now.unbind()[::-1], carry.unbind()[::-1], strict=True):
        future = own + share * future
        returns.append(future)
    return torch.stack(returns[::-1])


def survival(alive: Tensor, discount: Tensor) -> Tensor:
    """How much each imagined step counts, (horizon, batch). No gradient flows through it.

    w_0 = alive, which is 0 for a dream that starts where the task ended;  w_(t+1) = w_t discount_t
    """
    return torch.cat([alive[None], discount[:-1].detach()]).cumprod(0)


class Behaviour(nn.Module):
    scale: Tensor

    def __init__(self, actions: int, discrete: bool, config: Config) -> None:
        super().__init__()
        self.config, self.discrete = config, discrete
        state = config.recurrent_size + config.latent
        self.actor = (OneHotActor if discrete else ContinuousActor)(state, config.hidden, actions)
        self.critic = head(state, config.hidden, 1, silent=True)  # in symlog units
        self.target_critic = copy.deepcopy(self.critic)
        self.register_buffer("scale", torch.ones(()))  # the returns' usual spread

    def dream(self, model: WorldModel, state: Tensor) -> tuple[Tensor, Tensor]:
        """Let the actor play inside the model for config.horizon steps, from each state.

        Return the states (horizon + 1, batch, size), the first included, and the actions'
        log-probabilities (horizon, batch). The actor sees each state with its gradient stopped.
        Each step of `model.rssm.imagine` takes fresh N(0, 1) noise, (batch, config.latent).
        """
        states, log_probs = [state], []
        for _ in range(self.config.horizon):
            action, log_prob = self.actor.sample(states[-1].detach())
            noise = torch.randn(len(state), self.config.latent, device=state.device)
            states.append(model.rssm.imagine(states[-1], action, noise))
            log_probs.append(log_prob)
        return torch.stack(states), torch.stack(log_probs)

    def actor_loss(
        self, returns: Tensor, value: Tensor, log_prob: Tensor, weight: Tensor
    ) -> Tensor:
        """-mean of weight * gain, where bonus = -config.entropy_weight * log pi.

        continuous: gain = R / self.scale + bonus. Its gradient flows back through the model.
        one-hot: gain = log pi * stop((R - value) / self.scale + bonus). None flows through a draw.
        """
        bonus = -self.config.entropy_weight * log_prob
        if self.discrete:
            gain = log_prob * ((returns - value) / self.scale + bonus).detach()
        else:
            gain = returns / self.scale + bonus
        return -(weight * gain).mean()

    def losses(self, model: WorldModel, start: Tensor, alive: Tensor) -> tuple[Tensor, ...]:
        """The actor's loss, the critic's loss and the mean return, over one batch of dreams."""
        states, log_prob = self.dream(model, start)
        reward = symexp(model.reward(states[1:]).squeeze(2))
        discount = self.config.gamma * model.continuation(states[1:]).squeeze(2).sigmoid()
        following = symexp(self.target_critic(states[1:]).squeeze(2))
        returns = lambda_returns(reward, discount, following, self.config.lam)
        weight = survival(alive, discount)

        self.scale.lerp_(returns.detach().std().nan_to_num().clamp(min=1), 0.02)
        value = self.critic(states[:-1].detach()).squeeze(2)
        actor_loss = self.actor_loss(returns, symexp(value), log_prob, weight)
        critic_loss = (weight * (value - symlog(returns.detach())).square()).mean() / 2
        return actor_loss, critic_loss, returns.detach().mean()
