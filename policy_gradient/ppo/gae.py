"""Generalised advantage estimation (Schulman et al. 2016, equation 16)."""

import numpy as np


def advantages(
    reward: np.ndarray,
    value: np.ndarray,
    next_value: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
    gamma: float,
    lam: float,
) -> np.ndarray:
    """Each step's advantage. All arrays are (time, environments), and r_t follows a_t.

    delta_t = r_t + gamma * (1 - terminated_t) * next_value_t - value_t
    A_t = delta_t + gamma * lam * A_(t+1)

    next_value_t is the value of step t's own next observation, even at the end of an episode.
    A_(t+1) counts as 0 after the last row, and where the episode ended at t for either reason.
    """
    td_error = reward + gamma * next_value * ~terminated - value  # delta
    ended = terminated | truncated
    decay = np.float32(gamma * lam) * ~ended

    advantage = td_error.copy()  # already right in the last row
    for t in reversed(range(len(reward) - 1)):
        advantage[t] += decay[t] * advantage[t + 1]
    return advantage
