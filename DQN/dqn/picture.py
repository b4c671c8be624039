"""The lesson's picture: what the network expected during one episode, and what it then earned."""

from pathlib import Path

import numpy as np

from rlcourse.fast import predict
from rlcourse.parts.transitions import Transition
from rlcourse.reporting import plots

from agent import Agent


def draw_values(agent: Agent, episode: list[Transition], path: Path) -> None:
    expected = predict(agent.online, np.stack([step.observation for step in episode])).max(1)
    earned = np.zeros(len(episode))
    future = 0.0
    for t in reversed(range(len(episode))):
        earned[t] = future = episode[t].reward + agent.gamma * future

    with plots.figure(path) as (axes,):
        axes.plot(expected, label="expected: max Q(s, a)")
        axes.plot(earned, label="earned: discounted return")
        ending = "it ends the task" if episode[-1].terminated else "the time limit cuts it off"
        axes.set(xlabel=f"step of one greedy episode ({ending})", ylabel="value")
