"""A stand-in for NumPy's arrays that computes with torch, so that NumPy code can be traced.

It follows NumPy's rules for types. An operation on constants alone is left to NumPy.
"""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partialmethod, reduce
from typing import Any

import numpy as np
import torch
from numpy.lib.mixins import NDArrayOperatorsMixin
from torch import Tensor
from torch.nn.functional import pad

SYMBOLIC = Tensor | torch.SymInt


class Untraceable(Exception):
    """Code that a graph cannot hold."""


class Traced(NDArrayOperatorsMixin):
    """`data` is a tensor, or an array of constants until something traced is written into it."""

    def __init__(self, data: Any) -> None:
        self.data = data

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape)

    @property
    def ndim(self) -> int:
        return self.data.ndim

    @property
    def dtype(self) -> np.dtype:
        return _numpy_type(self.data)

    @property
    def T(self) -> Any:
        return call("transpose", self)

    def __len__(self) -> int:
        return len(self.data)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.array(self._constant(), dtype)

    def _constant(self) -> np.ndarray:
        if isinstance(self.data, Tensor):
            raise Untraceable("Python needs a value here that depends on the observation")
        return self.data

    def _convert(self, kind: type) -> Any:
        return kind(self._constant())

    __bool__ = partialmethod(_convert, bool)
    __float__ = partialmethod(_convert, float)
    __index__ = partialmethod(_convert, int)

    def __getitem__(self, index: Any) -> Any:
        if not is_symbolic([self, index]):
            return self.data[unwrapped(index)]
        return Traced(_select(tensor(self), index))

    def __setitem__(self, index: Any, value: Any) -> None:
        if not is_symbolic([self, index, value]):
            self.data[unwrapped(index)] = unwrapped(value)
            return
        self.data = _assigned(tensor(self), index, tensor(value, self.dtype))

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, **options: Any
    ) -> Any:
        if not is_symbolic(inputs):
            result = getattr(ufunc, method)(*unwrapped(inputs), **options)
        elif method == "__call__" and not options:
            result = Traced(_apply(ufunc, inputs))
        else:
            raise Untraceable(f"{ufunc.__name__} cannot be traced in this form")
        if out:
            out[0][...] = result
        return out[0] if out else result

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        return call(function.__name__, *arguments, **options)

    def reshape(self, *shape: Any) -> Any:
        return call("reshape", self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> Any:
        return call("transpose", self, axes[0] if len(axes) == 1 else axes or None)

    def __getattr__(self, name: str) -> Any:
        """The other methods are NumPy's functions of the same name."""
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        function = "ravel" if name == "flatten" else name
        return lambda *arguments, **options: call(function, self, *arguments, **options)


def call(name: str, *arguments: Any, **options: Any) -> Any:
    """NumPy's function of this name, for arguments that may be traced."""
    if not is_symbolic([arguments, options]):
        result = getattr(np, name)(*unwrapped(arguments), **unwrapped(options))
        return Traced(result) if name in WRITTEN_INTO else result
    if name not in FUNCTIONS:
        raise Untraceable(f"NumPy's {name} cannot be traced")
    return Traced(FUNCTIONS[name](*arguments, **options))


def is_symbolic(value: Any) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple | deque):
        return any(map(is_symbolic, value))
    return isinstance(value.data if isinstance(value, Traced) else value, SYMBOLIC)


def unwrapped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: unwrapped(item) for key, item in value.items()}
    if isinstance(value, list | deque):
        return list(map(unwrapped, value))
    if isinstance(value, tuple):
        return tuple(map(unwrapped, value))
    return value.data if isinstance(value, Traced) else value


def tensor(value: Any, dtype: Any = None) -> Tensor:
    value = unwrapped(value)
    if isinstance(value, list | tuple) and is_symbolic(value):
        value = _stack(value)
    elif not isinstance(value, Tensor):
        value = torch.tensor(np.array(value, dtype))
    return value if dtype is None else value.to(getattr(torch, np.dtype(dtype).name))


def _numpy_type(value: Any) -> np.dtype:
    if isinstance(value, Tensor):
        return np.dtype(str(value.dtype).removeprefix("torch."))
    return np.asarray(value).dtype


def _select(source: Tensor, index: Any) -> Tensor:
    parts = unwrapped(index if isinstance(index, tuple) else (index,))
    parts = tuple(tensor(x) if isinstance(x, np.ndarray) else x for x in parts)
    if len(parts) == 1 and isinstance(parts[0], Tensor) and parts[0].ndim == 0:
        return source[parts[0][None]][0]  # torch would read the number out of a scalar index
    return source[parts]


def _assigned(old: Tensor, index: Any, new: Tensor) -> Tensor:
    """`old` after `old[index] = new`. Under vmap, writing in place would fix the batch's size."""
    if isinstance(index, Traced) and index.dtype == bool and new.ndim == 0:
        return torch.where(tensor(index)[(..., *[None] * (old.ndim - index.ndim))], new, old)
    everywhere = torch.arange(old.numel()).reshape(old.shape)
    places = _select(everywhere, index)
    numbers = torch.arange(1, places.numel() + 1)  # which of the new values goes where; 0 for none
    if is_symbolic(index):
        source = ((everywhere[..., None] == places.reshape(-1)) * numbers).sum(-1)
    else:
        source = torch.zeros(old.numel(), dtype=torch.int64).scatter(0, places.reshape(-1), numbers)
        source = source.reshape(old.shape)
    return torch.where(source > 0, new.expand(places.shape).reshape(-1)[source - 1], old)


