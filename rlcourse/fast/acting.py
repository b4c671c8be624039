"""A network's forward pass through NumPy. For a few rows it is several times quicker than torch."""

import weakref
from collections.abc import Callable
from types import SimpleNamespace

import numpy as np
import torch
from torch import nn

from rlcourse.fast.precision import HiddenLayers

Forward = Callable[[np.ndarray], np.ndarray]
ZERO = np.zeros((), np.float32)

# For each network: its NumPy forward pass (None if it has none), its weights, and their addresses.
_known: weakref.WeakKeyDictionary[
    nn.Module, tuple[Forward | None, list[nn.Parameter], list[int]]
] = weakref.WeakKeyDictionary()


def predict(network: nn.Module, inputs: np.ndarray) -> np.ndarray:
    """`network(inputs)` with no gradients, from a float32 array to an array."""
    known = _known.get(network)
    if known is None or list(map(torch.Tensor.data_ptr, known[1])) != known[2]:
        weights = list(network.parameters())
        addresses = [weight.data_ptr() for weight in weights]
        known = _known[network] = _checked_translation(network, inputs), weights, addresses
    forward = known[0]
    return forward(inputs) if forward else _through_torch(network, inputs)


def _through_torch(network: nn.Module, inputs: np.ndarray) -> np.ndarray:
    with torch.no_grad():
        device = next(network.parameters()).device
        return network(torch.as_tensor(inputs, device=device)).numpy(force=True)


def _checked_translation(network: nn.Module, inputs: np.ndarray) -> Forward | None:
    try:
        forward = _translate(network)
        outputs = forward(inputs)
    except Exception:  # a GPU, a layer with no translation, or a forward() that needs tensors
        return None
    expected = _through_torch(network, inputs)
    agrees = np.shape(outputs) == expected.shape and np.allclose(outputs, expected, 1e-3, 1e-3)
    return forward if agrees else None


def _translate(module: nn.Module) -> Forward:
    """The module as a function of arrays. It reads the live weights, so it is never out of date."""
    kind = type(module)
    if type(module) is nn.Linear:
        weight, bias = module.weight.detach().numpy().T, module.bias.detach().numpy()[None]
        return lambda x: x.dot(weight) + bias
    if kind is nn.ReLU:
        return lambda x: np.maximum(x, ZERO)
    if kind is nn.Tanh:
        return np.tanh
    if type(module) is nn.Sequential or type(module) is HiddenLayers:
        layers = [_translate(layer) for layer in module]

        def in_sequence(x: np.ndarray) -> np.ndarray:
            for layer in layers:
                x = layer(x)
            return x

        return in_sequence
    # A lesson's own module: run its own forward(), on a stand-in whose layers are translated.
    attributes = {name: value for name, value in vars(module).items() if name[0] != "_"}
    children = {name: _translate(child) for name, child in module.named_children()}
    stand_in = SimpleNamespace(**attributes, **children)
    return lambda x: kind.forward(stand_in, x)
