"""The lesson's picture: the critic's value for every action, and where the actor has climbed to."""

from pathlib import Path

import numpy as np
import torch

from rlcourse.parts.transitions import Transition
from rlcourse.reporting import plots

from agent import Agent


def draw_choices(agent: Agent, episode: list[Transition], path: Path) -> None:
    sweep = np.linspace(-1, 1, 201)
    with plots.figure(path, 3, (10, 3.6)) as panels:
        for axes, share in zip(panels, (0.0, 0.1, 0.9), strict=True):
            t = int(share * len(episode))
            observation = np.tile(episode[t].observation, (len(sweep), 1))
            action = agent.act(observation)
            chosen, action[:, 0] = action[0, 0], sweep
            inputs = [torch.as_tensor(x, device=agent.config.device) for x in (observation, action)]
            axes.plot(sweep, agent.critics[0](*inputs).numpy(force=True), label="Q(s, a)")
            axes.axvline(chosen, color="tab:orange", label="the actor's choice")
            axes.set(title=f"step {t} of an episode", xlabel="the action's first number")
