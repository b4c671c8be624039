# Synced copy of policy_gradient/ppo/clipping.py; edit that file.
"""PPO's objective (Schulman et al. 2017, equation 7)."""

import torch
from torch import Tensor


def standardise(advantage: Tensor) -> Tensor:
    """(A - mean) / (std + 1e-8), with torch's sample std. A lone advantage has none: keep it."""
    if advantage.numel() == 1:
        return advantage
    return (advantage - advantage.mean()) / (advantage.std() + 1e-8)


def clipped_loss(log_prob: Tensor, old_log_prob: Tensor, advantage: Tensor, clip: float) -> Tensor:
    """A policy loss that gains nothing once an action's probability has moved far enough.

    ratio = pi(a | s) / pi_old(a | s)
    loss = -mean of min(ratio * A, clip(ratio, 1 - clip, 1 + clip) * A)
    """
    ratio = (log_prob - old_log_prob).exp()
    return -torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage).mean()
