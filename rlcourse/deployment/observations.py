"""An observation as the named arrays that it consists of, and what is wrong with a bad one."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces

Path = tuple[str | int, ...]  # the keys and indices that lead to an array
NUMERIC = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary


class Misfit(Exception):
    """How a value differs from its space."""


def arrays_in(space: Space, path: Path = ()) -> Iterator[tuple[Path, Space]]:
    """Each numeric part of a space. Text is left out."""
    if isinstance(space, NUMERIC):
        yield path, space
    for key, part in _parts(space).items():
        yield from arrays_in(part, (*path, key))


def assemble(space: Space, arrays: Mapping[Path, Any], path: Path = ()) -> Any:
    """The observation that has these arrays."""
    parts = {key: assemble(part, arrays, (*path, key)) for key, part in _parts(space).items()}
    if isinstance(space, spaces.Tuple):
        return tuple(parts.values())
    return parts if isinstance(space, spaces.Dict) else arrays.get(path)


def conformed(space: Space, value: Any, name: str) -> Any:
    """A copy of the value, with the space's types. A Box's bounds are not held against it."""
    if isinstance(space, NUMERIC):
        return _array(space, value, name)
    parts = _parts(space)
    if isinstance(space, spaces.Dict):
        if not isinstance(value, Mapping):
            raise Misfit(f"{name} must be a dict with the keys {list(parts)}, not {_kind(value)}")
        if missing := [key for key in parts if key not in value]:
            raise Misfit(f"{name} lacks the keys {missing}")
        return {key: conformed(part, value[key], f"{name}[{key!r}]") for key, part in parts.items()}
    if isinstance(space, spaces.Tuple):
        if not isinstance(value, tuple | list) or len(value) != len(parts):
            raise Misfit(f"{name} must be a tuple of {len(parts)}, not {_kind(value)}")
        return tuple(conformed(part, value[i], f"{name}[{i}]") for i, part in parts.items())
    return value


def _parts(space: Space) -> dict[Any, Space]:
    if isinstance(space, spaces.Tuple):
        return dict(enumerate(space))
    return space.spaces if isinstance(space, spaces.Dict) else {}


def _array(space: Any, value: Any, name: str) -> Any:
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError):  # ragged, or a tensor that NumPy cannot read
        array = np.asarray(None)
    if array.dtype.kind not in "biuf" or array.shape != space.shape:
        wanted = f"an array of shape {space.shape}" if space.shape else "one number"
        numeric = array.dtype.kind in "biuf"
        raise Misfit(f"{name} must be {wanted}, not {_kind(array if numeric else value)}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise Misfit(f"{name} holds NaN or infinity")
    if isinstance(space, spaces.Box) and array.dtype.kind == "f" and space.dtype != np.uint8:
        return array.copy()  # as in training, where the declared type does not round it
    converted = array.astype(space.dtype)
    if converted.dtype.kind != "f" and array.dtype != space.dtype and (converted != array).any():
        raise Misfit(f"{name} must hold whole numbers that fit {space.dtype}")
    if not isinstance(space, spaces.Box) and not space.contains(converted):
        raise Misfit(f"{name} must be in {space}, and is {converted}")
    return converted[()] if isinstance(space, spaces.Discrete) else converted


def _kind(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of shape {value.shape}" if value.shape else "one number"
    if isinstance(value, tuple) and len(value) == 2 and isinstance(value[1], dict):
        return "the pair (observation, info) that env.reset() returns"
    return "None" if value is None else f"a {type(value).__name__}"
