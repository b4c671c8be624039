"""A Gaussian process for each output (Rasmussen and Williams 2006, algorithm 2.1).

GPyTorch supplies the kernels and fits their settings. Prediction is written out here.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlcourse.errors import require_package
from rlcourse.fast import Adam

from memory import Dataset, spread_out

gpytorch = require_package("gpytorch", "a Gaussian process", "gpytorch")
LEAST_NOISE = 1e-4  # of a standardised output's variance. With less, K could not be inverted.


def condition(covariance: Tensor, noise: Tensor, outputs: Tensor) -> tuple[Tensor, Tensor]:
    """The work that all predictions share. K is (gps, n, n), noise (gps, 1) and outputs (gps, n).

    With L L^T = K + noise * I:  weights = (K + noise * I)^-1 y, (gps, n);  and L^-1, (gps, n, n)
    """
    identity = torch.eye(outputs.shape[1]).to(covariance)
    lower = torch.linalg.cholesky(covariance + noise.unsqueeze(2) * identity)
    weights = torch.cholesky_solve(outputs.unsqueeze(2), lower).squeeze(2)
    return weights, torch.linalg.solve_triangular(lower, identity, upper=False)


def posterior(cross: Tensor, prior: Tensor, weights: Tensor, root: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and the variance at new inputs, each (gps, batch). `root` is L^-1.

    cross = k(x, X), (gps, batch, n);  prior = k(x, x), (gps, batch)
    mean = cross . weights;  variance = prior - |L^-1 cross|^2,  and never below 0
    """
    mean = (cross * weights.unsqueeze(1)).sum(2)
    return mean, (prior - (cross @ root.mT).square().sum(2)).clamp(min=0)


class Model(nn.Module):
    points: Tensor
    weights: Tensor
    root: Tensor
    input_scale: Tensor
    output_scale: Tensor

    def __init__(self, inputs: int, outputs: int, points: int, linear: bool) -> None:
        super().__init__()
        gps = torch.Size([outputs])
        kind = gpytorch.kernels.LinearKernel if linear else gpytorch.kernels.RBFKernel
        self.kernel = gpytorch.kernels.ScaleKernel(
            kind(ard_num_dims=inputs, batch_shape=gps),
            batch_shape=gps,
            outputscale_constraint=gpytorch.constraints.Interval(1e-4, 20, initial_value=1.0),
        )
        self.likelihood = gpytorch.likelihoods.GaussianLikelihood(
            batch_shape=gps,
            noise_constraint=gpytorch.constraints.Interval(LEAST_NOISE, 2, initial_value=0.01),
        )
        self.register_buffer("points", torch.zeros(points, inputs))  # X, standardised
        self.register_buffer("weights", torch.zeros(outputs, points))
        self.register_buffer("root", torch.zeros(outputs, points, points))
        for name, size in ("input_scale", inputs), ("output_scale", outputs):  # means, then stds
            self.register_buffer(name, torch.tensor([[0.0], [1.0]]).repeat(1, size))

    def covariance(self, a: Tensor, b: Tensor, **options: Any) -> Tensor:
        return self.kernel.forward(a, b, **options).to_dense()

    def fit(self, data: Dataset, optimizer: Adam, steps: int) -> Tensor:
        """Choose the points, raise their marginal likelihood, and `condition` on them."""
        inputs = standardise(data.inputs[: data.size], self.input_scale, 1.0)
        outputs = standardise(data.outputs[: data.size], self.output_scale, 1e-6)
        chosen = spread_out(inputs.numpy(force=True), len(self.points))
        self.points.copy_(inputs[chosen])
        points, targets = self.points.double(), outputs[chosen].T.double()
        for _ in range(steps):
            prior = gpytorch.distributions.MultivariateNormal(0 * targets, self.kernel(points))
            loss = -self.likelihood(prior).log_prob(targets).mean() / len(chosen)
            optimizer.step(torch.autograd.grad(loss, optimizer.parameters))
        with torch.no_grad():
            covariance = self.covariance(points, points)
            weights, root = condition(covariance, self.likelihood.noise.double(), targets)
        self.weights.copy_(weights)
        self.root.copy_(root)
        return loss.detach()

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Each output's mean and standard deviation, (batch, outputs), in its own units."""
        x = (inputs - self.input_scale[0]) / self.input_scale[1]
        cross, prior = self.covariance(x, self.points), self.covariance(x, x, diag=True)
        mean, variance = posterior(cross, prior, self.weights, self.root)
        centre, spread = self.output_scale
        return centre + spread * mean.T, spread * (variance.T + 1e-8).sqrt()


def standardise(rows: np.ndarray, scale: Tensor, constant: float) -> Tensor:
    """The rows with mean 0 and spread 1. Their old mean and spread are written into `scale`.

    A column that has not moved yet is taken to have the spread `constant`.
    """
    spread = np.where(rows.std(0) > 1e-6, rows.std(0), constant)
    scale.copy_(torch.from_numpy(np.array([rows.mean(0), spread])))
    return (torch.from_numpy(rows).to(scale) - scale[0]) / scale[1]
