"""The deep residual network of IMPALA (Espeholt et al. 2018, figure 3), without its LSTM."""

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
        residual = self.first(x.relu())
        residual = self.second(residual.relu())
        return x + residual


def impala_layers(shape: tuple[int, ...], width: int) -> HiddenLayers:
    """From a (channels, height, width) image to `width` features. Each stage halves the image."""
    layers: list[nn.Module] = []
    inputs = shape[0]
    for outputs in CHANNELS:
        layers.append(nn.Conv2d(inputs, outputs, 3, padding=1))
        layers.append(nn.MaxPool2d(3, stride=2, padding=1))
        layers.append(Residual(outputs))
        layers.append(Residual(outputs))
        inputs = outputs
    layers.append(nn.ReLU())
    return image_layers(shape, layers, width)
