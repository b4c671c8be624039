"""The lesson's picture: the critic's value for every action, and the actor's action."""

from pathlib import Path

import numpy as np
import torch

from rlcourse.parts.transitions import Transition
from rlcourse.reporting import plots

from agent import Agent


def q_values(agent: Agent, observation: np.ndarray, sweep: np.ndarray) -> np.ndarray:
    """Q(s, a) as the first action dimension sweeps its range. The actor chooses the others."""
    observations = np.tile(observation, (len(sweep), 1))
    actions = agent.act(observations)
    actions[:, 0] = sweep
    device = agent.config.device
    values = agent.critics[0](
        torch.as_tensor(observations, device=device), torch.as_tensor(actions, device=device)
    )
    return values.numpy(force=True)


def draw_choices(agent: Agent, episode: list[Transition], path: Path) -> None:
    sweep = np.linspace(-1, 1, 201)
    with plots.figure(path, 3, (10, 3.6)) as panels:
        for axes, progress in zip(panels, (0.0, 0.1, 0.9), strict=True):
            t = int(progress * len(episode))
            observation = episode[t].observation
            axes.plot(sweep, q_values(agent, observation, sweep), label="Q(s, a)")
            action = agent.act(observation[None])
            axes.axvline(action[0, 0], color="tab:orange", label="the actor's action")
            axes.set(title=f"step {t} of an episode", xlabel="first action dimension")
