"""The lesson's picture: the critic's value for every action, and how the policy spreads out."""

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
            action[:, 0] = sweep
            inputs = [torch.as_tensor(x, device=agent.config.device) for x in (observation, action)]
            axes.plot(sweep, agent.critics[0](*inputs).numpy(force=True), label="Q(s, a)")
            mean, std = agent.gaussian(observation[:1])
            draws = np.tanh(np.random.default_rng(0).normal(mean[0, 0], std[0, 0], 20_000))
            behind = axes.twinx()
            behind.hist(draws, 40, range=(-1, 1), color="tab:orange", alpha=0.4)
            behind.set_axis_off()
            axes.fill_between([], [], color="tab:orange", alpha=0.4, label="the policy's draws")
            axes.set(title=f"step {t} of an episode", xlabel="the action's first number")
