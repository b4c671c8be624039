"""One run over several processes, with MPI. With one process, every call here returns at once.

Each rank has its own environments and replay buffer, and the same agent. All ranks must make the
same calls in the same order, so never put one behind a condition that only some ranks meet.
"""

from collections.abc import Iterable
from typing import Any, TypeVar

import torch
from torch import Tensor

T = TypeVar("T")

rank, size = 0, 1
_world: Any = None


def join(world: Any) -> None:
    """Make this process one rank of an MPI communicator, for the rest of its life."""
    global rank, size, _world
    rank, size, _world = world.rank, world.size, world


def gather(value: T) -> list[T]:
    """Every rank's value, in the order of the ranks."""
    return _world.allgather(value) if size > 1 else [value]


def everyone(condition: bool) -> bool:
    return all(gather(condition))


def average_gradients(parameters: Iterable[Tensor]) -> None:
    """Replace each parameter's gradient with its mean over the ranks, in a single message."""
    if size == 1:
        return
    gradients = [weight.grad for weight in parameters if weight.grad is not None]
    mine = torch.cat([gradient.flatten() for gradient in gradients]).cpu()
    total = torch.empty_like(mine)
    _world.Allreduce(mine.numpy(), total.numpy())
    means = total.div_(size).split([gradient.numel() for gradient in gradients])
    for gradient, mean in zip(gradients, means, strict=True):
        gradient.copy_(mean.view(gradient.shape))


def from_first(value: T) -> T:
    return _world.bcast(value) if size > 1 else value
