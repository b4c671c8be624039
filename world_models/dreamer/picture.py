"""The lesson's pictures: after a few real frames, the model's dream beside what really happened."""

from pathlib import Path

import numpy as np
import torch

from rlcourse.parts.transitions import Transition
from rlcourse.reporting import filmstrips, plots

from agent import Agent
from network import symexp

SEEN = 5  # steps


@torch.no_grad()
def dream(agent: Agent, episode: list[Transition], seen: int) -> np.ndarray:
    """What the model expects after each real action, if it is shown only the first frames."""
    model, device = agent.model, agent.config.device
    actions = torch.tensor([step.action for step in episode], device=device)
    actions = torch.eye(agent.actions, device=device)[actions] if agent.discrete else actions
    shown = [episode[0].observation] + [step.next_observation for step in episode[:seen]]
    embeddings = model.embed(torch.as_tensor(np.array(shown), device=device))
    state, calm = (
        torch.zeros(1, n, device=device) for n in (sum(model.rssm.sizes), model.rssm.sizes[1])
    )
    states = []
    for t, action in enumerate(torch.cat([0 * actions[:1], actions])):
        if t <= seen:
            state = model.rssm.observe(state, action[None], embeddings[t, None], calm)[0]
        else:
            state = model.rssm.imagine(state, action[None], calm)
        states.append(state)
    drawn = model.decoder(torch.cat(states[1:]))
    return (255 * drawn if agent.config.pixels else symexp(drawn)).numpy(force=True)


def draw_dream(agent: Agent, episodes: list[list[Transition]], folder: Path) -> None:
    """Of the episodes, show the one in which the most moves."""
    episode = max(episodes, key=lambda steps: np.var([x.observation for x in steps], 0).sum())
    seen = min(SEEN, len(episode) // 4)
    real, dreamt = (
        np.array([step.next_observation for step in episode]),
        dream(agent, episode, seen),
    )
    if agent.config.pixels:
        captions = ["watching"] * seen + [f"blind for {t + 1}" for t in range(len(real) - seen)]
        filmstrips.save_gif({"real": real, "dream": dreamt}, captions, folder / "dream.gif")
        filmstrips.save_png({"real": real, "dream": dreamt}, captions, folder / "dream.png")
        return
    with plots.figure(folder / "dream.png") as (axes,):
        for k in range(min(4, real.shape[1])):
            axes.plot(real[:, k], color=f"C{k}", label=None if k else "real")
            axes.plot(dreamt[:, k], "--", color=f"C{k}", label=None if k else "dream")
        axes.axvline(seen - 0.5, color="grey", label="eyes shut from here")
        axes.set(xlabel="action", ylabel="the observation's first numbers")
