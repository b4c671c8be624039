"""The E-step: each action's weight, from its advantage (Song et al. 2019, section 4.2.1)."""

import math

from torch import Tensor


def top_half(advantage: Tensor) -> Tensor:
    """The indices of the len(advantage) // 2 highest advantages, in any order."""
    return advantage.topk(len(advantage) // 2).indices


def action_weights(advantage: Tensor, eta: Tensor) -> Tensor:
    """Weights that add up to 1, for the top half's advantages. No gradient flows through them.

    psi = exp(A / eta) / sum of exp(A / eta)                                          equation 3
    """
    return (advantage / eta).softmax(0).detach()


def temperature_loss(advantage: Tensor, eta: Tensor, bound: float) -> Tensor:
    """The dual function. At its minimum, the weights' KL divergence from uniform ones is `bound`.

    loss = eta * bound + eta * log mean of exp(A / eta)                               equation 4
    exp(A / eta) overflows when the temperature eta is small, and logsumexp does not.
    """
    log_mean_exp = (advantage / eta).logsumexp(0) - math.log(len(advantage))
    return eta * (bound + log_mean_exp)
