# Synced copy of policy_gradient/ppo/clipping.py; edit that file.
"""PPO's clipped surrogate objective (Schulman et al. 2017, equation 7)."""

import torch
from torch import Tensor


def standardise(advantage: Tensor, epsilon: float = 1e-8) -> Tensor:
    """(A - mean) / (std + epsilon), with torch's sample std. A lone advantage has none: keep it."""
    if advantage.numel() == 1:
        return advantage
    return (advantage - advantage.mean()) / (advantage.std() + epsilon)


def clipped_loss(log_prob: Tensor, old_log_prob: Tensor, advantage: Tensor, clip: float) -> Tensor:
    """Minus the surrogate objective, which gains nothing once a ratio leaves the clip range.

    ratio = pi(a | s) / pi_old(a | s)
    loss = -mean of min(ratio * A, clip(ratio, 1 - clip, 1 + clip) * A)
    """
    ratio = (log_prob - old_log_prob).exp()
    unclipped = ratio * advantage
    clipped = ratio.clamp(1 - clip, 1 + clip) * advantage
    surrogate_objective = torch.minimum(unclipped, clipped).mean()
    return -surrogate_objective
