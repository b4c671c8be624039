"""Polyak averaging, or the soft update: a target network is a moving average of its online one."""

import torch
from torch import nn


def polyak(target: nn.Module, online: nn.Module, tau: float) -> None:
    """Move a target network a little way towards its online network.

    theta_target = (1 - tau) * theta_target + tau * theta
    """
    with torch.no_grad():
        for old, new in zip(target.parameters(), online.parameters(), strict=True):
            old.lerp_(new, tau)
