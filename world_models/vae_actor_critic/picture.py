"""The lesson's picture: the frames of one episode, and their reconstructions."""

from pathlib import Path

import numpy as np
import torch

from rlcourse.parts.transitions import Transition
from rlcourse.reporting import filmstrips

from agent import Agent


@torch.no_grad()
def draw_reconstructions(agent: Agent, episode: list[Transition], path: Path) -> None:
    frames = np.array([step.observation for step in episode])
    mean, _ = agent.network.encode(torch.as_tensor(frames, device=agent.config.device))
    decoded = 255 * agent.network.decoder(mean).sigmoid().numpy(force=True)
    captions = [f"step {t}" for t in range(len(frames))]
    filmstrips.save_png({"real": frames, "decoded": decoded}, captions, path)
