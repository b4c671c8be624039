"""Adam without the bookkeeping of torch.optim, which costs more than a small network's update."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor

from rlcourse import checks
from rlcourse.fast import tracing

BETA1, BETA2 = 0.9, 0.999
OPTIONS: dict[str, Any] = {"weight_decay": 0.0, "amsgrad": False, "maximize": False}


class Adam:
    """The same steps as torch.optim.Adam, after `clip_grad_norm_` if there is a `max_norm`."""

    def __init__(
        self, parameters: Iterable[Tensor], lr: float, max_norm: float = 0.0, eps: float = 1e-8
    ) -> None:
        self.parameters = list(parameters)
        self.means = [torch.zeros_like(weight) for weight in self.parameters]
        self.squares = [torch.zeros_like(weight) for weight in self.parameters]
        self.count = torch.zeros((), device=self.parameters[0].device)
        # A float would freeze into a graph. The kernel for GPUs wants float32.
        self._lr = self.count.clone() if self.count.is_cuda else self.count.double()
        self.lr, self.max_norm, self.eps = lr, max_norm, eps
        self.reads_grad = False
        if checks.afterwards is not None:
            checks.afterwards.append(self._watch_for_stale_gradients())

    def _watch_for_stale_gradients(self) -> Callable[[], None]:
        """One update cannot show a missing zero_grad(). A `.grad` that is never replaced does."""
        planted = self.parameters[0].grad = torch.zeros_like(self.parameters[0])
        return lambda: checks.require(
            not (self.reads_grad and self.parameters[0].grad is planted),
            "gradients pile up from one update to the next: call the optimizer's zero_grad()",
        )

    @property
    def lr(self) -> float:
        return self._lr.item()

    @lr.setter
    def lr(self, lr: float) -> None:
        self._lr.fill_(lr)

    def zero_grad(self) -> None:
        for weight in self.parameters:
            weight.grad = None

    def step(self, gradients: Sequence[Tensor] | None = None) -> None:
        """Step along the given gradients, or along those that `loss.backward()` left behind."""
        if gradients is None:
            if tracing.active:
                raise tracing.NotCompilable("it uses loss.backward()")
            self.reads_grad = True
            gradients = [torch.zeros_like(w) if w.grad is None else w.grad for w in self.parameters]
        with torch.no_grad():
            self.count.add_(1)
            if tracing.active and self.count.is_cpu:
                return self._step_plainly(gradients)
            try:
                self._step_in_one_kernel(gradients)
            except (AttributeError, TypeError):  # this torch has changed one of its private names
                self._step_plainly(gradients)

    def _excess(self, norms: Sequence[Tensor]) -> Tensor:
        """What the gradients must be divided by to fit `max_norm`, from each one's own norm."""
        return (torch.stack(list(norms)).norm() / self.max_norm).clamp(min=1)

    def _step_plainly(self, gradients: Sequence[Tensor]) -> None:
        if self.max_norm:
            shrink = 1 / self._excess([gradient.norm() for gradient in gradients])
            gradients = [gradient * shrink for gradient in gradients]
        count = self.count.double()
        scales = [self._lr / (1 - BETA1**count), (1 - BETA2**count).rsqrt()]
        size, unbias = torch.stack(scales).float()  # stacked, or each weight would compute its own
        for weight, gradient, mean, square in zip(
            self.parameters, gradients, self.means, self.squares, strict=True
        ):
            mean.add_((1 - BETA1) * (gradient - mean))
            square.add_((1 - BETA2) * (gradient * gradient - square))
            weight.sub_(size * mean / (square.sqrt() * unbias + self.eps))

    def _step_in_one_kernel(self, gradients: Sequence[Tensor]) -> None:
        if self.max_norm:
            excess = self._excess(torch._foreach_norm(list(gradients)))
            gradients = torch._foreach_div(list(gradients), excess)
        # The kernel walks raw memory, so each gradient must be laid out like its weight.
        gradients = [gradient.contiguous() for gradient in gradients]
        torch._fused_adam_(
            *(self.parameters, gradients, self.means, self.squares, []),
            [self.count] * len(gradients),
            lr=self._lr if self._lr.is_cuda else self.lr,
            beta1=BETA1,
            beta2=BETA2,
            eps=self.eps,
            **OPTIONS,
        )
