"""The lesson's picture: what the two heads say during one episode."""

from pathlib import Path

import numpy as np
import torch

from rlcourse.parts.transitions import Transition
from rlcourse.reporting import plots

from agent import Agent


def draw_episode(agent: Agent, episode: list[Transition], path: Path) -> None:
    observations = np.array([step.observation for step in episode])
    with torch.no_grad():
        outputs, value = agent.network(torch.as_tensor(observations, device=agent.config.device))
        entropy = agent.distribution.entropy(outputs)

    with plots.figure(path, 2, (9, 3.4)) as (left, right):
        left.plot(value.numpy(force=True))
        left.set(title="the value head", xlabel="step of one episode", ylabel="V(s)")
        right.plot(entropy.numpy(force=True), color="tab:orange")
        right.set(title="the policy head", xlabel="step of one episode", ylabel="entropy in nats")
