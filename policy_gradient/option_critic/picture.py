"""The lesson's picture: where each option is chosen, what it does, and where it terminates."""

from pathlib import Path
from typing import Any

import numpy as np

from rlcourse import Run
from rlcourse.fast import predict
from rlcourse.reporting import plots

from agent import Agent
from rooms import CELLS, MOVES, WALL

MOST_OPTIONS = 8


def draw_options(agent: Agent, run: Run, path: Path) -> None:
    """A panel for each option: over the four rooms, or on any other task along one episode."""
    config = agent.config
    if config.in_rooms:
        observation = np.eye(len(CELLS), dtype=np.float32)
    else:
        observation = np.array([step.observation for step in run.episode(200)])
    beta = agent.termination_probabilities(observation)
    action = predict(agent.network, observation).argmax(2)
    greedy_option = predict(agent.network.critic, observation).argmax(1)

    shown = min(config.options, MOST_OPTIONS)
    with plots.figure(path, shown, (1 + 2.9 * shown, 3.5)) as panels:
        for option, axes in enumerate(panels):
            axes.set_title(f"option {option}")
            is_greedy = greedy_option == option
            if config.in_rooms:
                image = draw_rooms(axes, beta[:, option], action[:, option], is_greedy, config.goal)
            else:
                axes.plot(beta[:, option], label="termination probability")
                axes.fill_between(range(len(beta)), is_greedy, alpha=0.2, label="greedy option")
        if config.in_rooms:
            axes.figure.colorbar(image, ax=panels, label="termination probability", shrink=0.7)


def draw_rooms(
    axes: Any, beta: np.ndarray, action: np.ndarray, is_greedy: np.ndarray, goal: tuple[int, int]
) -> Any:
    """One option's termination function as colours, and its intra-option policy as arrows."""
    board = np.full(WALL.shape, np.nan)
    board[~WALL] = beta
    image = axes.imshow(board, "Oranges", vmin=0, vmax=1)

    rows, columns = np.array(CELLS).T
    down, right = np.array(MOVES)[action].T
    colours = np.where(is_greedy, "navy", "silver")
    axes.quiver(columns, rows, right, -down, color=colours, pivot="middle", width=0.01)
    goal_row, goal_column = goal
    axes.plot(goal_column, goal_row, "g*", markersize=15)
    axes.set(facecolor="dimgrey", xticks=[], yticks=[], xlabel="dark arrows: the greedy option")
    return image
