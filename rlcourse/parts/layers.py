"""Layer builders."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TypeVar

import torch
from torch import Tensor, nn

from rlcourse import ram
from rlcourse.fast.precision import HiddenLayers

Network = TypeVar("Network", bound=nn.Module)
BYTES_PER_WEIGHT = 4 * 10  # float32: weights, target, gradients, Adam's moments, the best agent


def hidden_layers(
    sizes: Sequence[int], layer_norm: bool = False, activation: type[nn.Module] = nn.ReLU
) -> HiddenLayers:
    """Linear then the activation, between each size and the next: (4, 64, 64) makes two."""
    weights = sum(inputs * outputs for inputs, outputs in pairwise(sizes))
    ram.require(weights * BYTES_PER_WEIGHT, "training this network", "Lower --hidden.")
    layers = HiddenLayers()
    for inputs, outputs in pairwise(sizes):
        norm = [nn.LayerNorm(outputs)] if layer_norm else []
        layers.extend([nn.Linear(inputs, outputs), *norm, activation()])
    return layers


def orthogonal(network: Network, gain: float = 2**0.5) -> Network:
    """Start each weight matrix orthogonal, times `gain`, and each bias at 0."""
    for layer in network.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d):
            nn.init.orthogonal_(layer.weight, gain)
            assert layer.bias is not None
            nn.init.zeros_(layer.bias)
    return network


def perceptron(
    sizes: Sequence[int], outputs: int, gain: float = 1.0, activation: type[nn.Module] = nn.Tanh
) -> nn.Sequential:
    """`hidden_layers` and a linear head, all `orthogonal`. `gain` is the head's."""
    body = orthogonal(hidden_layers(sizes, activation=activation))
    return nn.Sequential(body, orthogonal(nn.Linear(sizes[-1], outputs), gain))


class Pixels(nn.Module):
    """Bytes become numbers from 0 to 1, laid out as the convolution kernels like them best."""

    def forward(self, image: Tensor) -> Tensor:
        image = image.contiguous(memory_format=torch.channels_last)
        return image / 255 if image.dtype == torch.uint8 else image


def image_layers(
    shape: Sequence[int], convolutions: Sequence[nn.Module], width: int
) -> HiddenLayers:
    """From a (channels, height, width) image, through these, to a fully connected layer."""
    layers = HiddenLayers(Pixels(), *convolutions, nn.Flatten())
    with torch.no_grad():
        features = layers(torch.zeros(1, *shape)).shape[1]
    layers.extend(hidden_layers((features, width)))
    return layers
