"""Guards: everything that a piece of Python can read, noted so that any change to it is seen.

A compiled graph replays tensor operations, with every Python value frozen into it. So before code
is compiled, its bytecode is followed to each global, attribute, container and tensor that it can
reach. What is reached must be something whose changes can be seen, or the code is not compiled.
"""

import builtins
import copy
import dis
import enum
import functools
import operator
import types
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

# Their functions depend on their arguments alone, or do things that a graph records.
PURE_PACKAGES = {"abc", "builtins", "collections", "contextlib", "copy", "dataclasses", "enum"}
PURE_PACKAGES |= {"functools", "itertools", "math", "numpy", "operator", "torch", "typing"}
IMPURE_BUILTINS = {"breakpoint", "eval", "exec", "globals", "input", "open", "print", "__import__"}
FILE_ACCESS = {"fromfile", "genfromtxt", "load", "loadtxt", "save", "savetxt", "savez", "tofile"}
LEGACY_CONSTRUCTORS = {"Tensor", "FloatTensor", "DoubleTensor", "LongTensor", "IntTensor"}
REFLECTION = {
    "attrgetter",
    "getattr",
    "hasattr",
    "methodcaller",
    "vars",
    "setattr",
    "delattr",
    "__dict__",
}
IMMUTABLE = (
    *(type(None), type(...), int, float, complex, str, bytes, slice, range, enum.Enum),
    *(np.generic, np.dtype, np.ufunc, torch.dtype, torch.device, torch.memory_format),
    type(vars(dis.Positions)["lineno"]),  # a field of a named tuple
)
CONSTRUCTORS = ("__new__", "__init__", "__post_init__")
NOT_IN_UPDATES = {"__deepcopy__", "__getnewargs__", "__repr__", "__setstate__", "extra_repr"}
MODULE_TABLES = ("_parameters", "_buffers", "_modules")
FORWARD_HOOKS = ("_forward_hooks", "_forward_pre_hooks")
MODULE_HOOKS = (*FORWARD_HOOKS, "_backward_hooks", "_backward_pre_hooks")
OPTIMIZER_HOOKS = ("_optimizer_step_pre_hooks", "_optimizer_step_post_hooks")
MOST_VALUES, MOST_ARRAY_BYTES = 20_000, 100_000  # beyond these, guarding costs too much

_requires_grad = operator.attrgetter("requires_grad")


class Unsupported(Exception):
    """The code has to run as ordinary Python. The message says why."""


class _PlainObject:
    pass


def _is_pure(thing: Any) -> bool:
    home = thing.__name__ if isinstance(thing, types.ModuleType) else thing.__module__ or ""
    if home.startswith(("numpy.random", "rlcourse.fast")):
        return home.startswith("rlcourse")
    return home.partition(".")[0].lstrip("_") in PURE_PACKAGES


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions(constant)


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


