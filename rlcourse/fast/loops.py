"""Scalar loops that read like the textbook and run at the speed of C."""

import dis
import functools
import inspect
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from types import CodeType
from typing import Any, TypeVar, cast

from rlcourse.errors import note

Function = TypeVar("Function", bound=Callable[..., Any])
_compiling = ContextVar("compiling", default=True)


@contextmanager
def plain_python() -> Iterator[None]:
    """Run every loop uncompiled, for ordinary tracebacks and a Ctrl-C that works."""
    token = _compiling.set(False)
    try:
        yield
    finally:
        _compiling.reset(token)


class _Loop:
    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self.plain = function
        self.compiles = True

    @functools.cached_property
    def compiled(self) -> Any:
        import numba

        if name := _frozen_name(self.plain):
            raise numba.TypingError(f"it reads {name}, which would be frozen at its first value")
        loop = numba.njit(self.plain, boundscheck=True, error_model="numpy")
        with suppress(RuntimeError):  # there is nowhere to write a cache
            loop.enable_caching()
        return loop

    @property
    def _numba_type_(self) -> Any:  # lets one compiled loop call another
        return self.compiled._numba_type_

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if self.compiles and _compiling.get():
            try:
                return self.compiled(*arguments, **keywords)
            except (EOFError, pickle.UnpicklingError):  # its cache is damaged
                self.compiled.recompile()
                return self.compiled(*arguments, **keywords)
            except Exception as error:
                if not type(error).__module__.startswith("numba"):
                    raise
                self.compiles = False
                said = " ".join(str(error).replace("nopython", "").split()).split(") ", 1)[-1]
                note(f"{self.plain.__name__} runs as plain Python: {said[:300]}")
        return self.plain(*arguments, **keywords)


def _frozen_name(function: Callable[..., Any]) -> str | None:
    """numba takes globals for constants, and has random number generators of its own."""
    names = set(_names_in(function.__code__))
    reached = {name: x for name, x in function.__globals__.items() if name in names}
    for name, value in (reached | dict(inspect.getclosurevars(function).nonlocals)).items():
        if not isinstance(value, _Loop) and getattr(value, "__name__", "") not in ("math", "numpy"):
            return name
    return "random" if "random" in names else None


def _names_in(code: CodeType) -> Iterator[str]:
    """Its globals, and `random` wherever it stands. A comprehension is code of its own."""
    for one in dis.get_instructions(code):
        if isinstance(one.argval, CodeType):
            yield from _names_in(one.argval)
        elif one.opname == "LOAD_GLOBAL" or one.argval == "random":
            yield one.argval


def fast_loop(function: Function) -> Function:
    """Compile the function with numba when it is first called, or else run it as it is.

    Keep loops that call each other in one file: numba's cache notices edits file by file.
    """
    return cast(Function, _Loop(function))
