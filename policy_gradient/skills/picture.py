"""The lesson's picture: each skill's trajectories, over the discriminator's decision regions."""

from pathlib import Path

import numpy as np

from rlcourse import Run
from rlcourse.fast import predict
from rlcourse.reporting import plots

from discriminator import Discriminator

EPISODES_PER_SKILL = 3


def collect_trajectories(run: Run, skills: int) -> list[np.ndarray]:
    """The observations of a few episodes of each skill."""
    trajectories = []
    counts = np.zeros(skills, int)
    for number in range(40 * skills):
        first = run.episode(1, number)[0].observation
        skill = first[-skills:].argmax()
        if counts[skill] < EPISODES_PER_SKILL:
            counts[skill] += 1
            later = [step.next_observation for step in run.episode(1_000, number)]
            trajectories.append(np.array([first, *later]))
        if counts.min() == EPISODES_PER_SKILL:
            break
    return trajectories


def decision_regions(
    discriminator: Discriminator, visited: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A grid (x, y) over the visited states, and the skill that is predicted at each point."""
    low = visited.min(0) - 0.05
    high = visited.max(0) + 0.05
    x, y = np.meshgrid(np.linspace(low[0], high[0], 150), np.linspace(low[1], high[1], 150))
    observations = np.zeros((x.size, visited.shape[1]), np.float32)  # the skill is left blank
    observations[:, 0] = x.ravel()
    observations[:, 1] = y.ravel()
    predicted = predict(discriminator, observations).argmax(1)
    return x, y, predicted.reshape(x.shape)


def draw_paths(discriminator: Discriminator, run: Run, path: Path) -> None:
    from matplotlib import colormaps

    skills = discriminator.skills
    colours = colormaps["tab10" if skills <= 10 else "tab20"]
    trajectories = collect_trajectories(run, skills)
    visited = np.concatenate(trajectories)
    features = visited.shape[1] - skills
    with plots.figure(path, 1, (4.8, 4.8)) as (axes,):
        if features == 2:
            x, y, predicted = decision_regions(discriminator, visited)
            axes.pcolormesh(x, y, colours(predicted % colours.N, alpha=0.2))
        for trajectory in trajectories:
            skill = trajectory[0, -skills:].argmax()
            x = trajectory[:, 0]
            y = trajectory[:, 1] if features > 1 else np.arange(len(trajectory))
            axes.plot(x, y, color=colours(skill % colours.N), lw=1, marker="o", markevery=[-1])
        axes.set(title="a colour for each skill", xlabel="first feature")
        axes.set_ylabel("second feature" if features > 1 else "step")
