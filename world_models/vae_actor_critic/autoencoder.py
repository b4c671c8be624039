"""Convolutions from a square frame down to a vector, and from a vector back up to a frame.

A CPU is slow at convolving a large image with few channels. So each 4 x 4 patch of pixels is first
stacked into the channels of one cell, and the decoder unstacks them last (Shi et al. 2016).
"""

from itertools import pairwise

from torch import nn

from rlcourse.errors import UserError
from rlcourse.parts.layers import HiddenLayers, image_layers

PATCH = 4
SMALLEST_GRID = 6


def stages(shape: tuple[int, ...], depth: int) -> tuple[list[int], int]:
    """The channels before and after each halving of the grid, and the side that is then left."""
    if shape[1] % PATCH:
        raise UserError(f"--size must be a multiple of {PATCH}, not {shape[1]}")
    channels = [depth]
    side = shape[1] // PATCH
    while side > SMALLEST_GRID and side % 2 == 0:
        channels.append(2 * channels[-1])
        side //= 2
    return channels, side


def encoder(shape: tuple[int, ...], depth: int, width: int) -> HiddenLayers:
    """From (channels, side, side) bytes to `width` features. The first layer has `depth` maps."""
    channels, _ = stages(shape, depth)
    layers = [nn.PixelUnshuffle(PATCH), nn.Conv2d(shape[0] * PATCH**2, depth, 3, padding=1)]
    for inputs, outputs in pairwise(channels):
        layers += [nn.ReLU(), nn.Conv2d(inputs, outputs, 4, stride=2, padding=1)]
    return image_layers(shape, [*layers, nn.ReLU()], width)


def decoder(features: int, depth: int, shape: tuple[int, ...]) -> HiddenLayers:
    """The encoder's mirror image. Its last layer is linear."""
    channels, side = stages(shape, depth)
    grid = channels[-1], side, side
    layers = HiddenLayers(nn.Linear(features, channels[-1] * side**2), nn.Unflatten(1, grid))
    for inputs, outputs in pairwise(reversed(channels)):
        layers.extend([nn.ReLU(), nn.ConvTranspose2d(inputs, outputs, 4, stride=2, padding=1)])
    last = nn.Conv2d(depth, shape[0] * PATCH**2, 3, padding=1)
    layers.extend([nn.ReLU(), last, nn.PixelShuffle(PATCH)])
    return layers
