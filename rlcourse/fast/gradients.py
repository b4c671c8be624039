"""The parameters' `.grad`, which a graph must read and leave as the eager update would."""

import operator
import sys

import torch
from torch import Tensor

from rlcourse.fast.tracing import memory_of

_gradient_of = operator.attrgetter("grad")


class Gradients:
    """Made before tracing. A planted gradient shows what the update does with the one it finds."""

    def __init__(self, weights: list[Tensor]) -> None:
        self.planted = {weight: torch.zeros_like(weight) for weight in weights}
        self.traced_buffers = {weight: torch.zeros_like(weight) for weight in weights}
        for weight, gradient in self.planted.items():
            weight.grad = gradient

    def collect(self) -> None:
        """While tracing, after the update: copy each gradient that it made into a buffer."""
        self.cleared = [weight for weight in self.planted if weight.grad is None]
        remaining = [weight for weight in self.planted if weight.grad is not None]
        self.replaced = [weight for weight in remaining if weight.grad is not self.planted[weight]]
        self.added_to = {
            weight
            for weight in remaining
            if weight.grad is self.planted[weight] and self.planted[weight]._version
        }
        for weight in self.replaced:
            self.traced_buffers[weight].copy_(_gradient_of(weight))

    def locate(self, state: list[Tensor]) -> None:
        """After tracing: find the gradients among the tensors that the graph takes."""
        places = {memory_of(tensor): place for place, tensor in enumerate(state)}
        self.read = [
            (places[memory_of(planted)], weight)
            for weight, planted in self.planted.items()
            if memory_of(planted) in places
        ]
        self.written = [places[memory_of(self.traced_buffers[weight])] for weight in self.replaced]
        self.buffers: list[Tensor] = []
        self.storages: list[int] = []
        self.own_holders: list[int] | None = None

    def missing(self) -> list[bool]:
        """The graph takes a missing gradient for zeros, which is not always the same."""
        return [weight.grad is None for _, weight in self.read]

    def hand_in(self, state: list[Tensor]) -> None:
        """New buffers are made only if anyone has kept the last gradients, or removed them."""
        for place, weight in self.read:
            state[place] = (
                torch.zeros_like(weight) if weight.grad is None else weight.grad.contiguous()
            )
        in_place = all(map(operator.is_, map(_gradient_of, self.replaced), self.buffers))
        if not in_place or self._holders() != self.own_holders:
            self.buffers = list(map(torch.empty_like, self.replaced))
            self.storages = [buffer.untyped_storage()._cdata for buffer in self.buffers]
            self.own_holders = None
            for place, buffer in zip(self.written, self.buffers, strict=True):
                state[place] = buffer

    def hand_back(self, state: list[Tensor]) -> None:
        for place, weight in self.read:
            if weight in self.added_to:
                weight.grad = state[place]
            state[place] = weight  # let go of it, for the graph that wrote it
        for weight in self.cleared:
            weight.grad = None
        if self.own_holders is None:
            for place, weight in zip(self.written, self.replaced, strict=True):
                weight.grad = state[place]
            self.own_holders = self._holders()

    def _holders(self) -> list[int]:
        """How many references there are to each buffer, and to its memory."""
        return [
            *map(sys.getrefcount, self.buffers),
            *map(torch._C._storage_Use_Count, self.storages),
        ]
