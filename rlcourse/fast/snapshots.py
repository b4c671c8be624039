"""All that an update can do to tensors, so that two ways of running it can be compared."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from rlcourse.fast import nests


class Snapshot:
    """The tensors' values and gradients, torch's random state, and what the update returned."""

    def __init__(self, tensors: Sequence[Tensor], result: Any = None) -> None:
        self.tensors, self.result = tensors, result
        self.values = [tensor.detach().clone() for tensor in tensors]
        self.gradients = [tensor.grad if tensor.is_leaf else None for tensor in tensors]
        self.gradient_values = [None if x is None else x.clone() for x in self.gradients]
        self.random_states = [torch.get_rng_state()]
        if any(tensor.is_cuda for tensor in tensors):
            self.random_states.append(torch.cuda.get_rng_state())

    def restore(self) -> Any:
        """Put everything back, and return the result."""
        for tensor, value, gradient, gradient_value in zip(
            self.tensors, self.values, self.gradients, self.gradient_values, strict=True
        ):
            if not torch.equal(tensor, value):
                tensor.data.copy_(value)
            if gradient is not None and gradient_value is not None:
                gradient.data.copy_(gradient_value)
            if tensor.is_leaf:
                tensor.grad = gradient
        torch.set_rng_state(self.random_states[0])
        for random_state in self.random_states[1:]:
            torch.cuda.set_rng_state(random_state)
        return self.result

    def equals(self, other: "Snapshot", before: "Snapshot") -> bool:
        """Whether the two made the same change to every tensor. They ran the same kernels."""
        return self._same_form(other) and all(
            torch.equal(ours, theirs) or _error_is_within(1e-3, ours, theirs, start)
            for ours, theirs, start in self._beside(other, before)
        )

    def resembles(self, other: "Snapshot", before: "Snapshot") -> bool:
        """Whether they differ by no more than other kernels' rounding explains.

        Adam makes a full step of a gradient that is only rounding error, so a few may differ.
        """
        errors = [
            not _error_is_within(0.5, ours, theirs, start)
            for ours, theirs, start in self._beside(other, before)
            if not (torch.equal(ours, start) and torch.equal(theirs, start))
        ]
        return self._same_form(other) and sum(errors) <= len(errors) // 10

    def _same_form(self, other: "Snapshot") -> bool:
        return (
            all(map(torch.equal, self.random_states, other.random_states))
            and [x is None for x in self.gradients] == [x is None for x in other.gradients]
            and nests.flatten(self.result, []) == nests.flatten(other.result, [])
        )

    def _beside(self, other: "Snapshot", before: "Snapshot") -> Iterator[tuple[Tensor, ...]]:
        """Each tensor as the two left it, and as it began. Results and gradients begin at 0."""
        yield from zip(self.values, other.values, before.values, strict=True)
        for ours, theirs in zip(self._outputs(), other._outputs(), strict=False):
            yield ours, theirs, torch.zeros_like(theirs)

    def _outputs(self) -> list[Tensor]:
        leaves: list[Any] = []
        nests.flatten(self.result, leaves)
        return [torch.as_tensor(x) for x in leaves + self.gradient_values if x is not None]


def _error_is_within(share: float, *tensors: Tensor) -> bool:
    """Whether ours is off by no more than this share of the change that theirs made."""
    ours, theirs, start = (x.double().nan_to_num(nan=3e3, posinf=1e3, neginf=-1e3) for x in tensors)
    return bool((ours - theirs).norm() <= share * ((theirs - start).norm() + 1e-4 * theirs.norm()))
