"""`@fast_update`: one readable update method, run eagerly or as a single compiled graph."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from torch import Tensor

from rlcourse.fast import mode

Method = TypeVar("Method", bound=Callable[..., Any])


def fast_update(method: Method) -> Method:
    return on_device(method)


def on_device(method: Method) -> Method:
    """Mark a method whose tensors must arrive on the run's device, and that is never compiled."""

    @functools.wraps(method)
    def moved(*arguments: Any, **keywords: Any) -> Any:
        chosen = mode.current()
        if chosen is None:
            return method(*arguments, **keywords)
        if chosen.device != "cpu":
            arguments = _to_device(arguments, chosen.device)
            keywords = {name: _to_device(x, chosen.device) for name, x in keywords.items()}
        before, chosen.updating = chosen.updating, True
        try:
            return method(*arguments, **keywords)
        finally:
            chosen.updating = before

    return cast(Method, moved)


def _to_device(value: Any, device: str) -> Any:
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(_to_device(item, device) for item in value)
    return value.to(device) if isinstance(value, Tensor) else value
