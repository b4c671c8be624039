"""The lesson's picture: the model's mean and its uncertainty, near its data and far from it."""

from pathlib import Path

import numpy as np
import torch

from rlcourse.parts.transitions import Transition
from rlcourse.reporting import plots

from model import Model


@torch.no_grad()
def draw_model(model: Model, steps: list[Transition], path: Path) -> None:
    inputs = np.array([np.r_[step.observation, step.action] for step in steps], np.float32)
    last = len(steps[0].observation) - 1  # on Pendulum, the angular velocity
    centre, spread = model.input_scale[:, last].tolist()
    sweep = inputs[:1].repeat(200, 0)
    sweep[:, last] = centre + spread * np.linspace(-12, 12, len(sweep))

    with plots.figure(path, 2, (10, 4.2)) as (left, right):
        for axes, x, rows in ((left, range(len(steps)), inputs), (right, sweep[:, last], sweep)):
            outputs = model(torch.from_numpy(rows).to(model.points))
            mean, std = (column[:, last].numpy(force=True) for column in outputs)
            axes.plot(x, mean, label="the model's mean")
            axes.fill_between(x, mean - 2 * std, mean + 2 * std, alpha=0.25, label="2 stds")
            axes.set_ylabel("change in the state's last number")
        true = [step.next_observation[last] - step.observation[last] for step in steps]
        left.plot(true, ".", color="black", markersize=4, label="what happened")
        left.set(title="along an episode that it has not seen", xlabel="step")
        known = centre + spread * model.points[:, last].numpy(force=True)
        right.axvspan(known.min(), known.max(), color="grey", alpha=0.15, label="its data")
        right.set(title="as one input leaves its data", xlabel="the state's last number")
