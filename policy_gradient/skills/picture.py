"""The lesson's picture: each skill's paths, over the regions that the discriminator gives them."""

from pathlib import Path

import numpy as np

from rlcourse import Run
from rlcourse.fast import predict
from rlcourse.reporting import plots

from discriminator import Discriminator


def paths_of(run: Run, skills: int) -> list[np.ndarray]:
    """The observations of three episodes of each skill."""
    paths, shown = [], np.zeros(skills)
    for number in range(40 * skills):
        first = run.episode(1, number)[0].observation
        if shown @ first[-skills:] < 3:
            shown += first[-skills:]
            steps = run.episode(1_000, number)
            paths.append(np.array([first, *(step.next_observation for step in steps)]))
        if shown.min() == 3:
            break
    return paths


def draw_paths(discriminator: Discriminator, run: Run, path: Path) -> None:
    from matplotlib import colormaps

    skills = discriminator.skills
    paths, colours = paths_of(run, skills), colormaps["tab10" if skills <= 10 else "tab20"]
    everywhere = np.concatenate(paths)
    features = everywhere.shape[1] - skills
    with plots.figure(path, 1, (4.8, 4.8)) as (axes,):
        if features == 2:
            low, high = everywhere.min(0) - 0.05, everywhere.max(0) + 0.05
            x, y = np.meshgrid(*np.linspace(low[:2], high[:2], 150).T)
            grid = np.pad(np.c_[x.ravel(), y.ravel()], [(0, 0), (0, skills)]).astype(np.float32)
            guess = predict(discriminator, grid).argmax(1).reshape(x.shape)
            axes.pcolormesh(x, y, colours(guess % colours.N, alpha=0.2))
        for rows in paths:
            across, up = rows[:, :2].T if features > 1 else (rows[:, 0], np.arange(len(rows)))
            colour = colours(rows[0, -skills:].argmax() % colours.N)
            axes.plot(across, up, color=colour, linewidth=1, marker="o", markevery=[-1])
        axes.set(title="a colour for each skill", xlabel="first feature")
        axes.set_ylabel("second feature" if features > 1 else "step")
