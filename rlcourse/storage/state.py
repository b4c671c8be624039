"""Read and set everything that an object remembers, so that no lesson needs code for saving.

`capture` turns an object into plain data: JSON values, with NumPy arrays among the leaves.
`restore` writes such data back into a freshly built object, in place. It imports nothing, and
calls nothing that the data names.
"""

import copy
import dataclasses
import functools
import random
import sys
import types
from collections import deque
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from rlcourse.envs.goals import Goals
from rlcourse.errors import UserError
from rlcourse.settings import Settings
from rlcourse.storage.checkpoint import StoredArray

# A lesson builds these again from its settings, and they do not change.
FIXED = (Settings, Goals, slice, gym.Space, torch.device, torch.dtype, np.dtype, PurePath, range)
CODE = (
    type,
    types.FunctionType,
    types.BuiltinFunctionType,
    types.MethodType,
    functools.partial,
    types.ModuleType,
    np.ufunc,
)
# What an agent has for training, and does not need for acting.
TRAINING_ONLY = (Optimizer, LRScheduler, np.random.Generator, random.Random)
CONTAINERS = {"list": list, "tuple": tuple, "set": set, "deque": deque}


def _tensor_values(tensor: torch.Tensor) -> np.ndarray:
    return tensor.numpy(force=True)


def capture(
    thing: Any,
    read_tensor: Callable[[torch.Tensor], Any] = _tensor_values,
    leave_out: tuple[type, ...] = (),
) -> Any:
    """The state of `thing`. Its arrays are the live ones: copy the result to keep it."""

    def read(value: Any) -> Any:
        if isinstance(value, leave_out):
            return ["fixed", None]
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            return ["array" if isinstance(value, np.ndarray) else "scalar", np.asarray(value)]
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, torch.Tensor):
            return [
                "parameter" if isinstance(value, nn.Parameter) else "tensor",
                read_tensor(value),
            ]
        if isinstance(value, np.random.Generator):
            return ["generator", read(value.bit_generator.state)]
        if isinstance(value, random.Random):
            return ["random", read(value.getstate())]
        if isinstance(value, nn.Module):
            return ["state_dict", read(value.state_dict(keep_vars=True))]
        if isinstance(value, Optimizer):
            content = value.state_dict()
            groups = [
                {name: read(item) for name, item in group.items() if name != "params"}
                for group in content["param_groups"]
            ]
            return ["optimizer", [read(content["state"]), groups]]
        if hasattr(value, "load_state_dict"):
            return ["state_dict", read(value.state_dict())]
        if isinstance(value, dict):
            return ["dict", [[read(key), read(item)] for key, item in value.items()]]
        kind = [type(value).__module__, type(value).__name__]
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return ["record", [kind, [read(item) for item in value]]]
        if type(value) in CONTAINERS.values():
            return [type(value).__name__, [read(item) for item in value]]
        if isinstance(value, FIXED + CODE):
            return ["fixed", None]
        if hasattr(value, "__dict__"):
            return ["object", [kind, {name: read(item) for name, item in vars(value).items()}]]
        raise UserError(
            f"a checkpoint cannot hold this {type(value).__name__}. Keep what must be saved in"
            " numbers, numeric arrays, tensors, lists, deques, dicts and named tuples."
        )

    return read(thing)


def restore(current: Any, saved: Any, leave_out: tuple[type, ...] = ()) -> Any:
    """Give `current` the saved state. Returns it, or its replacement if it cannot be changed."""
    if isinstance(
        current, FIXED + CODE + leave_out
    ):  # whatever a stranger's checkpoint says about it
        return current
    if not isinstance(saved, list):
        return saved
    kind, content = saved
    match kind:
        case "fixed":
            return current
        case "scalar":
            return np.array(content)[()]
        case "array":
            if not isinstance(current, np.ndarray) or current.shape != content.shape:
                return np.array(content)
            if isinstance(content, StoredArray):
                content.read_into(current)
            else:
                current[...] = content
        case "tensor" | "parameter":
            tensor = torch.from_numpy(np.array(content))
            if not isinstance(current, torch.Tensor) or current.shape != tensor.shape:
                return tensor
            current.detach().copy_(tensor)
        case "generator":
            current.bit_generator.state = restore(None, content)
        case "random":
            current.setstate(restore(None, content))
        case "state_dict":
            present = copy.copy(current.state_dict())
            current.load_state_dict(restore(present, content))
        case "optimizer":
            _restore_optimizer(current, *content)
        case "dict":
            old = dict(current) if isinstance(current, dict) else {}
            current = current if isinstance(current, dict) else {}
            current.clear()
            for saved_key, item in content:
                key = restore(None, saved_key)
                current[key] = restore(old.get(key), item, leave_out)
        case "record":
            return tuple.__new__(
                _data_class(*content[0]), _restore_items(current, content[1], leave_out)
            )
        case "object":
            current = object.__new__(_data_class(*content[0])) if current is None else current
            for name, item in content[1].items():
                vars(current)[name] = restore(vars(current).get(name), item, leave_out)
        case "list" | "deque" if isinstance(current, list | deque):
            items = _restore_items(current, content, leave_out)
            current.clear()
            current.extend(items)
        case _:
            return CONTAINERS[kind](_restore_items(current, content, leave_out))
    return current


def _restore_optimizer(optimizer: Optimizer, moments: Any, groups: list[dict[str, Any]]) -> None:
    content = optimizer.state_dict()
    content["state"] = restore(content["state"], moments)
    for group, options in zip(content["param_groups"], groups, strict=True):
        group.update({name: restore(group.get(name), item) for name, item in options.items()})
    optimizer.load_state_dict(content)
    for weight, values in optimizer.state.items():  # a fused kernel would not check
        shapes = [value.shape for name, value in values.items() if name.startswith("exp_avg")]
        if not isinstance(weight, torch.Tensor) or any(shape != weight.shape for shape in shapes):
            raise ValueError("the optimizer's state belongs to other parameters")


def _restore_items(current: Any, saved: list[Any], leave_out: tuple[type, ...]) -> list[Any]:
    old = iter(current if isinstance(current, list | tuple | deque) else ())
    return [restore(next(old, None), item, leave_out) for item in saved]


def _data_class(module: str, name: str) -> Any:
    """A class that is already loaded: a named tuple, a dataclass, or one from a lesson's folder."""
    home = sys.modules[module]
    found = vars(home)[name]
    folder = Path(home.__file__ or "").parent
    is_data = hasattr(found, "_fields") or dataclasses.is_dataclass(found)
    is_data = is_data or (folder / "lesson.toml").exists()
    if (
        not is_data
        or found.__module__ != module
        or issubclass(found, FIXED)
        or hasattr(found, "__del__")
    ):
        raise ValueError(f"{name} is neither a data class nor a class of the lesson's own")
    return found
