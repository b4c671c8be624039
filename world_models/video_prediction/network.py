"""Encode some frames, push the code through each action, and draw (Oh et al. 2015, section 3)."""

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


def blend(drawn: Tensor, last: Tensor) -> Tensor:
    """Paint over the last real frame. `drawn` has one channel more, and its first is a mask.

    frame = sigmoid(mask) * the other channels + (1 - sigmoid(mask)) * last
    """
    mask, paint = drawn[..., :1, :, :].sigmoid(), drawn[..., 1:, :, :]
    return last + mask * (paint - last)


class Predictor(nn.Module):
    background: Tensor
    contrast: Tensor

    def __init__(
        self, frame: tuple[int, ...], history: int, actions: int, depth: int, size: int
    ) -> None:
        super().__init__()
        self.encoder = autoencoder.encoder((history * frame[0], *frame[1:]), depth, size)
        self.transform = ActionTransform(size, actions)
        self.cell = nn.GRUCell(size, size)
        self.decoder = autoencoder.decoder(size, depth, (frame[0] + 1, *frame[1:]))
        self.register_buffer("background", torch.zeros(frame))  # the mean frame
        self.register_buffer("contrast", torch.ones(()))  # how far frames usually are from it

    def roll(self, code: Tensor, actions: Tensor) -> Tensor:
        """The code after each action, (batch, horizon, size). No real frame is seen on the way.

        code_k = self.cell(self.transform(code_(k-1), a_k), code_(k-1))
        """
        codes = []
        for action in actions.unbind(1):
            code = self.cell(self.transform(code, action), code)
            codes.append(code)
        return torch.stack(codes, 1)

    def standardise(self, frames: Tensor) -> Tensor:
        return (frames - self.background) / self.contrast

    def forward(self, seen: Tensor, actions: Tensor) -> Tensor:
        """The standardised frames that the actions will lead to."""
        seen = self.standardise(seen)
        codes = self.roll(self.encoder(seen.flatten(1, 2)), actions)
        drawn = self.decoder(codes.flatten(0, 1)).unflatten(0, codes.shape[:2])
        return blend(drawn, seen[:, -1:])
