"""Everything that a piece of Python can read, found by following its bytecode.

A compiled graph replays tensor operations, with every Python value frozen into it. So each global,
attribute, container and tensor that the code can reach gets a guard. If it can reach something
whose changes cannot be seen, it is not compiled.
"""

import builtins
import dis
import functools
import types
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
from torch import Tensor, nn
from torch.optim import Optimizer

from rlcourse.fast.guards import IMMUTABLE, MOST_VALUES, Guards, Unsupported

# Their functions depend on their arguments alone, or do things that a graph records.
PURE_PACKAGES = {"abc", "builtins", "collections", "contextlib", "copy", "dataclasses", "enum"}
PURE_PACKAGES |= {"functools", "itertools", "math", "numpy", "operator", "torch", "typing"}
IMPURE_BUILTINS = {"breakpoint", "eval", "exec", "globals", "input", "open", "print", "__import__"}
FILE_ACCESS = {"fromfile", "genfromtxt", "load", "loadtxt", "save", "savetxt", "savez", "tofile"}
LEGACY_CONSTRUCTORS = {"Tensor", "FloatTensor", "DoubleTensor", "LongTensor", "IntTensor"}
REFLECTION = {"attrgetter", "getattr", "hasattr", "methodcaller", "vars", "__dict__"}
REFLECTION |= {"setattr", "delattr"}
LOADS = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR")
CONSTRUCTORS = ("__new__", "__init__", "__post_init__")
NOT_IN_UPDATES = {"__deepcopy__", "__getnewargs__", "__repr__", "__setstate__", "extra_repr"}
MODULE_TABLES = ("_parameters", "_buffers", "_modules")
FORWARD_HOOKS = ("_forward_hooks", "_forward_pre_hooks")
MODULE_HOOKS = (*FORWARD_HOOKS, "_backward_hooks", "_backward_pre_hooks")
OPTIMIZER_HOOKS = ("_optimizer_step_pre_hooks", "_optimizer_step_post_hooks")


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


class Reach:
    """What these functions and objects can reach, with `guards` on all of it.

    `gradients` says whether the code may run a backward pass.
    """

    def __init__(self, roots: dict[str, Any], gradients: bool = True) -> None:
        self.guards = Guards()
        self.optimizers: list[Optimizer] = []
        self._gradients = gradients
        self._seen: dict[int, Any] = {}
        self._names: set[str] = set()  # the attributes that any reached code reads
        self._stored: set[str] = set()  # and those that it sets, which may not exist yet
        self._namespaces: list[tuple[Any, str, set[str]]] = []  # with the names guarded so far
        for path, root in roots.items():
            self._visit(root, path)
        while self._follow_names():
            pass

    @property
    def names_a_legacy_constructor(self) -> bool:
        """Those read a list of tensors into Python where no tracer sees it."""
        return bool(self._names & LEGACY_CONSTRUCTORS)

    def _visit(self, value: Any, path: str) -> None:
        if isinstance(value, IMMUTABLE) or not self._is_new(value, path):
            return
        if isinstance(value, Tensor):
            self.guards.add_tensor(value, path, self._gradients)
            self._namespaces.append((vars(value), path, set()))
            if self._gradients and value.requires_grad and value.is_leaf:
                value.register_hook(print).remove()  # this makes the dicts that hooks are kept in
                value.register_post_accumulate_grad_hook(print).remove()
                self._visit(value._backward_hooks, f"the hooks of {path}")
                self._visit(value._post_accumulate_grad_hooks, f"the hooks of {path}")
        elif isinstance(value, np.ndarray):
            self.guards.add_array(value, path)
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
        self._seen[id(value)] = value
        return is_new

    def _guard_key(self, mapping: Any, key: str, path: str) -> None:
        path = f"{path}.{key}".lstrip(".")
        self._visit(self.guards.add_key(mapping, key, path), path)

    def _visit_container(self, container: Any, path: str) -> None:
        if not isinstance(container, tuple | frozenset):
            self.guards.add_container(container, path)
        for key, item in container.items() if isinstance(container, dict) else enumerate(container):
            self._visit(item, f"{path}.{key}" if isinstance(key, str) else path)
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
            if one.opname in LOADS:
                self._names.add(one.argval)
            if one.opname in ("STORE_ATTR", "DELETE_ATTR"):
                self._names.add(one.argval)
                self._stored.add(one.argval)
            if one.opname in (*LOADS, "LOAD_GLOBAL") and one.argval in FILE_ACCESS:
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
                self._visit(self.guards.add_cell(cell, name), name)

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
        is_plain = kind.__basicsize__ <= _PlainObject.__basicsize__ or kind is types.SimpleNamespace
        if not (is_plain and hasattr(value, "__dict__")):  # it has state in C, or in slots
            raise Unsupported(f"it uses {path}, a {kind.__name__}, whose state cannot be guarded")
        self._visit_methods(kind)
        attributes = vars(value)
        if isinstance(value, nn.Module):
            self.guards.add_container(attributes, path)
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
        self.guards.add_container(optimizer.param_groups, path)
        for group in optimizer.param_groups:
            self._is_new(group, path)
            self.guards.add_parameter_group(group, path)
            for name, option in group.items():
                self._visit(option, f"{path}.{name}")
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
