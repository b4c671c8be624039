"""`@fast_update`: one readable update method, run eagerly or as a single compiled graph."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from torch import Tensor

from rlcourse.fast import mode
from rlcourse.fast.compiled import CompiledUpdate

Method = TypeVar("Method", bound=Callable[..., Any])


def fast_update(method: Method) -> Method:
    """Mark an agent's update. Its tensors arrive on the run's device.

    When the run compiles, so is this method, for as long as that gives what its Python says.
    """
    eagerly, name = on_device(method), method.__qualname__

    @functools.wraps(method)
    def update(agent: Any, *arguments: Any, **keywords: Any) -> Any:
        chosen = mode.current()
        if not (chosen and chosen.compiles) or chosen.updating or name in chosen.eager:
            return eagerly(agent, *arguments, **keywords)
        if keywords:
            bound = inspect.signature(method).bind(agent, *arguments, **keywords)
            bound.apply_defaults()
            if bound.kwargs:  # keyword-only ones
                return eagerly(agent, *arguments, **keywords)
            arguments = bound.args[1:]
        key = method, id(agent)
        if key not in chosen.compiled:
            chosen.compiled[key] = CompiledUpdate(method, agent, chosen)
        return chosen.compiled[key](_to_device(arguments, chosen.device))

    return cast(Method, update)


def on_device(method: Method) -> Method:
    """Mark a method whose tensors must arrive on the run's device, and that is never compiled."""

    @functools.wraps(method)
    def moved(*arguments: Any, **keywords: Any) -> Any:
        chosen = mode.current()
        if chosen is None:
            return method(*arguments, **keywords)
        arguments, keywords = _to_device((arguments, keywords), chosen.device)
        return chosen.run_update(method, *arguments, **keywords)

    return cast(Method, moved)


def _to_device(value: Any, device: str) -> Any:
    if device == "cpu":
        return value
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(_to_device(item, device) for item in value)
    if isinstance(value, dict):
        return {key: _to_device(item, device) for key, item in value.items()}
    return value.to(device) if isinstance(value, Tensor) else value
