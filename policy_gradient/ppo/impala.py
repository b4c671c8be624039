"""The deep residual network of IMPALA (Espeholt et al. 2018, figure 3), without its LSTM."""

from itertools import pairwise

from torch import Tensor, nn

from rlcourse.parts.layers import HiddenLayers, image_layers

CHANNELS = (16, 32, 32)


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(channels, channels, 3, padding=1)
        self.second = nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        """x + second(relu(first(relu(x)))): the block learns only what to add."""
        return x + self.second(self.first(x.relu()).relu())


def impala_layers(shape: tuple[int, ...], width: int) -> HiddenLayers:
    """From a (channels, height, width) image to `width` features. Each stage halves the image."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise((shape[0], *CHANNELS)):
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.MaxPool2d(3, 2, padding=1)]
        layers += [Residual(outputs), Residual(outputs)]
    return image_layers(shape, [*layers, nn.ReLU()], width)
