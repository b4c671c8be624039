"""The lesson's picture: what it costs to start a replayed sequence from a zero state."""

from pathlib import Path

import numpy as np
import torch

from rlcourse.reporting import plots

from agent import Agent
from memory import SequenceReplayBuffer


@torch.no_grad()
def draw_burn_in(agent: Agent, memory: SequenceReplayBuffer, path: Path) -> None:
    config = agent.config
    rows = memory.rows[: len(memory)]
    whole = ~rows["first"] & rows["real"][:, -1]  # with a burn-in, and without padding
    batch = memory.read(np.flatnonzero(whole)[-500:])

    with plots.figure(path, 2, (9, 3.9)) as (left, right):
        if len(batch.state) > 0:
            learned = batch.observation[:, : config.sequence_length]
            observations = torch.cat([batch.burn_in, learned], 1).to(config.device)
            state = batch.state.to(config.device)
            from_stored, _ = agent.online(observations, state)
            from_zeros, _ = agent.online(observations, torch.zeros_like(state))
            discrepancy = (from_stored - from_zeros).abs().mean((0, 2))
            action_differs = from_stored.argmax(2) != from_zeros.argmax(2)
            left.plot(discrepancy.cpu(), marker=".")
            right.plot(action_differs.float().mean(0).cpu(), marker=".")
        left.set_title("Q-value discrepancy: zero against stored state")
        right.set_title("how often the greedy action differs")
        for axes in (left, right):
            axes.axvspan(-0.5, config.burn_in - 0.5, color="grey", alpha=0.2, label="burn-in")
            axes.set(xlabel="step of a replayed sequence", ylim=(0, None))
