"""What an agent answers to fixed made-up observations, saved beside its weights.

Weights can be loaded into code that uses them differently, such as a network with another
activation. The answers show that, and do not mind a change of code that changes nothing.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import nn

from rlcourse.errors import UserError
from rlcourse.fast import mode

Answers = dict[str, list[np.ndarray]]
TOLERANCE = 5e-3  # of an output's largest entry. A GPU's convolutions round that coarsely.
AGREEMENT = 0.9  # of the actions. Rounding can tip a choice between two that are level.


def made_up_observations(space: Box) -> np.ndarray:
    rng = np.random.RandomState(0)  # unlike default_rng, its numbers are the same in every NumPy
    if space.dtype == np.uint8:
        return rng.randint(256, size=(4, *space.shape)).astype(np.uint8)
    sizes = np.repeat([0.1, 1, 10], 8 if len(space.shape) == 1 else 1)
    return np.array([size * rng.standard_normal(space.shape) for size in sizes], np.float32)


def ask(question: Callable[[], list[Any]]) -> Answers:
    """The question's results, and the output of each network that it calls to get them."""
    outputs: list[Any] = []
    depth = 0

    def enter(module: nn.Module, inputs: Any) -> None:
        nonlocal depth
        depth += 1

    def leave(module: nn.Module, inputs: Any, output: Any) -> None:
        nonlocal depth
        depth -= 1
        if depth == 0:
            outputs.extend(output if isinstance(output, tuple) else [output])

    hooks = nn.modules.module
    with (
        mode.outside_any_run(),
        torch.no_grad(),
        hooks.register_module_forward_pre_hook(enter),
        hooks.register_module_forward_hook(leave),
    ):
        actions = question()
    tensors = [output for output in outputs if isinstance(output, torch.Tensor)]
    return {
        "actions": [np.asarray(action).astype(np.float32) for action in actions],
        "outputs": [tensor.float().numpy(force=True).copy() for tensor in tensors],
    }


def require_same(ask_now: Callable[[], Answers], saved: Answers | None, source: Path) -> None:
    if saved and not _agree(ask_now(), saved):
        raise UserError(
            f"with the weights from {source}, this code's agent does not answer as the saved one"
            " did: its network or its way of acting has changed. Use the code that made the run."
        )


def _agree(now: Answers, saved: Answers) -> bool:
    """Code that calls its networks in another way is judged by its actions alone."""

    def shapes(answers: Answers, part: str) -> list[tuple[int, ...]]:
        return [array.shape for array in answers[part]]

    def closeness(part: str) -> list[np.ndarray]:
        return [
            np.isclose(new, old, 0, TOLERANCE * np.nanmax(np.abs(old), initial=1e-4), True).ravel()
            for new, old in zip(now[part], map(np.asarray, saved[part]), strict=True)
        ]

    if shapes(now, "actions") != shapes(saved, "actions"):
        return False
    parts = (
        ["actions", "outputs"]
        if shapes(now, "outputs") == shapes(saved, "outputs")
        else ["actions"]
    )
    return all(close.mean() >= AGREEMENT for part in parts for close in closeness(part))
