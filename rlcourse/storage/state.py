"""Read and set everything that an object remembers, so that no lesson needs code for saving.

`capture` turns an object into plain data: JSON values, with NumPy arrays among the leaves.
`restore` writes such data back into a freshly built object, in place. It imports nothing, and
calls nothing that the data names.
"""

import copy
import dataclasses
import enum
import functools
import random
import sys
import types
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, repeat
from operator import is_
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
FIXED = (
    Settings,
    Goals,
    slice,
    gym.Space,
    torch.device,
    torch.dtype,
    np.dtype,
    PurePath,
    range,
    torch.Size,
    torch.distributions.Distribution,
)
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
GENERATORS = (np.random.Generator, random.Random)
TRAINING_ONLY = (Optimizer, LRScheduler, *GENERATORS)
CONTAINERS = {"list": list, "tuple": tuple, "set": set, "deque": deque}


def _tensor_values(tensor: torch.Tensor) -> np.ndarray:
    return tensor.numpy(force=True)


def capture(
    thing: Any,
    read_tensor: Callable[[torch.Tensor], Any] = _tensor_values,
    leave_out: tuple[type, ...] = (),
    visit: Callable[[Any], None] = lambda value: None,
) -> Any:
    """The state of `thing`. Its arrays are the live ones: copy the result to keep it."""
    open_values: set[int] = set()  # so that a reference back to an owner is not followed

    def read(value: Any) -> Any:
        if isinstance(value, enum.Enum):
            return ["enum", [_kind(value), value.name]]
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            return ["array" if isinstance(value, np.ndarray) else "scalar", np.asarray(value)]
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, leave_out + FIXED + CODE) or id(value) in open_values:
            return ["fixed", None]
        visit(value)
        open_values.add(id(value))
        try:
            return read_parts(value)
        finally:
            open_values.remove(id(value))

    def read_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
        return {name: read(item) for name, item in fields.items()}

    def read_parts(value: Any) -> Any:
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
            weights = read(value.state_dict(keep_vars=True))
            return ["module", [_kind(value), weights, read_fields(_plain_attributes(value))]]
        if isinstance(value, Optimizer):
            content = value.state_dict()
            groups = [read_fields(_options(group)) for group in content["param_groups"]]
            gradients = [weight.grad for weight in _weights(value)]  # they may be accumulating
            return ["optimizer", [read(content["state"]), groups, read(gradients)]]
        if hasattr(value, "load_state_dict"):
            return ["state_dict", read(value.state_dict())]
        if isinstance(value, dict):
            return ["dict", [[read(key), read(item)] for key, item in value.items()]]
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return ["record", [_kind(value), [read(item) for item in value]]]
        if isinstance(value, deque) and value.maxlen is not None:
            return ["bounded", [value.maxlen, [read(item) for item in value]]]
        if type(value) in CONTAINERS.values():
            return [type(value).__name__, [read(item) for item in value]]
        if hasattr(value, "__dict__"):
            return ["object", [_kind(value), read_fields(vars(value))]]
        raise UserError(
            f"a checkpoint cannot hold this {type(value).__name__}. Keep what must be saved in"
            " numbers, numeric arrays, tensors, lists, deques, dicts and named tuples."
        )

    return read(thing)


def find(thing: Any, kinds: Any) -> list[Any]:
    """Everything of these types that `thing` holds."""
    seen: list[Any] = []
    capture(thing, lambda tensor: None, visit=seen.append)
    return [value for value in seen if isinstance(value, kinds)]


def _kind(value: Any) -> list[str]:
    return [type(value).__module__, type(value).__name__]


def _options(group: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in group.items() if name != "params"}


def _weights(optimizer: Optimizer) -> list[torch.Tensor]:
    return [weight for group in optimizer.param_groups for weight in group["params"]]


def _plain_attributes(network: nn.Module) -> dict[str, Any]:
    """What a state_dict leaves out, such as a temperature that is annealed, by its path."""
    found: dict[str, Any] = {}
    for path, module in network.named_modules():
        own = {name: item for name, item in vars(module).items() if name[0] != "_"}
        own |= {name: getattr(module, name) for name in module._non_persistent_buffers_set}
        found |= {f"{path}.{name}": item for name, item in own.items()}
    return found


def restore(
    current: Any, saved: Any, leave_out: tuple[type, ...] = (), networks: Sequence[nn.Module] = ()
) -> Any:
    """Give `current` the saved state. Returns it, or its replacement if it cannot be changed.

    A network that was made during training is rebuilt as a copy of one like it, from `current` or
    from `networks`.
    """
    return _Restorer(current, leave_out, networks).restore(current, saved)


