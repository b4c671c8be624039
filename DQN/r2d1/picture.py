"""The lesson's picture: what it costs to start a replayed sequence with an empty LSTM."""

from pathlib import Path

import numpy as np
import torch

from rlcourse.reporting import plots

from agent import Agent
from memory import SequenceReplayBuffer


@torch.no_grad()
def draw_burn_in(agent: Agent, memory: SequenceReplayBuffer, path: Path) -> None:
    rows, config = memory.rows[: len(memory)], agent.config
    batch = memory.read(np.flatnonzero(~rows["first"] & rows["real"][:, -1])[-500:])
    with plots.figure(path, 2, (9, 3.9)) as (sizes, choices):
        if len(batch.state):
            learned = batch.observation[:, : config.sequence_length]
            seen = torch.cat([batch.burn_in, learned], 1).to(config.device)
            state = batch.state.to(config.device)
            stored, empty = (agent.online(seen, x)[0].cpu() for x in (state, 0 * state))
            sizes.plot((stored - empty).abs().mean((0, 2)), marker=".")
            choices.plot((stored.argmax(2) != empty.argmax(2)).float().mean(0), marker=".")
        sizes.set_title("Q from zeros against Q from the stored state")
        choices.set_title("how often the best action differs")
        for axes in sizes, choices:
            axes.axvspan(-0.5, config.burn_in - 0.5, color="grey", alpha=0.2, label="burn-in")
            axes.set(xlabel="step of a replayed sequence", ylim=(0, None))
