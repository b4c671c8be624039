"""How a run's updates are computed. The run holds its mode, and applies it while it trains."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Mode:
    device: str = "cpu"
    compiles: bool = False
    bfloat16: bool = False
    while_compiling: Callable[[], AbstractContextManager[Any]] = nullcontext

    updating: bool = False  # only then is bfloat16 used, so that acting keeps its precision
    compiled: dict[tuple[Any, int], Any] = field(default_factory=dict)  # by method and agent
    translated: dict[Any, Any] = field(default_factory=dict)  # NumPy forward passes, by network
    eager: set[str] = field(default_factory=set)  # the methods that cannot stay compiled

    def run_update(self, method: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        before, self.updating = self.updating, True
        try:
            return method(*arguments, **keywords)
        finally:
            self.updating = before

    def applied(self) -> AbstractContextManager[None]:
        return _applying(self)


# Outside a run, as in the checks, an update is an ordinary method and `predict` calls torch.
_current: ContextVar[Mode | None] = ContextVar("mode", default=None)
current = _current.get


def outside_any_run() -> AbstractContextManager[None]:
    return _applying(None)


@contextmanager
def _applying(mode: Mode | None) -> Iterator[None]:
    token = _current.set(mode)
    try:
        yield
    finally:
        _current.reset(token)
