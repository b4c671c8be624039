"""The lesson's picture: where each option is chosen, what it does, and where it ends."""

from pathlib import Path

import numpy as np

from rlcourse import Run
from rlcourse.fast import predict
from rlcourse.reporting import plots

from agent import Agent
from rooms import CELLS, MOVES, WALL

MOST_OPTIONS = 8


def draw_options(agent: Agent, run: Run, path: Path) -> None:
    config = agent.config
    in_rooms, shown = config.in_rooms, min(config.options, MOST_OPTIONS)
    if in_rooms:
        seen = np.eye(len(CELLS), dtype=np.float32)
    else:
        seen = np.array([step.observation for step in run.episode(200)])
    betas, actions = agent.betas(seen), predict(agent.network, seen).argmax(2)
    best = predict(agent.network.critic, seen).argmax(1)

    with plots.figure(path, shown, (1 + 2.9 * shown, 3.5)) as panels:
        for option, axes in enumerate(panels):
            axes.set_title(f"option {option}")
            if not in_rooms:
                axes.plot(betas[:, option], label="chance of ending")
                axes.fill_between(range(len(seen)), best == option, alpha=0.2, label="the best")
                continue
            board = np.full(WALL.shape, np.nan)
            board[~WALL] = betas[:, option]
            image = axes.imshow(board, "Oranges", vmin=0, vmax=1)
            (rows, columns), (down, right) = (
                np.array(CELLS).T,
                np.array(MOVES)[actions[:, option]].T,
            )
            colours = np.where(best == option, "navy", "silver")
            axes.quiver(columns, rows, right, -down, color=colours, pivot="middle", width=0.01)
            axes.plot(*config.goal[::-1], "g*", markersize=15)
            axes.set(
                facecolor="dimgrey", xticks=[], yticks=[], xlabel="dark arrows: it is the best"
            )
        if in_rooms:
            axes.figure.colorbar(image, ax=panels, label="chance of ending", shrink=0.7)
