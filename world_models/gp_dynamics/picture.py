"""The lesson's picture: the model's mean and its uncertainty, near its data and far from it."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from rlcourse.parts.transitions import Transition
from rlcourse.reporting import plots

from model import Model


@torch.no_grad()
def draw_band(axes: Any, model: Model, x: np.ndarray, inputs: np.ndarray, feature: int) -> None:
    """The predicted change in one feature, for each row of inputs."""
    means, stds = model(torch.from_numpy(inputs).to(model.points))
    mean = means[:, feature].numpy(force=True)
    std = stds[:, feature].numpy(force=True)
    axes.plot(x, mean, label="the model's mean")
    axes.fill_between(x, mean - 2 * std, mean + 2 * std, alpha=0.25, label="2 standard deviations")
    axes.set_ylabel("change in the state's last feature")


def draw_model(model: Model, steps: list[Transition], path: Path) -> None:
    inputs = np.array([np.concatenate([step.observation, step.action]) for step in steps])
    last = len(steps[0].observation) - 1  # on Pendulum, the angular velocity
    mean, std = model.input_scale[:, last].tolist()

    with plots.figure(path, 2, (10, 4.2)) as (left, right):
        draw_band(left, model, np.arange(len(steps)), inputs, last)
        true = [step.next_observation[last] - step.observation[last] for step in steps]
        left.plot(true, ".", color="black", markersize=4, label="what happened")
        left.set(title="along an episode that it has not seen", xlabel="step")

        sweep = inputs[:1].repeat(200, 0)
        sweep[:, last] = mean + std * np.linspace(-12, 12, len(sweep))
        draw_band(right, model, sweep[:, last], sweep, last)
        known = mean + std * model.points[:, last].numpy(force=True)
        right.axvspan(known.min(), known.max(), color="grey", alpha=0.15, label="its data")
        right.set(title="as one input leaves its data", xlabel="the state's last feature")
