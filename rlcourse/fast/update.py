"""`@fast_update`: one readable update method, run eagerly or as a single compiled graph."""

import functools
import operator
import weakref
from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch
from torch import Tensor

from rlcourse import signals
from rlcourse.errors import note
from rlcourse.fast import compiler, replay, tracing

Method = TypeVar("Method", bound=Callable[..., Any])

# Set by the run. Outside a run, as in the checks, an update is an ordinary method.
compiling = False
device = "cpu"
bfloat16 = False
in_bfloat16 = False  # true only while an update runs, so that acting keeps its precision


def fast_update(method: Method) -> Method:
    """Mark an agent's update. It takes tensors, named tuples of them and floats.

    Tensors arrive on the run's device. When the run compiles, the method is traced once and
    replayed; one that cannot be replayed faithfully runs eagerly, with a note that says why.
    """
    graphs: weakref.WeakKeyDictionary[Any, _Graph | None] = weakref.WeakKeyDictionary()
    eagerly = on_device(method)

    @functools.wraps(method)
    def update(agent: Any, *arguments: Any, **keywords: Any) -> Any:
        if compiling and not keywords:
            if agent not in graphs:
                graphs[agent] = _try_to_compile(eagerly, agent, arguments)
            if graph := graphs[agent]:
                inputs = _flatten(arguments)
                if graph.fits(agent, inputs):
                    return graph(inputs)
                graphs[agent] = None
                note("the update runs eagerly from here: the agent's attributes or batch changed")
        return eagerly(agent, *arguments, **keywords)

    return cast(Method, update)


def on_device(method: Method) -> Method:
    """Mark a method whose tensors must arrive on the run's device, and that is never compiled."""

    @functools.wraps(method)
    def moved(*arguments: Any, **keywords: Any) -> Any:
        global in_bfloat16
        if device != "cpu":
            arguments = _to_device(arguments)
            keywords = {name: _to_device(value) for name, value in keywords.items()}
        before, in_bfloat16 = in_bfloat16, bfloat16
        try:
            return method(*arguments, **keywords)
        finally:
            in_bfloat16 = before

    return cast(Method, moved)


def _to_device(value: Any) -> Any:
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_to_device, value))
    return value.to(device) if isinstance(value, Tensor) else value


def _flatten(arguments: tuple[Any, ...]) -> list[Tensor]:
    inputs: list[Any] = []
    for argument in arguments:
        inputs += argument if isinstance(argument, tuple) else [argument]
    return [x.contiguous() if isinstance(x, Tensor) else torch.tensor(x) for x in inputs]


class _Graph:
    def __init__(self, method: Callable[..., Any], agent: Any, arguments: tuple[Any, ...]) -> None:
        from torch.utils import _pytree as pytree

        inputs = _flatten(arguments)
        input_structure = pytree.tree_structure(arguments)

        def flat_update(agent: Any, inputs: list[Tensor]) -> list[Tensor]:
            result = method(agent, *pytree.tree_unflatten(inputs, input_structure))
            self.returns_tuple = type(result) is tuple
            outputs = list(result) if self.returns_tuple else [result]
            if not all(isinstance(output, Tensor) for output in outputs):
                raise tracing.NotCompilable("it returns something other than tensors")
            return outputs

        if device == "cpu":
            graph, self.agent_tensors = tracing.trace(flat_update, agent, inputs)
            self.run = compiler.build(graph, inputs + self.agent_tensors)
        else:
            self.run, self.agent_tensors = replay.record(flat_update, agent, inputs), []
        self.layout = [(tensor.shape, tensor.dtype) for tensor in inputs]
        self.attributes = list(vars(agent).values())

    def fits(self, agent: Any, inputs: list[Tensor]) -> bool:
        """The library checks nothing, so see that what was frozen into it still holds."""
        same_agent = all(map(operator.is_, vars(agent).values(), self.attributes))
        return same_agent and [(tensor.shape, tensor.dtype) for tensor in inputs] == self.layout

    def __call__(self, inputs: list[Tensor]) -> Any:
        outputs = self.run(inputs + self.agent_tensors)
        return tuple(outputs) if self.returns_tuple else outputs[0]


def _try_to_compile(
    method: Callable[..., Any], agent: Any, arguments: tuple[Any, ...]
) -> _Graph | None:
    try:
        with signals.interruptible():
            return _Graph(method, agent, arguments)
    except (
        Exception
    ) as error:  # a bug in the update comes back, with its traceback, when run eagerly
        reason = (str(error).strip() or repr(error)).splitlines()[0][:160]
        note(f"the update cannot be compiled and runs eagerly: {reason}")
        return None
