# Synced copy of policy_gradient/sac/squash.py; edit that file.
"""A Gaussian squashed into [-1, 1] by tanh (Haarnoja et al. 2018, appendix C)."""

import math

from torch import Tensor
from torch.nn.functional import softplus

LOG_STD_MIN = -20.0
LOG_STD_MAX = 2.0


def squashed_sample(mean: Tensor, log_std: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """An action (batch, actions) and its log-probability (batch,), from N(0, 1) noise.

    u = mean + exp(log_std) * noise;  a = tanh(u)
    This is the reparameterisation trick: gradients flow through both results.
    log pi(a) = sum over the action dimensions of [log N(u; mean, std) - log(1 - tanh(u)^2)]

    In float32, 1 - tanh(u)^2 is 0 from |u| = 9. Its log is also 2 (log 2 - u - softplus(-2 u)).
    """
    u = mean + log_std.exp() * noise
    log_density = -0.5 * noise.square() - log_std - 0.5 * math.log(2 * math.pi)
    log_jacobian = 2 * (math.log(2) - u - softplus(-2 * u))
    log_prob = (log_density - log_jacobian).sum(1)
    return u.tanh(), log_prob
