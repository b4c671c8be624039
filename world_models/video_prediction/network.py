"""Encode some frames, transform the code by each action, and decode (Oh et al. 2015, section 3)."""

import torch
from torch import Tensor, nn

from rlcourse.parts import autoencoder


class ActionTransform(nn.Module):
    """Each action has a matrix of its own, factored so that the actions share most weights."""

    def __init__(self, size: int, actions: int) -> None:
        super().__init__()
        self.from_code = nn.Linear(size, size, bias=False)
        self.from_action = nn.Linear(actions, size)  # the bias serves an action of all zeros
        self.out = nn.Linear(size, size)
        nn.init.ones_(self.from_action.bias)

    def forward(self, code: Tensor, action: Tensor) -> Tensor:
        """out(from_code(code) * from_action(action)): the action multiplies, and is not added."""
        return self.out(self.from_code(code) * self.from_action(action))


def blend(decoded: Tensor, last: Tensor) -> Tensor:
    """Composite new pixels over the last real frame. `decoded` has a mask as its first channel.

    frame = sigmoid(mask) * the other channels + (1 - sigmoid(mask)) * last
    """
    mask = decoded[..., :1, :, :].sigmoid()
    pixels = decoded[..., 1:, :, :]
    return last + mask * (pixels - last)


class Predictor(nn.Module):
    mean_frame: Tensor
    pixel_std: Tensor

    def __init__(
        self, frame: tuple[int, ...], history: int, actions: int, depth: int, size: int
    ) -> None:
        super().__init__()
        channels, height, width = frame
        self.encoder = autoencoder.encoder((history * channels, height, width), depth, size)
        self.transform = ActionTransform(size, actions)
        self.cell = nn.GRUCell(size, size)
        self.decoder = autoencoder.decoder(size, depth, (1 + channels, height, width))  # mask first
        self.register_buffer("mean_frame", torch.zeros(frame))
        self.register_buffer("pixel_std", torch.ones(()))  # one for all pixels

    def rollout(self, code: Tensor, actions: Tensor) -> Tensor:
        """The code after each action, (batch, horizon, size). It is open-loop: no frame is read.

        code_k = self.cell(self.transform(code_(k-1), a_k), code_(k-1))
        """
        codes = []
        for action in actions.unbind(1):
            code = self.cell(self.transform(code, action), code)
            codes.append(code)
        return torch.stack(codes, 1)

    def standardise(self, frames: Tensor) -> Tensor:
        return (frames - self.mean_frame) / self.pixel_std

    def forward(self, context: Tensor, actions: Tensor) -> Tensor:
        """The standardised frames that the actions will lead to."""
        context = self.standardise(context)
        code = self.encoder(context.flatten(1, 2))  # the frames are stacked as channels
        codes = self.rollout(code, actions)
        decoded = self.decoder(codes.flatten(0, 1)).unflatten(0, codes.shape[:2])
        return blend(decoded, context[:, -1:])
