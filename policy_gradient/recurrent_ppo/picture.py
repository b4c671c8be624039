"""The lesson's picture: the hidden state during an episode, and the motion that it holds."""

from pathlib import Path

import numpy as np

from rlcourse.parts.transitions import Transition
from rlcourse.reporting import plots

from agent import Agent

SHOWN_STEPS = 60


def draw_memory(agent: Agent, episode: list[Transition], path: Path) -> None:
    observations = np.array([step.observation for step in episode])
    state = agent.initial_state(1)
    history = []
    for observation in observations:
        _, state = agent.policy(observation[None], state)
        history.append(state[0, : agent.network.width])
    states = np.array(history)

    # Fit a linear probe on the later steps, and show it on the first ones.
    change = np.diff(observations[:, -1], prepend=observations[0, -1])
    shown = min(SHOWN_STEPS, (len(states) + 1) // 2)
    inputs = np.column_stack([states, np.ones(len(states))])  # the ones give it a bias
    probe = np.linalg.lstsq(inputs[shown:], change[shown:], rcond=1e-4)[0]

    with plots.figure(path, 2, (9, 3.8)) as (left, right):
        left.imshow(states[:shown].T, "coolwarm", aspect="auto", vmin=-1, vmax=1)
        left.set(title="the hidden state", xlabel="step of one episode", ylabel="unit")
        right.plot(change[:shown], label="true, and never shown to the agent")
        right.plot(inputs[:shown] @ probe, "--", label="read from the state by a linear probe")
        right.set(title="change in the observation's last number", xlabel="step of one episode")
