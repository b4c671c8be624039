"""A network's forward pass through NumPy. For a few rows it is several times quicker than torch."""

import functools
from collections.abc import Callable, Sequence
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from rlcourse.fast import mode
from rlcourse.fast.guards import Guards, Unsupported
from rlcourse.fast.precision import HiddenLayers
from rlcourse.fast.reach import FORWARD_HOOKS, Reach

Forward = Callable[[np.ndarray], np.ndarray]
ZERO = np.zeros((), np.float32)
# The operations that mean the same for an array as for a tensor, if they work on it at all.
SHARED_OPERATIONS = {"linear", "relu", "tanh", "add", "sub", "mul", "div", "neg", "mean", "sum"}
SHARED_OPERATIONS |= {"reshape", "squeeze", "__getitem__", "__len__", "__get__", "__rsub__"}
MOST_NETWORKS = 64  # so that copies which a lesson has dropped are freed
MOST_TRANSLATIONS = 1_000  # a network that keeps changing is quicker through torch


def predict(network: nn.Module, inputs: np.ndarray) -> np.ndarray:
    """`network(inputs)` with no gradients, from an array to an array."""
    chosen = mode.current()
    if chosen is None or type(inputs) is not np.ndarray:
        return _through_torch(network, inputs)
    if (known := chosen.translated.get(network)) is None:
        if len(chosen.translated) == MOST_NETWORKS:
            del chosen.translated[next(iter(chosen.translated))]
        known = chosen.translated[network] = _Translation()
    return known.predict(network, inputs)


def _through_torch(network: nn.Module, inputs: np.ndarray) -> np.ndarray:
    with torch.no_grad():
        device = next(network.parameters()).device
        return network(torch.as_tensor(inputs, device=device)).numpy(force=True)


class _Operations(TorchFunctionMode):
    """Notes the name of each operation on a tensor."""

    def __init__(self) -> None:
        super().__init__()
        self.names: set[str] = set()

    def __torch_function__(
        self, function: Any, types: Any, arguments: Sequence[Any] = (), keywords: Any = None
    ) -> Any:
        self.names.add(getattr(function, "__name__", ""))
        return function(*arguments, **(keywords or {}))


class _Translation:
    """A network as a function of arrays, made again whenever anything but its weights changes."""

    def __init__(self) -> None:
        self.guards: Guards | None = None
        self.forwards: dict[tuple[Any, ...], Forward | None] = {}  # by the inputs' shape and type
        self.attempts = 0

    def predict(self, network: nn.Module, inputs: np.ndarray) -> np.ndarray:
        if self.attempts == MOST_TRANSLATIONS:
            return _through_torch(network, inputs)
        if self.guards is None or self.guards.change():
            try:
                self.guards, self.forwards = Reach({"network": network}, gradients=False).guards, {}
                self.attempts += 1
            except Unsupported:
                self.attempts = MOST_TRANSLATIONS
                return _through_torch(network, inputs)
        kind = inputs.shape, inputs.dtype
        if kind in self.forwards:
            forward = self.forwards[kind]
            return forward(inputs) if forward else _through_torch(network, inputs)

        tensor = torch.as_tensor(inputs, device=next(network.parameters()).device)
        with torch.no_grad(), _Operations() as operations:
            outputs = network(tensor)
        expected, self.forwards[kind] = outputs.numpy(force=True), None
        if operations.names <= SHARED_OPERATIONS and not self.guards.change():
            with suppress(Exception):  # a GPU, an unknown layer, or a forward() that needs tensors
                forward = _translate(network)
                found = forward(inputs)
                same_form = (found.shape, found.dtype) == (expected.shape, expected.dtype)
                if same_form and np.allclose(found, expected, 1e-3, 1e-3):
                    self.forwards[kind] = forward
                    return found
        return expected


def _translate(module: nn.Module) -> Forward:
    """The module as a function of arrays, which reads the live weights."""
    kind = type(module)
    hooks = [getattr(module, name) for name in FORWARD_HOOKS]
    hooks += [getattr(nn.modules.module, f"_global{name}") for name in FORWARD_HOOKS]
    if any(hooks) or "forward" in vars(module) or kind.__call__ is not nn.Module.__call__:
        raise Unsupported("only torch calls a hook")
    if kind is nn.Linear:
        weight, bias = _array(module.weight).T, _array(module.bias)[None]

        def linear(x: np.ndarray) -> np.ndarray:
            y = x.dot(weight)
            y += bias
            return y

        return linear
    if kind is nn.ReLU:
        if module.inplace:
            return lambda x: np.maximum(x, ZERO, out=x)
        return functools.partial(np.maximum, ZERO)
    if kind is nn.Tanh:
        return np.tanh
    if kind is nn.Sequential or kind is HiddenLayers:
        layers = [_translate(layer) for layer in module]  # type: ignore[attr-defined]

        def in_sequence(x: np.ndarray) -> np.ndarray:
            for layer in layers:
                x = layer(x)
            return x

        return in_sequence
    # A lesson's own module: run its own forward(), on a stand-in whose layers are translated.
    attributes = {name: value for name, value in vars(module).items() if name[0] != "_"}
    children = {name: _translate(child) for name, child in module.named_children()}
    stand_in = SimpleNamespace(**attributes, **children)
    return functools.partial(kind.forward, stand_in)


def _array(weight: Any) -> np.ndarray:
    assert isinstance(weight, Tensor)
    return weight.detach().numpy()
