"""A Gaussian process for each output (Rasmussen and Williams 2006, algorithm 2.1).

GPyTorch supplies the kernels and the marginal likelihood. Prediction is written out here.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from rlcourse import ram
from rlcourse.errors import require_package

from memory import Dataset, farthest_points

gpytorch = require_package("gpytorch", "a Gaussian process", "gpytorch")
MIN_NOISE = 1e-4  # of a standardised output's variance. With less, K could not be inverted.


def condition(covariance: Tensor, noise: Tensor, outputs: Tensor) -> tuple[Tensor, Tensor]:
    """The work that all predictions share. K is (gps, n, n), noise (gps, 1) and outputs (gps, n).

    With L L^T = K + noise * I:  weights = (K + noise * I)^-1 y, (gps, n);  and L^-1, (gps, n, n)
    """
    identity = torch.eye(outputs.shape[1]).to(covariance)
    lower = torch.linalg.cholesky(covariance + noise.unsqueeze(2) * identity)
    weights = torch.cholesky_solve(outputs.unsqueeze(2), lower).squeeze(2)
    root = torch.linalg.solve_triangular(lower, identity, upper=False)
    return weights, root


def posterior(cross: Tensor, prior: Tensor, weights: Tensor, root: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and the variance at new inputs, each (gps, batch). `root` is L^-1.

    cross = k(x, X), (gps, batch, n);  prior = k(x, x), (gps, batch)
    mean = cross . weights;  variance = prior - |L^-1 cross|^2,  and never below 0
    """
    mean = (cross * weights.unsqueeze(1)).sum(2)
    explained = (cross @ root.mT).square().sum(2)
    variance = (prior - explained).clamp(min=0)
    return mean, variance


class Model(nn.Module):
    points: Tensor
    weights: Tensor
    root: Tensor
    input_scale: Tensor
    output_scale: Tensor

    def __init__(self, inputs: int, outputs: int, points: int, linear: bool) -> None:
        super().__init__()
        gps = torch.Size([outputs])
        if linear:
            base_kernel = gpytorch.kernels.LinearKernel(ard_num_dims=inputs, batch_shape=gps)
        else:
            base_kernel = gpytorch.kernels.RBFKernel(ard_num_dims=inputs, batch_shape=gps)
        self.kernel = gpytorch.kernels.ScaleKernel(
            base_kernel,
            batch_shape=gps,
            outputscale_constraint=gpytorch.constraints.Interval(1e-4, 20, initial_value=1.0),
        )
        self.likelihood = gpytorch.likelihoods.GaussianLikelihood(
            batch_shape=gps,
            noise_constraint=gpytorch.constraints.Interval(MIN_NOISE, 2, initial_value=0.01),
        )
        self.register_buffer("points", torch.zeros(points, inputs))  # X, standardised
        self.register_buffer("weights", torch.zeros(outputs, points))
        self.register_buffer("root", torch.zeros(outputs, points, points))  # L^-1
        # Each scale is a row of means above a row of standard deviations.
        self.register_buffer("input_scale", torch.tensor([[0.0] * inputs, [1.0] * inputs]))
        self.register_buffer("output_scale", torch.tensor([[0.0] * outputs, [1.0] * outputs]))

    @property
    def fitted(self) -> bool:
        return bool(self.root[0, 0, 0] > 0)  # L^-1 has a positive diagonal

    def covariance(self, a: Tensor, b: Tensor, **options: Any) -> Tensor:
        return self.kernel.forward(a, b, **options).to_dense()

    def fit(self, data: Dataset, optimizer: Optimizer, steps: int) -> Tensor:
        """Choose the points, fit the hyperparameters to them, and `condition` on them.

        loss = -log N(y; 0, K + noise * I) / n, averaged over the outputs
        """
        inputs = standardise(data.inputs[: data.size], self.input_scale, 1.0)
        outputs = standardise(data.outputs[: data.size], self.output_scale, 1e-6)
        chosen = farthest_points(inputs.numpy(force=True), len(self.points))
        self.points.copy_(inputs[chosen])
        points = self.points.double()
        targets = outputs[chosen].T.double()

        zero_mean = torch.zeros_like(targets)
        for _ in range(steps):
            prior = gpytorch.distributions.MultivariateNormal(zero_mean, self.kernel(points))
            log_marginal_likelihood = self.likelihood(prior).log_prob(targets)
            loss = -log_marginal_likelihood.mean() / len(chosen)

            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

        with torch.no_grad():
            covariance = self.covariance(points, points)
            weights, root = condition(covariance, self.likelihood.noise.double(), targets)
        self.weights.copy_(weights)
        self.root.copy_(root)
        return loss.detach()

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Each output's mean and standard deviation, (batch, outputs), in its own units."""
        input_mean, input_std = self.input_scale
        x = (inputs - input_mean) / input_std

        cross = self.covariance(x, self.points)
        prior = self.covariance(x, x, diag=True)
        mean, variance = posterior(cross, prior, self.weights, self.root)
        std = (variance + 1e-8).sqrt()

        output_mean, output_std = self.output_scale
        return output_mean + output_std * mean.T, output_std * std.T


def standardise(rows: np.ndarray, scale: Tensor, fallback_std: float) -> Tensor:
    """The rows with mean 0 and standard deviation 1. The old ones are written into `scale`.

    A column that has been constant so far is given `fallback_std`.
    """
    std = rows.std(0)
    std = np.where(std > 1e-6, std, fallback_std)
    scale.copy_(torch.from_numpy(np.array([rows.mean(0), std])))
    return (torch.from_numpy(rows).to(scale) - scale[0]) / scale[1]


def require_ram(outputs: int, points: int, queries: int) -> None:
    """Refuse sizes at which backpropagating through this many predictions would not fit."""
    kernel_entries = outputs * points * (points + queries)
    ram.require(50 * kernel_entries, "this model", "Lower --points or --batch-size.")
