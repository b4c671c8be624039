"""The lesson's pictures: the model's open-loop prediction beside what really happened."""

from pathlib import Path

import numpy as np
import torch

from rlcourse.parts.transitions import Transition
from rlcourse.reporting import filmstrips, plots

from agent import Agent
from network import symexp

CONTEXT = 5  # steps that the model observes before it imagines


@torch.no_grad()
def predict_open_loop(agent: Agent, episode: list[Transition], context: int) -> np.ndarray:
    """The observation that the model expects after each real action, given only the first few."""
    model, device = agent.model, agent.config.device
    actions = torch.tensor([step.action for step in episode], device=device)
    if agent.discrete:
        actions = torch.eye(agent.actions, device=device)[actions]
    observed = [episode[0].observation] + [step.next_observation for step in episode[:context]]
    embeddings = model.embed(torch.as_tensor(np.array(observed), device=device))

    no_noise = torch.zeros(1, agent.config.latent, device=device)
    no_action = torch.zeros(1, agent.actions, device=device)
    state = torch.zeros(1, model.rssm.state_size, device=device)
    state, _ = model.rssm.observe(state, no_action, embeddings[:1], no_noise)
    states = []
    for t, action in enumerate(actions.unsqueeze(1), start=1):
        if t <= context:
            state, _ = model.rssm.observe(state, action, embeddings[t : t + 1], no_noise)
        else:
            state = model.rssm.imagine(state, action, no_noise)
        states.append(state)

    decoded = model.decoder(torch.cat(states))
    if agent.config.pixels:
        return 255 * decoded.numpy(force=True)
    return symexp(decoded).numpy(force=True)


def motion(episode: list[Transition]) -> float:
    return float(np.var([step.observation for step in episode], axis=0).sum())


def draw_imagination(agent: Agent, episodes: list[list[Transition]], folder: Path) -> None:
    """Of the episodes, show the one in which the most moves."""
    episode = max(episodes, key=motion)
    context = min(CONTEXT, len(episode) // 4)
    real = np.array([step.next_observation for step in episode])
    predicted = predict_open_loop(agent, episode, context)

    if agent.config.pixels:
        rows = {"real": real, "model": predicted}
        captions = ["observed"] * context
        captions += [f"imagined {t + 1}" for t in range(len(real) - context)]
        filmstrips.save_gif(rows, captions, folder / "dream.gif")
        filmstrips.save_png(rows, captions, folder / "dream.png")
        return
    with plots.figure(folder / "dream.png") as (axes,):
        for k in range(min(4, real.shape[1])):
            axes.plot(real[:, k], color=f"C{k}", label="real" if k == 0 else None)
            axes.plot(predicted[:, k], "--", color=f"C{k}", label="model" if k == 0 else None)
        axes.axvline(context - 0.5, color="grey", label="imagined from here")
        axes.set(xlabel="action", ylabel="the observation's first features")