class _Restorer:
    def __init__(self, root: Any, leave_out: tuple[type, ...], networks: Sequence[Any]) -> None:
        self.root, self.networks = root, networks
        self.untouched = FIXED + CODE + leave_out  # whatever a stranger's checkpoint says of them

    def restore(self, current: Any, saved: Any) -> Any:
        if isinstance(current, self.untouched):
            return current
        if not isinstance(saved, list):
            return saved
        kind, content = saved
        match kind:
            case "fixed":
                pass
            case "enum":
                return _enum_class(*content[0])[content[1]]
            case "scalar":
                return np.array(content)[()]
            case "array":
                return _restore_array(current, content)
            case "tensor" | "parameter":
                tensor = torch.from_numpy(np.array(content))
                if not isinstance(current, torch.Tensor) or current.shape != tensor.shape:
                    return tensor
                if not torch.equal(current.cpu(), tensor):
                    current.detach().copy_(tensor)
            case "generator":
                current = current or np.random.default_rng()
                current.bit_generator.state = self.restore(None, content)
            case "random":
                current = current or random.Random()
                current.setstate(self.restore(None, content))
            case "module":
                return self._restore_module(current, *content)
            case "state_dict":
                current.load_state_dict(self.restore(copy.copy(current.state_dict()), content))
            case "optimizer":
                self._restore_optimizer(current, *content)
            case "dict" | "changes":
                return self._restore_dict(current, content, keep_others=kind == "changes")
            case "object":
                current = object.__new__(_data_class(*content[0])) if current is None else current
                for name, item in content[1].items():
                    vars(current)[name] = self.restore(vars(current).get(name), item)
            case _:
                return self._restore_sequence(current, kind, content)
        return current

    def _restore_dict(self, current: Any, pairs: list[Any], keep_others: bool) -> Any:
        current = current if isinstance(current, dict) else {}
        old, make = dict(current), getattr(current, "default_factory", None) or (lambda: None)
        if not keep_others:
            current.clear()
        for saved_key, item in pairs:
            key = self.restore(None, saved_key)
            current[key] = self.restore(old[key] if key in old else make(), item)
        return current

    def _restore_sequence(self, current: Any, kind: str, content: Any) -> Any:
        detail: Any
        detail, saved = content if kind in ("record", "bounded") else (None, content)
        old = list(current) if isinstance(current, list | tuple | deque) else []
        items = [
            self.restore(x, item) for x, item in zip(chain(old, repeat(None)), saved, strict=False)
        ]
        if isinstance(current, tuple) and len(old) == len(items) and all(map(is_, old, items)):
            return current
        if kind == "record":
            return tuple.__new__(_data_class(*detail), items)
        if kind in ("list", "deque", "bounded") and isinstance(current, list | deque):
            current.clear()
            current.extend(items)
            return current
        return deque(items, detail) if kind == "bounded" else CONTAINERS[kind](items)

    def _restore_module(self, current: Any, kind: list[str], weights: Any, attributes: Any) -> Any:
        if current is None:
            names = [name for name, _ in weights[1]]
            others = [*self.networks, *find(self.root, nn.Module)]
            like = (x for one in others for x in one.modules() if _kind(x) == kind)
            current = copy.deepcopy(next((x for x in like if list(x.state_dict()) == names), None))
            if current is None:
                raise ValueError(f"it has a {kind[1]} that was made during training")
        current.load_state_dict(self.restore(current.state_dict(), weights))
        modules = dict(current.named_modules())
        for path, item in attributes.items():
            owner, _, name = path.rpartition(".")
            if name[0] != "_":
                old = getattr(modules[owner], name, None)
                if (new := self.restore(old, item)) is not old:
                    setattr(modules[owner], name, new)
        return current

    def _restore_optimizer(self, optimizer: Any, moments: Any, groups: Any, gradients: Any) -> None:
        content = optimizer.state_dict()
        content["state"] = self.restore(content["state"], moments)
        for group, options in zip(content["param_groups"], groups, strict=True):
            group.update({name: self.restore(group.get(name), x) for name, x in options.items()})
        optimizer.load_state_dict(content)
        for weight, values in optimizer.state.items():  # a fused kernel would not check
            shapes = [value.shape for name, value in values.items() if name.startswith("exp_avg")]
            if not isinstance(weight, torch.Tensor) or any(x != weight.shape for x in shapes):
                raise ValueError("the optimizer's state belongs to other parameters")
        for weight, gradient in zip(_weights(optimizer), self.restore([], gradients), strict=False):
            weight.grad = None if gradient is None else gradient.to(weight)


def _restore_array(current: Any, saved: Any) -> np.ndarray:
    if not isinstance(current, np.ndarray) or current.shape != saved.shape:
        return np.array(saved)
    if isinstance(saved, StoredArray):
        saved.read_into(current)
    elif current.flags.writeable:
        current[...] = saved
    return current


def _enum_class(module: str, name: str) -> Any:
    found = vars(sys.modules[module])[name]
    if not issubclass(found, enum.Enum):
        raise ValueError(f"{name} is no enum")
    return found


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
