"""The lesson's picture: the recurrent state during an episode, and the motion that it holds."""

from pathlib import Path

import numpy as np

from rlcourse.parts.transitions import Transition
from rlcourse.reporting import plots

from agent import Agent

SHOWN_STEPS = 60


def draw_memory(agent: Agent, episode: list[Transition], path: Path) -> None:
    observations = np.array([step.observation for step in episode])
    state, history = agent.initial_state(1), []
    for observation in observations:
        state = agent.look(observation[None], state)[1]
        history.append(state[0, : agent.network.width])
    states = np.array(history)

    # Fit a linear read-out on the later steps, and show it on the first ones.
    change = np.diff(observations[:, -1], prepend=observations[0, -1])
    shown = min(SHOWN_STEPS, (len(states) + 1) // 2)
    inputs = np.c_[states, np.ones(len(states))]
    readout = np.linalg.lstsq(inputs[shown:], change[shown:], 1e-4)[0]

    with plots.figure(path, 2, (9, 3.8)) as (left, right):
        left.imshow(states[:shown].T, "coolwarm", aspect="auto", vmin=-1, vmax=1)
        left.set(title="the recurrent state", xlabel="step of one episode", ylabel="unit")
        right.plot(change[:shown], label="true, and never shown to the agent")
        right.plot(inputs[:shown] @ readout, "--", label="read from the state by a linear fit")
        right.set(title="change in the observation's last number", xlabel="step of one episode")
