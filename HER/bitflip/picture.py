"""The lesson's picture: the Q-values during one episode, beside the bits that are still wrong."""

from pathlib import Path

import numpy as np

from rlcourse.envs import Goals
from rlcourse.fast import predict
from rlcourse.parts.transitions import Transition
from rlcourse.reporting import plots

from agent import Agent


def draw_values(agent: Agent, goals: Goals, episode: list[Transition], path: Path) -> None:
    observation = np.stack([step.observation for step in episode])
    values = predict(agent.online, observation[:, agent.columns.numpy(force=True)])
    low = values.min(1, keepdims=True)
    high = values.max(1, keepdims=True)
    differs = observation[:, goals.achieved] != observation[:, goals.desired]

    with plots.figure(path, panels=2) as (left, right):
        left.imshow(differs, cmap="Greys", aspect="auto", vmin=0, vmax=1)
        left.set(title="black: differs from the goal", xlabel="bit", ylabel="step")
        right.imshow((values - low) / (high - low + 1e-9), cmap="Greys", aspect="auto")
        taken = np.array([step.action for step in episode])
        right.plot(taken, range(len(episode)), "r.", label="taken")
        for axes in (left, right):
            axes.locator_params(integer=True)
        right.set(title="darker: higher Q at that step", xlabel="action")
