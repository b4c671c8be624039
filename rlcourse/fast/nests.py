"""An update's arguments and results, taken apart into their tensors and put together again."""

import operator
from collections.abc import Iterator
from typing import Any

from torch import Tensor

from rlcourse.fast.guards import Unsupported

_layout = operator.attrgetter("__class__", "shape", "dtype", "requires_grad")
_ONLY_TENSORS = frozenset({Tensor})
Structure = tuple[Any, ...]  # a type, and then what else two calls must share


def flatten(value: Any, leaves: list[Any]) -> Structure:
    """Append the value's tensors and floats to `leaves`, and describe the rest."""
    if isinstance(value, (tuple, list)):
        if _ONLY_TENSORS.issuperset(map(type, value)):  # a batch, the usual case
            leaves += (
                value if all(map(Tensor.is_contiguous, value)) else map(Tensor.contiguous, value)
            )
            return type(value), list(map(_layout, value))
        return type(value), [flatten(item, leaves) for item in value]
    if isinstance(value, Tensor):
        leaves.append(value.contiguous())
        return _layout(value)
    if isinstance(value, dict):
        return dict, [flatten(item, leaves) for item in value.values()], list(value)
    if isinstance(value, float):
        leaves.append(value)
        return (float,)
    if value is None or isinstance(value, int | str):
        return None, value
    raise Unsupported(f"it takes or returns a {type(value).__name__}")


def unflatten(structure: Structure, leaves: Iterator[Any]) -> Any:
    kind = structure[0]
    if kind is None:
        return structure[1]
    if issubclass(kind, Tensor) or kind is float:
        return next(leaves)
    items = [unflatten(item, leaves) for item in structure[1]]
    if kind is dict:
        return dict(zip(structure[2], items, strict=True))
    return kind._make(items) if hasattr(kind, "_make") else kind(items)