def _apply(ufunc: np.ufunc, inputs: Sequence[Any]) -> Tensor:
    name = UFUNCS.get(ufunc.__name__, ufunc.__name__)
    if not hasattr(torch, name):
        raise Untraceable(f"NumPy's {name} cannot be traced")
    kinds = [type(x) if type(x) in (int, float) else _numpy_type(x) for x in unwrapped(inputs)]
    dtypes = ufunc.resolve_dtypes((*kinds, None))
    return getattr(torch, name)(*map(tensor, inputs, dtypes))


def _alike(*values: Any) -> list[Tensor]:
    """Tensors of the one type that NumPy would promote these to."""
    kinds = [x if type(x) in (int, float) else _numpy_type(x) for x in unwrapped(values)]
    return [tensor(value, np.result_type(*kinds)) for value in values]


def _array(value: Any, dtype: Any = None, ndmin: int = 0, **layout: Any) -> Tensor:
    result = tensor(value, dtype)
    return result[(None,) * (ndmin - result.ndim)] if result.ndim < ndmin else result


def _concatenate(arrays: Any, axis: int | None = 0, dtype: Any = None) -> Tensor:
    """As a sum of padded parts: under vmap, torch.cat would fix the batch's size."""
    parts = [part.reshape(-1) if axis is None else part for part in _alike(*arrays)]
    axis = (axis or 0) % parts[0].ndim
    sizes, later_axes = [part.shape[axis] for part in parts], [0, 0] * (parts[0].ndim - 1 - axis)
    padded = [
        pad(part, [*later_axes, sum(sizes[:i]), sum(sizes[i + 1 :])])
        for i, part in enumerate(parts)
    ]
    return tensor(reduce(torch.add, padded), dtype)


def _stack(arrays: Any, axis: int = 0) -> Tensor:
    return _concatenate([tensor(array).unsqueeze(axis) for array in arrays], axis)


def _column_stack(arrays: Any) -> Tensor:
    return _concatenate([x[:, None] if x.ndim == 1 else x for x in arrays], 1)


def _clip(value: Any, min: Any = None, max: Any = None) -> Tensor:
    value = value if min is None else np.maximum(value, min)
    return tensor(value if max is None else np.minimum(value, max))


def _take(value: Any, indices: Any, axis: int | None = None) -> Tensor:
    if axis is None:
        return _select(tensor(value).flatten(), indices)
    source = tensor(value)
    return _select(source, (*[slice(None)] * (axis % source.ndim), indices))


def _transpose(value: Any, axes: Any = None) -> Tensor:
    return tensor(value).permute(*(axes or reversed(range(value.ndim))))


def _where(condition: Any, x: Any, y: Any) -> Tensor:
    chosen, other = _alike(x, y)
    return torch.where(tensor(condition, bool), chosen, other)


def _full(shape: Any, fill_value: Any, dtype: Any = None) -> Tensor:
    return tensor(fill_value, dtype).expand(shape)


def _mean(values: Tensor, **options: Any) -> Tensor:
    return torch.mean(values if values.is_floating_point() else values.double(), **options)


def _reduction(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda a, axis=None, keepdims=False: function(tensor(a), dim=axis, keepdim=keepdims)


WRITTEN_INTO = ("zeros", "ones", "empty", "full", "zeros_like", "ones_like")
UFUNCS = {"equal": "eq", "expit": "sigmoid", "invert": "bitwise_not", "power": "pow"}
FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    **dict.fromkeys(("array", "asarray", "ascontiguousarray", "astype", "copy"), _array),
    "argmax": _reduction(torch.argmax),
    "argmin": _reduction(torch.argmin),
    "max": _reduction(torch.amax),
    "min": _reduction(torch.amin),
    "mean": _reduction(_mean),
    "sum": _reduction(torch.sum),
    "any": _reduction(torch.any),
    "all": _reduction(torch.all),
    "clip": _clip,
    "take": _take,
    "full": _full,
    "transpose": _transpose,
    "concatenate": _concatenate,
    "column_stack": _column_stack,
    "hstack": lambda arrays: _concatenate(arrays, min(1, arrays[0].ndim - 1)),
    "stack": _stack,
    "where": _where,
    "dot": lambda a, b: torch.matmul(*_alike(a, b)),
    "round": lambda a: tensor(a).round(),
    "ravel": lambda a: tensor(a).reshape(-1),
    "reshape": lambda a, shape: tensor(a).reshape(shape if type(shape) is tuple else (shape,)),
    "squeeze": lambda a, axis: tensor(a).squeeze(axis),
    "expand_dims": lambda a, axis: tensor(a).unsqueeze(axis),
    "moveaxis": lambda a, source, destination: tensor(a).movedim(source, destination),
    "arange": torch.arange,
    "zeros": lambda shape, dtype=float: _full(shape, 0, dtype),
    "ones": lambda shape, dtype=float: _full(shape, 1, dtype),
    "zeros_like": lambda a: torch.zeros_like(tensor(a)),
    "ones_like": lambda a: torch.ones_like(tensor(a)),
}
