# Synced copy of PER/atari/nature.py; edit that file.
"""The convolutional network of Mnih et al. (2015), known as the Nature CNN."""

from torch import nn

from rlcourse.parts.layers import HiddenLayers, image_layers

SMALLEST = 36  # pixels a side: anything less vanishes under the paper's strides


def nature_layers(shape: tuple[int, ...], width: int) -> HiddenLayers:
    """From a (channels, height, width) image to `width` features. The paper has 512."""
    channels = shape[0]
    if min(shape[1:]) >= SMALLEST:
        convolutions = [
            nn.Conv2d(channels, 32, kernel_size=8, stride=4),  # 84 x 84 becomes 20 x 20
            nn.ReLU(),
            nn.Conv2d(32, 64, kernel_size=4, stride=2),  # 9 x 9
            nn.ReLU(),
            nn.Conv2d(64, 64, kernel_size=3, stride=1),  # 7 x 7
            nn.ReLU(),
        ]
    else:
        convolutions = [
            nn.Conv2d(channels, 16, kernel_size=3, stride=1, padding=1),
            nn.ReLU(),
            nn.Conv2d(16, 32, kernel_size=3, stride=2, padding=1),
            nn.ReLU(),
        ]
    return image_layers(shape, convolutions, width)
