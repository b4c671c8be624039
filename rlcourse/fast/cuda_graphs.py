"""An update on a GPU, recorded once as a CUDA graph and then launched whole."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from rlcourse.fast import tracing


def record(
    update: Callable[[Any, list[Tensor]], list[Tensor]], agent: Any, inputs: list[Tensor]
) -> Callable[[list[Tensor]], list[Tensor]]:
    """A function that does `update(agent, inputs)` for new inputs of the same shapes."""
    slots = [tensor.cuda().clone() for tensor in inputs]
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream), tracing.on_a_copy(agent) as (double, _):
        update(double, slots)  # this also lets the libraries allocate what they need
    torch.cuda.current_stream().wait_stream(stream)

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):  # recording runs nothing
        outputs = update(agent, slots)

    def launch(inputs: list[Tensor]) -> list[Tensor]:
        for slot, tensor in zip(slots, inputs, strict=True):
            slot.copy_(tensor)
        graph.replay()
        return [output.clone() for output in outputs]

    return launch
