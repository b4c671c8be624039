"""A compiled update, held to the eager one.

Before every call, guards show that nothing which the graph froze has changed. On the first calls,
and now and again after them, an audit runs the update eagerly too and compares the two. When either
fails, that call has the eager update's result, and so has every later one.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from rlcourse.errors import note
from rlcourse.fast import nests
from rlcourse.fast.graph import Graph
from rlcourse.fast.guards import Unsupported
from rlcourse.fast.mode import Mode
from rlcourse.fast.optimizer import Adam
from rlcourse.fast.reach import Reach
from rlcourse.fast.snapshots import Snapshot

EARLY_AUDITS, AUDIT_EVERY = frozenset({1, 2, 3, 8, 64, 512}), 10_000  # calls


class CompiledUpdate:
    def __init__(self, method: Callable[..., Any], agent: Any, mode: Mode) -> None:
        self.name, self.mode = method.__qualname__, mode
        self.roots = {"self": agent, self.name: method}
        self.eagerly = functools.partial(mode.run_update, method, agent)
        self.calls = 0
        self.audited_gradients: list[list[bool]] = []

    def __call__(self, arguments: tuple[Any, ...]) -> Any:
        self.calls += 1
        leaves: list[Any] = []
        try:
            signature = nests.flatten(arguments, leaves), _torch_settings()
            if self.calls == 1:
                self.signature, self.reach = signature, self._find_reach(leaves)
                self.guards = self.reach.guards
            elif signature != self.signature:
                raise Unsupported("its arguments have changed shape or kind")
            elif changed := self.guards.change():
                raise Unsupported(f"{changed} has changed")
        except Unsupported as reason:
            self._give_up(reason)
        if self.name in self.mode.eager:
            return self.eagerly(*arguments)
        is_due = self.calls in EARLY_AUDITS or self.calls % AUDIT_EVERY == 0
        if not is_due and self.graph.gradients.missing() in self.audited_gradients:
            return self.graph.call(self.library, leaves)
        return self._audit(arguments, leaves)

    def _find_reach(self, leaves: list[Any]) -> Reach:
        if any(isinstance(leaf, Tensor) and leaf.requires_grad for leaf in leaves):
            raise Unsupported("one of its arguments requires a gradient")
        for optimizer in Reach(self.roots).optimizers:
            for group in optimizer.param_groups if isinstance(optimizer, Adam) else ():
                for weight in group["params"]:
                    optimizer.state_of(weight)  # type: ignore[attr-defined]
        return Reach(self.roots)

    def _audit(self, arguments: tuple[Any, ...], leaves: list[Any]) -> Any:
        """If the audit passes, the library's result stands, so that audits do not change a run."""
        tensors = self.guards.tensors
        given = [leaf.clone() if isinstance(leaf, Tensor) else leaf for leaf in leaves]
        before = Snapshot(tensors)
        result = self.eagerly(*arguments)  # a bug in the update surfaces here, with its traceback
        if changed := self.guards.change():
            self._give_up(Unsupported(f"it changes {changed}"))
            return result
        eager = Snapshot(tensors, result)

        def outcome_of(run: Callable[[list[Tensor]], list[Tensor]]) -> Snapshot:
            before.restore()
            return Snapshot(tensors, self.graph.call(run, given))

        try:
            after: list[Any] = []
            same_form = nests.flatten(arguments, after) == self.signature[0]
            if not same_form or not all(map(_same_value, given, after)):
                raise Unsupported("it changes its arguments")
            if self.calls == 1:
                before.restore()
                self.graph = Graph(self.eagerly, arguments, self.reach, self.mode.device)
            if not outcome_of(self.graph.replay).equals(eager, before):
                raise Unsupported("its graph gives another result than its Python")
            if self.calls == 1:
                before.restore()
                with self.mode.while_compiling():
                    self.library = self.graph.compile(given)
            before.restore()
            if (missing := self.graph.gradients.missing()) not in self.audited_gradients:
                self.audited_gradients.append(missing)
            compiled = outcome_of(self.library)
            if self.calls == 1 and not compiled.resembles(eager, before):
                raise Unsupported("the compiled library gives another result than its Python")
        except Exception as reason:  # the tracer and the compiler have errors of many kinds
            self._give_up(reason)
            return eager.restore()
        return compiled.result

    def _give_up(self, reason: Exception) -> None:
        self.mode.eager.add(self.name)
        said = (str(reason).strip() or repr(reason)).splitlines()[0][:160]
        note(f"{self.name} runs eagerly{' from here' * (self.calls > 1)}: {said}")


def _same_value(old: Any, new: Any) -> bool:
    if isinstance(old, Tensor):
        return bool(torch.isclose(old, new, rtol=0, atol=0, equal_nan=True).all())
    return old is new


def _torch_settings() -> tuple[bool, ...]:
    return torch.is_grad_enabled(), torch.is_anomaly_enabled(), torch.is_autocast_enabled("cpu")
