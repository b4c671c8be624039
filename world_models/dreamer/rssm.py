"""The recurrent state-space model, or RSSM (Hafner et al. 2019, figure 2c).

A state has two parts, side by side in one row: the deterministic h, which is a GRU's hidden state,
and the stochastic z, which is a sample from a Gaussian.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

MIN_STD = 0.1


def gaussian(outputs: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and the standard deviation that the prior's or the posterior's outputs stand for."""
    mean, raw_std = outputs.chunk(2, -1)
    return mean, softplus(raw_std) + MIN_STD


def sample(outputs: Tensor, noise: Tensor) -> Tensor:
    """A reparameterised sample from that Gaussian."""
    mean, std = gaussian(outputs)
    return mean + std * noise


def kl_divergence(posterior: Tensor, prior: Tensor) -> Tensor:
    """KL(q || p) between two `gaussian`s, summed over the last axis.

    log(std_p / std_q) + (std_q^2 + (mean_q - mean_p)^2) / (2 std_p^2) - 1/2
    """
    mean_q, std_q = gaussian(posterior)
    mean_p, std_p = gaussian(prior)
    log_ratio = (std_p / std_q).log()
    quadratic = (std_q.square() + (mean_q - mean_p).square()) / (2 * std_p.square())
    return (log_ratio + quadratic - 0.5).sum(-1)


class RSSM(nn.Module):
    def __init__(self, recurrent: int, latent: int, actions: int, embedding: int) -> None:
        super().__init__()
        self.sizes = [recurrent, latent]
        self.state_size = recurrent + latent
        self.mix = nn.Sequential(nn.Linear(latent + actions, recurrent), nn.ELU())
        self.cell = nn.GRUCell(recurrent, recurrent)
        self.prior = nn.Sequential(
            nn.Linear(recurrent, recurrent), nn.ELU(), nn.Linear(recurrent, 2 * latent)
        )
        self.posterior = nn.Sequential(
            nn.Linear(recurrent + embedding, recurrent), nn.ELU(), nn.Linear(recurrent, 2 * latent)
        )

    def recurrent_step(self, state: Tensor, action: Tensor) -> Tensor:
        """h_t = GRU(h_(t-1), z_(t-1), a_(t-1))"""
        h, z = state.split(self.sizes, 1)
        return self.cell(self.mix(torch.cat([z, action], 1)), h)

    def imagine(self, state: Tensor, action: Tensor, noise: Tensor) -> Tensor:
        """The next state from the prior, which predicts without the observation.

        h = self.recurrent_step(state, action);  z = sample(self.prior(h), noise);  state = [h, z]
        """
        h = self.recurrent_step(state, action)
        z = sample(self.prior(h), noise)
        return torch.cat([h, z], 1)

    def observe(
        self, state: Tensor, action: Tensor, embedding: Tensor, noise: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The next state, given the observation's embedding e, and the posterior that z came from.

        h = self.recurrent_step(state, action);  posterior = self.posterior([h, e])
        z = sample(posterior, noise);  state = [h, z]
        """
        h = self.recurrent_step(state, action)
        posterior = self.posterior(torch.cat([h, embedding], 1))
        z = sample(posterior, noise)
        return torch.cat([h, z], 1), posterior

    def observe_sequence(
        self, action: Tensor, embedding: Tensor, first: Tensor, noise: Tensor
    ) -> tuple[Tensor, Tensor]:
        """`observe` along (time, batch) sequences. Return all the states and all the posteriors.

        The state is 0 before the first step, and again before each step that is marked `first`.
        """
        length, batch_size = first.shape
        reset_mask = ~first.unsqueeze(2)
        embeddings = embedding.unbind()  # quicker to backpropagate through than an index each step

        state = action.new_zeros(batch_size, self.state_size)
        states, posteriors = [], []
        for t in range(length):
            state = state * reset_mask[t]
            state, posterior = self.observe(state, action[t], embeddings[t], noise[t])
            states.append(state)
            posteriors.append(posterior)
        return torch.stack(states), torch.stack(posteriors)
