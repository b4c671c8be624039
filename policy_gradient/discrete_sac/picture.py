"""The lesson's pictures: how the policy follows Q, and on images the decoder's reconstructions."""

from pathlib import Path

import numpy as np
import torch

from rlcourse.parts.layers import Pixels
from rlcourse.parts.transitions import Transition
from rlcourse.reporting import filmstrips, plots

from agent import Agent


@torch.no_grad()
def draw_policy(agent: Agent, episode: list[Transition], folder: Path) -> None:
    observations = np.array([step.observation for step in episode])
    observation = torch.as_tensor(observations, device=agent.config.device)
    features = agent.critics.encoder(observation)
    q1, q2 = agent.critics(features)
    values = torch.minimum(q1, q2)
    centred_values = (values - values.mean(1, keepdim=True)).numpy(force=True)
    probability = agent.actor(features).softmax(1).numpy(force=True)

    with plots.figure(folder / "softness.png", 2, (9, 3.6)) as (over_time, against_q):
        over_time.stackplot(range(len(episode)), probability.T, step="mid")
        over_time.set(xlabel="step of an episode", ylabel="each action's probability")
        against_q.plot(centred_values, probability, ".")
        against_q.set(xlabel="Q(s, a) above the state's mean Q", ylabel="pi(a | s)")

    if agent.from_pixels:
        rows = {
            "observed": 255 * Pixels()(observation).numpy(force=True),
            "decoded": 255 * agent.decoder(features).numpy(force=True),
        }
        captions = [f"step {t}" for t in range(len(episode))]
        filmstrips.save_png(rows, captions, folder / "redrawn.png")