class Guards:
    """The state that these functions and objects can reach. `change` says whether it still holds.

    The values inside tensors are not guarded, since a graph reads those live. Nor are learning
    rates, which a graph takes as inputs.
    """

    def __init__(self, roots: dict[str, Any], gradients: bool = True) -> None:
        self._gradients = gradients  # whether the code may run a backward pass
        self.tensors: list[Tensor] = []
        self.optimizers: list[Optimizer] = []
        self._seen: dict[int, tuple[Any, str]] = {}  # each value that was reached, and its path
        self._names: set[str] = set()  # the attributes that any reached code reads
        self._stored: set[str] = set()  # and those that it sets, which may not exist yet
        self._namespaces: list[tuple[Any, str, set[str]]] = []  # with the names guarded so far
        self._containers: list[Any] = []  # each with a copy
        self._copies: list[Any] = []
        self._groups: list[Any] = []  # optimizers' parameter groups, each with its copy
        self._empty: list[Any] = []
        self._keys = _Lookups(dict.get)  # globals and attributes
        self._members = _Lookups(types.MappingProxyType.get)  # of classes
        self._items = _Lookups(operator.getitem)
        self._cells = _Lookups(getattr)
        self._lookups = [self._keys, self._members, self._items, self._cells]
        self._arrays: list[np.ndarray] = []

        for path, root in roots.items():
            self._visit(root, path)
        while self._follow_names():
            pass
        self._lookups = [lookups for lookups in self._lookups if lookups.keys]
        self._sort_containers()
        self._storages = [tensor.detach() for tensor in self.tensors]  # no address is reused
        self._addresses = list(map(Tensor.data_ptr, self.tensors))
        self._leaves = [
            x
            for x in self.tensors
            if gradients and (x.requires_grad or isinstance(x, nn.Parameter))
        ]
        self._required = list(map(_requires_grad, self._leaves))
        self._bytes = list(map(np.ndarray.tobytes, self._arrays))

    @property
    def names_a_legacy_constructor(self) -> bool:
        """Those read a list of tensors into Python where no tracer sees it."""
        return bool(self._names & LEGACY_CONSTRUCTORS)

    def change(self) -> str | None:
        """The path of something that has changed, or None. That takes a few microseconds."""
        for group, old in self._groups:
            old["lr"] = group["lr"]
        try:
            if (
                list(map(self._version, self._dicts)) == self._versions
                and self._sequences == self._sequence_copies
                and not any(self._empty)
                and all(map(_Lookups.hold, self._lookups))
                and list(map(Tensor.data_ptr, self.tensors)) == self._addresses
                and (not self._leaves or list(map(_requires_grad, self._leaves)) == self._required)
                and (not self._arrays or list(map(np.ndarray.tobytes, self._arrays)) == self._bytes)
            ):
                return None
        except (RuntimeError, ValueError, LookupError):  # `==` met a tensor, or an item has gone
            pass
        changed = next(self._changes(), None)
        if changed is None:  # something was set to what it was already
            self._versions = list(map(self._version, self._dicts))
        return changed

    def _sort_containers(self) -> None:
        """A dict has a version, which is quicker to compare than its items are."""
        try:
            self._version = torch._C._dynamo.guards.dict_version
        except AttributeError:
            raise Unsupported("this torch has no dict_version") from None
        groups = {id(group) for group, _ in self._groups}  # their learning rates keep changing
        self._dicts, self._sequences, self._sequence_copies = [], [], []
        for container, old in zip(self._containers, self._copies, strict=True):
            if type(container) in (dict, defaultdict) and id(container) not in groups:
                self._dicts.append(container)
            else:
                self._sequences.append(container)
                self._sequence_copies.append(old)
        self._versions = list(map(self._version, self._dicts))

    def _changes(self) -> Iterator[str]:
        for container, old in zip(self._containers, self._copies, strict=True):
            if not _same_items(container, old):
                yield self._seen[id(container)][1]
        yield from (self._seen[id(container)][1] for container in filter(None, self._empty))
        for lookups in self._lookups:
            yield from lookups.changes()
        described: list[tuple[Any, Any, Any]] = [
            (self.tensors, Tensor.data_ptr, self._addresses),
            (self._leaves, _requires_grad, self._required),
            (self._arrays, np.ndarray.tobytes, self._bytes),
        ]
        for things, describe, descriptions in described:
            for thing, old in zip(things, descriptions, strict=True):
                if describe(thing) != old:
                    yield self._seen[id(thing)][1]

    def _visit(self, value: Any, path: str) -> None:
        if isinstance(value, IMMUTABLE) or not self._is_new(value, path):
            return
        if isinstance(value, Tensor):
            self.tensors.append(value)
            self._namespaces.append((vars(value), path, set()))
            if self._gradients and value.requires_grad and value.is_leaf:
                value.register_hook(print).remove()  # this makes the dicts that hooks are kept in
                value.register_post_accumulate_grad_hook(print).remove()
                self._visit(value._backward_hooks, f"the hooks of {path}")
                self._visit(value._post_accumulate_grad_hooks, f"the hooks of {path}")
        elif isinstance(value, np.ndarray):
            if value.dtype.hasobject or value.nbytes > MOST_ARRAY_BYTES:
                raise Unsupported(f"it reads {path}, an array too large to guard")
            self._arrays.append(value)
        elif isinstance(value, tuple | frozenset | list | deque | set | dict):
            self._visit_container(value, path)
            self._visit_methods(type(value))
        elif isinstance(value, types.ModuleType):
            if value is np or not _is_pure(value):
                self._namespaces.append((vars(value), path, set()))
        elif isinstance(value, type):
            self._visit_methods(value)
            for name in () if _is_pure(value) else CONSTRUCTORS:
                if isinstance(constructor := getattr(value, name, None), types.FunctionType):
                    self._visit(constructor, f"{path}.{name}")
        elif not self._visit_callable(value, path):
            self._visit_object(value, path)

    def _is_new(self, value: Any, path: str) -> bool:
        if len(self._seen) > MOST_VALUES:
            raise Unsupported(f"it reaches too much to guard, such as {path}")
        is_new = id(value) not in self._seen
        self._seen.setdefault(id(value), (value, path))
        return is_new

    def _guard_key(self, mapping: Any, key: str, path: str) -> None:
        path = f"{path}.{key}".lstrip(".")
        lookups = self._keys if isinstance(mapping, dict) else self._members
        self._visit(lookups.add(mapping, key, path), path)

    def _guard_whole(self, container: Any, path: str) -> None:
        if len(container) > MOST_VALUES:
            raise Unsupported(f"it reads {path}, which is too long to guard")
        self._seen.setdefault(id(container), (container, path))
        if not container:
            self._empty.append(container)
            return
        self._containers.append(container)
        self._copies.append(copy.copy(container))
        for key, item in container.items() if isinstance(container, dict) else enumerate(container):
            is_array = isinstance(item, Tensor | np.ndarray)
            is_compared_by_value = type(container) not in (set, dict, defaultdict)
            if is_array and is_compared_by_value and max(item.shape, default=1) == 1:
                lookups = self._keys if isinstance(container, dict) else self._items
                lookups.add(container, key, _item_path(path, key))

    def _visit_container(self, container: Any, path: str) -> None:
        if not isinstance(container, tuple | frozenset):
            self._guard_whole(container, path)
        for key, item in container.items() if isinstance(container, dict) else enumerate(container):
            self._visit(item, _item_path(path, key))
            self._visit(key, path)

    def _visit_callable(self, value: Any, path: str) -> bool:
        """Follow anything that is, or wraps, a function. Return whether this was one."""
        if isinstance(value, types.FunctionType):
            if _is_pure(types.ModuleType(value.__globals__.get("__name__", ""))):
                parts = [getattr(value, "__wrapped__", None)]  # such as under @torch.no_grad()
            else:
                self._visit_code(value)
                self._namespaces.append((vars(value), path, set()))
                parts = [value.__defaults__, value.__kwdefaults__]
        elif isinstance(value, types.BuiltinFunctionType):
            owner = value.__self__
            is_impure = isinstance(owner, types.ModuleType) and not _is_pure(owner)
            if is_impure or value.__name__ in IMPURE_BUILTINS:
                raise Unsupported(f"it calls {path}")
            parts = [owner]
        elif isinstance(value, types.MethodType | staticmethod | classmethod):
            parts = [value.__func__, getattr(value, "__self__", None)]
        elif isinstance(value, functools.partial):
            parts = [value.func, value.args, value.keywords]
        elif isinstance(value, property):
            parts = [value.fget]
        elif isinstance(value, type(np.sum)):
            parts = []
        else:
            return False
        for part in parts:
            self._visit(part, path)
        return True

    def _visit_code(self, function: types.FunctionType) -> None:
        instructions = list(_instructions(function.__code__))
        for one in instructions:
            if one.opname in ("STORE_GLOBAL", "DELETE_GLOBAL", "IMPORT_NAME"):
                raise Unsupported(f"{function.__name__} sets or imports {one.argval}")
            if one.opname in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR"):
                self._names.add(one.argval)
            if one.opname in ("STORE_ATTR", "DELETE_ATTR"):
                self._names.add(one.argval)
                self._stored.add(one.argval)
            if (
                one.opname in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_GLOBAL")
                and one.argval in FILE_ACCESS
            ):
                raise Unsupported(f"{function.__name__} calls {one.argval}")
        for name in dict.fromkeys(x.argval for x in instructions if x.opname == "LOAD_GLOBAL"):
            self._names.update({name} & (REFLECTION | LEGACY_CONSTRUCTORS))
            if name in function.__globals__:
                self._guard_key(function.__globals__, name, "")
            else:
                self._visit(getattr(builtins, name, None), name)
        cells = function.__closure__ or ()
        for name, cell in zip(function.__code__.co_freevars, cells, strict=True):
            if name != "__class__":  # for super(), whose methods are reached through the object
                self._visit(self._cells.add(cell, "cell_contents", name), name)

    def _visit_methods(self, kind: type) -> None:
        """A class's own code: whatever is named, and whatever Python or torch calls unnamed."""
        library = [base for base in kind.__mro__[:-1] if _is_pure(base)]
        for base in kind.__mro__:
            if _is_pure(base) or any(space is base for space, _, _ in self._namespaces):
                continue
            self._namespaces.append((base, base.__name__, set()))
            for name, member in vars(base).items():
                is_special = name.startswith("__") and not hasattr(object, name)
                overrides = not hasattr(object, name) and any(hasattr(x, name) for x in library)
                is_code = isinstance(member, types.FunctionType | staticmethod | property)
                is_unnamed = is_special or overrides or name == "__getattribute__"
                if is_code and is_unnamed and name not in {*CONSTRUCTORS, *NOT_IN_UPDATES}:
                    self._guard_key(vars(base), name, base.__name__)

    def _visit_object(self, value: Any, path: str) -> None:
        kind = type(value)
        has_hidden_state = kind.__basicsize__ > _PlainObject.__basicsize__
        if not hasattr(value, "__dict__") or (
            has_hidden_state and kind is not types.SimpleNamespace
        ):
            raise Unsupported(f"it uses {path}, a {kind.__name__}, whose state cannot be guarded")
        self._visit_methods(kind)
        attributes = vars(value)
        if isinstance(value, nn.Module):
            self._guard_whole(attributes, path)
            for name in MODULE_TABLES + (MODULE_HOOKS if self._gradients else FORWARD_HOOKS):
                self._visit(attributes[name], path)
                self._visit(getattr(nn.modules.module, f"_global{name}", None), "a global hook")
            for name, item in attributes.items():  # what torch's own code may read
                if name == "forward" or isinstance(item, Tensor):
                    self._visit(item, f"{path}.{name}")
        elif isinstance(value, Optimizer):
            self._visit_optimizer(value, path)
        elif _is_pure(kind):  # a library's code is not followed, so it may read any of them
            self._visit(attributes, path)
        self._namespaces.append((value, path, set()))

    def _visit_optimizer(self, optimizer: Optimizer, path: str) -> None:
        self.optimizers.append(optimizer)
        self._is_new(optimizer.param_groups, path)
        self._guard_whole(optimizer.param_groups, path)
        for group in optimizer.param_groups:
            self._is_new(group, path)
            options = [name for name in group if name != "lr" or isinstance(group[name], Tensor)]
            self._guard_whole(group, path)
            if "lr" not in options:
                self._groups.append((group, self._copies[-1]))
            for name in options:
                self._visit(group[name], f"{path}.{name}")
        for name in ("param_groups", "state", *OPTIMIZER_HOOKS):
            self._guard_key(vars(optimizer), name, path)

    def _follow_names(self) -> bool:
        """Guard the attributes that the code reached so far reads. Return whether any were new."""
        found = False
        reflects = bool(self._names & REFLECTION)
        for owner, path, done in list(self._namespaces):
            attributes = owner if isinstance(owner, dict) else vars(owner)
            is_object = not isinstance(owner, dict | type)
            if reflects and is_object and not isinstance(owner, nn.Module | Optimizer):
                self._visit(attributes, path)
            for name in sorted((self._names | set(attributes if reflects else ())) - done):
                if name.startswith("__") or (name not in self._names and not is_object):
                    continue
                may_appear = name in self._stored or (is_object and hasattr(type(owner), name))
                if name not in attributes and not may_appear:
                    continue
                done.add(name)
                found = True
                if isinstance(owner, nn.Module):  # its whole __dict__ is guarded already
                    self._visit(attributes.get(name), f"{path}.{name}")
                else:
                    self._guard_key(attributes, name, path)
        return found


def _item_path(path: str, key: Any) -> str:
    return f"{path}.{key}" if isinstance(key, str) else path


def _same(new: Any, old: Any) -> bool:
    return new is old or (type(new) is type(old) and isinstance(new, IMMUTABLE) and new == old)


def _same_items(new: Any, old: Any) -> bool:
    if isinstance(new, dict):
        new, old = [*new, *new.values()], [*old, *old.values()]
    return len(new) == len(old) and all(map(_same, new, old))
