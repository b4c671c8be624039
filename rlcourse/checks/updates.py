"""Checking an update: what it returns, and the gradients that its optimizers step along."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from rlcourse.checks.comparisons import as_array, close, expect, require
from rlcourse.parts.schedules import set_learning_rate
from rlcourse.storage import state

UPHILL = "the step goes uphill: the loss has the wrong sign"


@dataclass(frozen=True)
class Update:
    result: Any  # what the update returned
    gradients: dict[Tensor, Tensor]  # each parameter's, when its optimizer stepped

    def gradient(self, parameter: Tensor) -> Tensor:
        return self.gradients.get(parameter, torch.zeros_like(parameter))


def record_update(
    agent: Any, update: Callable[[], Any], optimizers: Sequence[Optimizer] | None = None
) -> Update:
    """Call `update` with a learning rate of 0, and note the gradients that it steps along.

    Each optimizer (by default, all of the agent's) must step exactly once. The update runs twice
    from the same state, after `torch.manual_seed(0)`, so that a missing `zero_grad` shows.
    """
    __tracebackhide__ = True
    if optimizers is None:
        optimizers = [value for value in vars(agent).values() if isinstance(value, Optimizer)]
    for optimizer in optimizers:
        set_learning_rate(optimizer, 0.0)
    before = copy.deepcopy(state.capture(agent, leave_out=(Optimizer,)))
    first = _record(update, optimizers)
    state.restore(agent, before)
    for weight in first.gradients:  # clipping would hide a gradient that had merely doubled
        weight.grad = None if weight.grad is None else -3 * weight.grad
    second = _record(update, optimizers)
    require(
        all(close(second.gradient(weight), first.gradient(weight)) for weight in second.gradients),
        "gradients accumulate from one update to the next: call zero_grad() before backward()",
    )
    return second


def _record(update: Callable[[], Any], optimizers: Sequence[Optimizer]) -> Update:
    __tracebackhide__ = True
    steps: dict[Optimizer, list[dict[Tensor, Tensor]]] = {one: [] for one in optimizers}

    def note_gradients(optimizer: Optimizer, *arguments: Any) -> None:
        weights = [weight for group in optimizer.param_groups for weight in group["params"]]
        steps[optimizer].append({w: w.grad.clone() for w in weights if w.grad is not None})

    hooks = [optimizer.register_step_pre_hook(note_gradients) for optimizer in optimizers]
    try:
        torch.manual_seed(0)
        result = update()
    finally:
        for hook in hooks:
            hook.remove()
    gradients: dict[Tensor, Tensor] = {}
    for taken in steps.values():
        require(taken, "an optimizer never steps: call its step() after backward()")
        require(len(taken) == 1, "an optimizer steps more than once in one update")
        require(taken[0], "step() finds no gradients: the order is zero_grad(), backward(), step()")
        gradients |= taken[0]
    return Update(result, gradients)


def expect_gradient(
    what: str,
    actual: Tensor,
    expected: Any,
    given: Mapping[str, Any],
    mistakes: Mapping[str, Any] | None = None,
) -> None:
    """`expect`, for a gradient. A reversed sign is named without being listed."""
    __tracebackhide__ = True
    expect(what, actual, expected, given, {UPHILL: -as_array(expected), **(mistakes or {})})


def expect_descent(
    what: str,
    update: Update,
    parameters: Iterable[Tensor],
    loss: Tensor,
    mistakes: Mapping[str, Tensor] | None = None,
) -> None:
    """Fail unless the update stepped these parameters along the gradient of `loss`.

    `mistakes` maps each name to the loss that it would descend.
    """
    __tracebackhide__ = True
    weights = list(parameters)

    def gradient_of(loss: Tensor) -> Tensor:
        parts = torch.autograd.grad(loss, weights, retain_graph=True, materialize_grads=True)
        return torch.cat([part.flatten() for part in parts])

    actual = torch.cat([update.gradient(weight).flatten() for weight in weights])
    wrong = {name: gradient_of(other) for name, other in (mistakes or {}).items()}
    expect_gradient(f"the gradient of {what}", actual, gradient_of(loss), {}, wrong)
