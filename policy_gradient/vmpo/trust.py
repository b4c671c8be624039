"""The M-step's trust region: a bound on the KL divergence (Song et al. 2019, section 4.2.2)."""

import torch
from torch import Tensor


def categorical_kl(old_logits: Tensor, logits: Tensor) -> Tensor:
    """The mean KL divergence KL(pi_old || pi), shape (1,).

    KL = sum over a of pi_old(a) * (log pi_old(a) - log pi(a))
    """
    old_log_probs = old_logits.log_softmax(1)
    log_probs = logits.log_softmax(1)
    kl = (old_log_probs.exp() * (old_log_probs - log_probs)).sum(1)
    return kl.mean(0, keepdim=True)


def gaussian_kl(old_mean: Tensor, old_log_std: Tensor, mean: Tensor, log_std: Tensor) -> Tensor:
    """The mean KL divergence, decoupled into two parts that each have a bound: shape (2,).

    for the mean:                sum of ((mean - old_mean) / old_std)^2 / 2
    for the standard deviation:  sum of log(std / old_std) + ((old_std / std)^2 - 1) / 2
    Means are (batch, actions), log stds are (actions,), and the sums are over the actions.
    """
    mean_kl = ((mean - old_mean) / old_log_std.exp()).square().sum(1).mean() / 2
    log_ratio = log_std - old_log_std
    std_kl = (log_ratio + torch.expm1(-2 * log_ratio) / 2).sum()  # expm1(x) = exp(x) - 1
    return torch.stack([mean_kl, std_kl])


def trust_region_loss(kl: Tensor, alpha: Tensor, bound: Tensor) -> Tensor:
    """Raise the Lagrange multiplier alpha while KL is over its bound, and penalise KL by alpha.

    loss = sum of alpha * (bound - sg(KL)) + sg(alpha) * KL                           equation 5
    sg is the stop-gradient: x.detach().
    """
    alpha_loss = alpha * (bound - kl.detach())
    kl_loss = alpha.detach() * kl
    return (alpha_loss + kl_loss).sum()
