"""The lesson's picture: the weight of each step's gradient, with the baseline and without."""

from pathlib import Path

import numpy as np

from rlcourse.parts.transitions import Transition
from rlcourse.reporting import plots

from agent import Agent
from memory import Episodes


def draw_weights(agent: Agent, episode: list[Transition], path: Path) -> None:
    memory = Episodes(1)
    for step in episode:
        memory.add([step])
    returns = np.array(memory.returns(agent.config.gamma, agent.value))
    values = np.array([agent.value(step.observation) for step in episode])

    with plots.figure(path) as (axes,):
        axes.plot(returns, label="the return G")
        axes.plot(returns - values, label="the advantage G - V(s)")
        axes.axhline(0, color="black", linewidth=0.5)
        axes.set(xlabel="step of one episode", ylabel="weight of the step's gradient")
