"""torch.optim.Adam without its overhead, which costs more than a small network's whole update."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

MOMENTS = ("exp_avg", "exp_avg_sq")
RARE_OPTIONS = ("amsgrad", "maximize", "weight_decay", "differentiable")
_base = sys.modules[Optimizer.__module__]


class Adam(torch.optim.Adam):
    """The same arguments, state and steps as torch.optim.Adam, which can take its place.

    The common case goes straight to torch's fused kernel, and any other to torch's own code.
    """

    # torch wraps these three in a decorator that takes a second to import its compiler.
    add_param_group = inspect.unwrap(Optimizer.add_param_group)
    state_dict = inspect.unwrap(Optimizer.state_dict)
    load_state_dict = inspect.unwrap(Optimizer.load_state_dict)

    def zero_grad(self, set_to_none: bool = True) -> None:
        if not set_to_none:
            super().zero_grad(set_to_none)
            return
        for group in self.param_groups:
            for weight in group["params"]:
                weight.grad = None

    def step(self, closure: Callable[[], float] | None = None) -> Any:
        hooked = self._optimizer_step_pre_hooks or self._optimizer_step_post_hooks
        if hooked or _base._global_optimizer_pre_hooks or _base._global_optimizer_post_hooks:
            return Optimizer.profile_hook_step(Adam._step)(self, closure)
        return self._step(closure)

    step.hooked = True  # type: ignore[attr-defined]  # or torch would profile every call

    def state_of(self, weight: Tensor) -> dict[str, Tensor]:
        """A parameter's step count and moment estimates, which start at 0."""
        state = self.state[weight]
        if not state:
            state["step"] = torch.zeros((), device=weight.device)
            state.update({moment: torch.zeros_like(weight) for moment in MOMENTS})
        return state

    def _step(self, closure: Callable[[], float] | None) -> Any:
        work = []
        for group in self.param_groups:
            weights = [weight for weight in group["params"] if weight.grad is not None]
            gradients = [weight.grad for weight in weights]
            same_layout = all(map(Tensor.is_contiguous, weights + gradients))
            if closure or not same_layout or any(map(group.get, RARE_OPTIONS)) or not _can_fuse():
                return self._torchs_step(closure)
            if weights:
                work.append((group, weights, gradients, list(map(self.state_of, weights))))
        with torch.no_grad():
            for arguments in work:
                _fused_step(*arguments)
        return None

    def _torchs_step(self, closure: Callable[[], float] | None) -> Any:
        step: Any = torch.optim.Adam.step
        return (step.__wrapped__ if hasattr(step, "hooked") else step)(self, closure)


def _fused_step(
    group: dict[str, Any], weights: list[Tensor], gradients: list[Tensor], states: list[Any]
) -> None:
    counts = [state["step"] for state in states]
    if not weights[0].is_cpu:  # load_state_dict leaves the counts on the CPU
        for state in states:
            state["step"] = state["step"].to(weights[0].device)
        counts = [state["step"] for state in states]
    torch._foreach_add_(counts, counts[0].new_ones(()), alpha=1.0)
    torch._fused_adam_(
        weights,
        gradients,
        [state["exp_avg"] for state in states],
        [state["exp_avg_sq"] for state in states],
        [],
        counts,
        lr=group["lr"],
        beta1=group["betas"][0],
        beta2=group["betas"][1],
        eps=group["eps"],
        weight_decay=0.0,
        amsgrad=False,
        maximize=False,
    )


@functools.cache
def _can_fuse() -> bool:
    """Whether this torch still has the private kernel, with the arguments that we know."""
    state = {name: torch.zeros(()) for name in ("step", *MOMENTS)}
    group = {"lr": 0.1, "betas": (0.9, 0.999), "eps": 1e-8}
    try:
        _fused_step(group, [torch.zeros(())], [torch.zeros(())], [state])
    except (AttributeError, TypeError):
        return False
    return True
