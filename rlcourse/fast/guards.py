"""Guards: values noted as they are now, so that any change is seen in a few microseconds."""

import copy
import dis
import enum
import functools
import operator
import types
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

IMMUTABLE = (
    *(type(None), type(...), int, float, complex, str, bytes, slice, range, enum.Enum),
    *(np.generic, np.dtype, np.ufunc, torch.dtype, torch.device, torch.memory_format),
    type(vars(dis.Positions)["lineno"]),  # a field of a named tuple
)
MOST_VALUES, MOST_ARRAY_BYTES = 20_000, 100_000  # beyond these, guarding costs too much


class Unsupported(Exception):
    """The code has to run as ordinary Python. The message says why."""


class _Facts:
    """What `describe(thing)` must go on saying of each of some things."""

    def __init__(self, describe: Callable[[Any], Any]) -> None:
        self.describe = describe
        self.things: list[Any] = []
        self.facts: list[Any] = []
        self.paths: list[str] = []

    def add(self, thing: Any, path: str) -> None:
        self.things.append(thing)
        self.facts.append(self.describe(thing))
        self.paths.append(path)

    def hold(self) -> bool:
        return list(map(self.describe, self.things)) == self.facts

    def changes(self) -> Iterator[str]:
        for thing, fact, path in zip(self.things, self.facts, self.paths, strict=True):
            if self.describe(thing) != fact:
                yield path


class _Lookups:
    """Values that `look(owner, key)` must go on finding."""

    def __init__(self, look: Callable[[Any, Any], Any]) -> None:
        self.look = look
        self.owners: list[Any] = []
        self.keys: list[Any] = []
        self.values: list[Any] = []
        self.paths: list[str] = []

    def add(self, owner: Any, key: Any, path: str) -> Any:
        self.owners.append(owner)
        self.keys.append(key)
        self.values.append(self.look(owner, key))
        self.paths.append(path)
        return self.values[-1]

    def hold(self) -> bool:
        return all(map(operator.is_, map(self.look, self.owners, self.keys), self.values))

    def changes(self) -> Iterator[str]:
        for owner, key, old, path in zip(
            self.owners, self.keys, self.values, self.paths, strict=True
        ):
            if not _same(self.look(owner, key), old):
                yield path


class _Containers:
    """Dicts, lists and sets that must keep their items."""

    def __init__(self) -> None:
        self.all: list[tuple[Any, Any, str]] = []  # each with a copy and its path
        self.empty: list[Any] = []
        self.versioned: list[Any] = []  # a dict's version is quicker to compare than its items
        self.versions: list[int] = []
        self.others: list[Any] = []
        self.copies: list[Any] = []
        self.version: Any = _dict_version()

    def add(self, container: Any, path: str, by_version: bool) -> Any:
        old = copy.copy(container)
        self.all.append((container, old, path))
        if not container:
            self.empty.append(container)
        elif by_version:
            self.versioned.append(container)
            self.versions.append(self.version(container))
        else:
            self.others.append(container)
            self.copies.append(old)
        return old

    def hold(self) -> bool:
        same_versions = list(map(self.version, self.versioned)) == self.versions
        return same_versions and self.others == self.copies and not any(self.empty)

    def changes(self) -> Iterator[str]:
        yield from (path for container, old, path in self.all if not _same_items(container, old))
        self.versions = list(map(self.version, self.versioned))  # items were set to what they were


class Guards:
    """The values inside tensors are not guarded, since a graph reads those live."""

    def __init__(self) -> None:
        self._containers = _Containers()
        self._keys = _Lookups(dict.get)  # globals and attributes
        self._members = _Lookups(types.MappingProxyType.get)  # of classes
        self._items = _Lookups(operator.getitem)
        self._cells = _Lookups(getattr)
        self._addresses = _Facts(Tensor.data_ptr)
        self._requires_grad = _Facts(operator.attrgetter("requires_grad"))
        self._arrays = _Facts(np.ndarray.tobytes)
        self._storages: list[Tensor] = []  # kept, so that no address is used again
        self._groups: list[tuple[Any, Any]] = []  # optimizers' parameter groups, and their copies

    @property
    def tensors(self) -> list[Tensor]:
        return self._addresses.things

    def add_key(self, mapping: Any, key: str, path: str) -> Any:
        return (self._keys if isinstance(mapping, dict) else self._members).add(mapping, key, path)

    def add_cell(self, cell: types.CellType, path: str) -> Any:
        return self._cells.add(cell, "cell_contents", path)

    def add_tensor(self, tensor: Tensor, path: str, gradients: bool) -> None:
        self._addresses.add(tensor, path)
        self._storages.append(tensor.detach())
        if gradients and (tensor.requires_grad or isinstance(tensor, nn.Parameter)):
            self._requires_grad.add(tensor, path)

    def add_array(self, array: np.ndarray, path: str) -> None:
        if array.dtype.hasobject or array.nbytes > MOST_ARRAY_BYTES:
            raise Unsupported(f"it reads {path}, an array too large to guard")
        self._arrays.add(array, path)

    def add_container(self, container: Any, path: str) -> None:
        if len(container) > MOST_VALUES:
            raise Unsupported(f"it reads {path}, which is too long to guard")
        by_version = type(container) in (dict, defaultdict) and _dict_version() is not None
        self._containers.add(container, path, by_version)
        if by_version or isinstance(container, set):
            return
        is_dict = isinstance(container, dict)
        for key, item in container.items() if is_dict else enumerate(container):
            if isinstance(item, Tensor | np.ndarray):  # `==` would compare it by its values
                (self._keys if is_dict else self._items).add(container, key, path)

    def add_parameter_group(self, group: dict[str, Any], path: str) -> None:
        """All but its learning rate, which a graph takes as an input."""
        if isinstance(group["lr"], Tensor):
            self.add_container(group, path)
        else:
            self._groups.append((group, self._containers.add(group, path, by_version=False)))

    def change(self) -> str | None:
        """The path of something that has changed, or None."""
        for group, old in self._groups:
            old["lr"] = group["lr"]
        try:
            for kind in self._kinds:
                if not kind.hold():
                    break
            else:
                return None
        except (RuntimeError, ValueError, LookupError):  # `==` met a tensor, or an item has gone
            pass
        return next((path for kind in self._kinds for path in kind.changes()), None)

    @functools.cached_property
    def _kinds(self) -> list[Any]:
        lookups = self._keys, self._members, self._items, self._cells
        facts = self._addresses, self._requires_grad, self._arrays
        return [self._containers, *(kind for kind in (*lookups, *facts) if kind.paths)]


@functools.cache
def _dict_version() -> Callable[[Any], int] | None:
    """torch's private reader of a dict's version, if it sees every change of an attribute."""

    class Probe:
        value = 0

    probe, versions = Probe(), set()
    try:
        version = torch._C._dynamo.guards.dict_version
        for value in range(100):  # enough for the interpreter to specialise the assignment
            probe.value = value
            versions.add(version(vars(probe)))
    except (AttributeError, RuntimeError):
        return None
    return version if len(versions) == 100 else None


def _same(new: Any, old: Any) -> bool:
    return new is old or (type(new) is type(old) and isinstance(new, IMMUTABLE) and new == old)


def _same_items(new: Any, old: Any) -> bool:
    if isinstance(new, dict):
        new, old = [*new, *new.values()], [*old, *old.values()]
    return len(new) == len(old) and all(map(_same, new, old))
