# Synced copy of PER/atari/nature.py; edit that file.
"""The convolutional network of Mnih et al. (2015)."""

from torch import nn

from rlcourse.parts.layers import HiddenLayers, image_layers

SMALLEST = 36  # pixels a side: anything less vanishes under the paper's strides


def nature_layers(shape: tuple[int, ...], width: int) -> HiddenLayers:
    """From a (channels, height, width) image to `width` features. The paper has 512."""
    if min(shape[1:]) >= SMALLEST:
        first = nn.Conv2d(shape[0], 32, 8, stride=4)  # 84 x 84 becomes 20 x 20
        rest = [nn.Conv2d(32, 64, 4, stride=2), nn.Conv2d(64, 64, 3)]  # then 9 x 9, then 7 x 7
    else:
        first, rest = nn.Conv2d(shape[0], 16, 3, padding=1), [nn.Conv2d(16, 32, 3, 2, padding=1)]
    return image_layers(shape, [x for layer in (first, *rest) for x in (layer, nn.ReLU())], width)
