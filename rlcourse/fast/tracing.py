"""Record one call of an update, gradients and optimizer included, as a graph of tensor operations.

A graph replays tensor operations only. Whatever else the update did would be silently lost, so
it is traced on a copy of the agent, and refused if the copy's Python state has moved.
"""

import copy
import functools
import io
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlcourse.storage import state

active = False
THIN = 4  # the longest side of a matrix that counts as very short


class NotCompilable(Exception):
    """The update has to run eagerly. The message says why."""


def _product(a: Tensor, b: Tensor) -> Tensor:
    """A product with a very short side is quicker as a loop, fused with its neighbours."""
    if a.dtype != torch.float32:
        return NotImplemented
    inner, columns = b.shape
    if inner <= THIN:
        b = torch.stack(list(b))  # a real copy, with its rows contiguous
        return functools.reduce(torch.add, [a[:, k, None] * b[k] for k in range(inner)])
    if columns <= THIN and a.stride(0) == 1:
        return torch.stack([(a.T * b[:, k, None]).sum(0) for k in range(columns)], 1)
    return NotImplemented


def _product_plus_bias(bias: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """Added afterwards, the bias shares a loop with the activation."""
    return a.mm(b) + bias if a.dtype == torch.float32 else NotImplemented


def _tanh(x: Tensor) -> Tensor:
    """The library's exponential is five times as quick as its tanh."""
    return 2 * (2 * x).sigmoid() - 1 if x.dtype == torch.float32 else NotImplemented


REWRITES: Any = {
    torch.ops.aten.tanh.default: _tanh,
    torch.ops.aten.mm.default: _product,
    torch.ops.aten.addmm.default: _product_plus_bias,
}


def trace(
    update: Callable[[Any, list[Tensor]], list[Tensor]], agent: Any, inputs: list[Tensor]
) -> tuple[torch.fx.GraphModule, list[Tensor]]:
    """A graph of `update(agent, inputs)`, and the tensors it takes after `inputs`: the agent's."""
    from torch.fx.experimental.proxy_tensor import make_fx

    with on_a_copy(agent) as (double, originals):
        record = make_fx(lambda *xs: update(double, list(xs)), REWRITES)
        graph = record(*(x.clone() for x in inputs))
    if any("mkldnn_rnn" in str(node.target) for node in graph.graph.nodes):
        raise NotCompilable("a compiled library cannot call the kernel of nn.LSTM")
    return graph, _make_inputs_of_attributes(graph, originals)


@contextmanager
def on_a_copy(agent: Any) -> Iterator[tuple[Any, dict[int, Tensor]]]:
    """A double to try an update on, and for the id of each of its tensors, the agent's own."""
    global active
    copies: dict[int, Any] = {}
    double = copy.deepcopy(agent, copies)
    owned: list[Tensor] = []
    state.capture(agent, owned.append)

    randomness = state.GlobalRandomness()
    random_state, before = randomness.state_dict(), _python_state(double)
    active = True
    try:
        with redirect_stdout(io.StringIO()) as printed:
            yield double, {id(copies[id(tensor)]): tensor for tensor in owned}
        after = _python_state(double)
    finally:
        active = False
        randomness.load_state_dict(random_state)
    if printed.getvalue():
        raise NotCompilable("it prints")
    if after != before:
        raise NotCompilable("it changes Python or NumPy state")


def _python_state(agent: Any) -> str:
    """All that an update could change, except for what is inside its tensors."""
    generators = state.GlobalRandomness().state_dict()
    generators = {name: generators[name] for name in ("python", "numpy")}  # a graph has torch's
    captured = state.capture([agent, generators], id)
    return json.dumps(captured, default=lambda array: hash(np.asarray(array).tobytes()))


def _make_inputs_of_attributes(
    graph: torch.fx.GraphModule, originals: dict[int, Tensor]
) -> list[Tensor]:
    """Tracing bakes in the tensors that the update reached through `self`. Pass them in instead."""
    last_input = graph.graph.find_nodes(op="placeholder")[-1]
    inputs: dict[int, torch.fx.Node] = {}
    tensors = []
    for node in graph.graph.find_nodes(op="get_attr"):
        tensor = getattr(graph, node.target)
        if id(tensor) not in inputs:
            with graph.graph.inserting_after(last_input):
                last_input = inputs[id(tensor)] = graph.graph.placeholder(f"state_{len(inputs)}")
            tensors.append(originals.get(id(tensor), tensor).detach())
        node.replace_all_uses_with(inputs[id(tensor)])
        graph.graph.erase_node(node)
    graph.recompile()
    return tensors
