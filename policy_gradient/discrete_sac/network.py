"""An encoder, which on vectors is the identity, and the actor and twin critics that read it."""

from torch import Tensor, nn

from rlcourse.errors import UserError
from rlcourse.parts import autoencoder
from rlcourse.parts.layers import hidden_layers


def head(features: int, actions: int, hidden: tuple[int, ...]) -> nn.Sequential:
    """One output for each action: the actor's logits, or a critic's Q-values."""
    sizes = (features, *hidden)
    return nn.Sequential(hidden_layers(sizes), nn.Linear(sizes[-1], actions))


def image_encoder(shape: tuple[int, ...], depth: int, latent: int) -> nn.Sequential:
    _, height, width = shape
    if height != width or height % autoencoder.PATCH != 0:
        raise UserError(
            f"this lesson needs square images whose side is a multiple of {autoencoder.PATCH}, not"
            f" {height} x {width}. Use gymnasium.wrappers.ResizeObservation."
        )
    body = autoencoder.encoder(shape, depth, 4 * latent)
    return nn.Sequential(body, nn.Linear(4 * latent, latent), nn.LayerNorm(latent), nn.Tanh())


class Critics(nn.Module):
    def __init__(
        self, encoder: nn.Module, features: int, actions: int, hidden: tuple[int, ...]
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.first = head(features, actions, hidden)
        self.second = head(features, actions, hidden)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Each critic's Q-values, (batch, actions), from the encoder's output."""
        return self.first(features), self.second(features)
