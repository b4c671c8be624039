"""One small latent, from which the frame is reconstructed and the policy and the value are read."""

from gymnasium.spaces import Box, Discrete
from torch import Tensor, nn

from rlcourse.parts.distributions import distribution_for
from rlcourse.parts.layers import orthogonal, perceptron

import autoencoder

EMBEDDING = 128


class Network(nn.Module):
    def __init__(
        self, frames: Box, actions: Box | Discrete, depth: int, latent: int, hidden: tuple[int, ...]
    ) -> None:
        super().__init__()
        self.distribution = distribution_for(actions, std=0.6)
        self.encoder = nn.Sequential(
            orthogonal(autoencoder.encoder(frames.shape, depth, EMBEDDING)),
            nn.Linear(EMBEDDING, 2 * latent),
        )
        self.decoder = autoencoder.decoder(latent, depth, frames.shape)  # a logit for each pixel
        sizes = (latent, *hidden)
        self.actor = perceptron(sizes, self.distribution.outputs, 0.01, nn.ReLU)
        self.critic = perceptron(sizes, 1, 1.0, nn.ReLU)

    def encode(self, frame: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the log standard deviation of q(z | frame), each (batch, latent)."""
        mean, log_std = self.encoder(frame).chunk(2, 1)
        return mean, log_std

    def forward(self, frame: Tensor) -> Tensor:
        """The distribution's inputs. The policy reads the latent's mean."""
        mean, _ = self.encode(frame)
        return self.actor(mean)
