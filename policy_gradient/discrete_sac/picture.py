"""The lesson's pictures: how the policy follows Q, and on images what the decoder redraws."""

from pathlib import Path

import numpy as np
import torch

from rlcourse.parts.layers import Pixels
from rlcourse.parts.transitions import Transition
from rlcourse.reporting import filmstrips, plots

from agent import Agent


@torch.no_grad()
def draw_policy(agent: Agent, episode: list[Transition], folder: Path) -> None:
    seen = np.array([step.observation for step in episode])
    observation = torch.as_tensor(seen, device=agent.config.device)
    features = agent.critics.encoder(observation)
    values = torch.minimum(*agent.critics(features))
    lead = (values - values.mean(1, keepdim=True)).numpy(force=True)
    probability = agent.actor(features).softmax(1).numpy(force=True)

    with plots.figure(folder / "softness.png", 2, (9, 3.6)) as (over_time, against_q):
        over_time.stackplot(range(len(episode)), probability.T, step="mid")
        over_time.set(xlabel="step of an episode", ylabel="each action's probability")
        against_q.plot(lead, probability, ".")
        against_q.set(xlabel="Q(s, a) above the state's mean Q", ylabel="pi(a | s)")

    if agent.decoder:
        images = {"seen": Pixels()(observation), "redrawn": agent.decoder(features)}
        rows = {name: 255 * frames.numpy(force=True) for name, frames in images.items()}
        filmstrips.save_png(
            rows, [f"step {t}" for t in range(len(episode))], folder / "redrawn.png"
        )
