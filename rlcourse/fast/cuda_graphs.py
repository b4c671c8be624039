"""A traced update on a GPU, recorded once as a CUDA graph and then launched whole."""

from collections.abc import Callable

import torch
from torch import Tensor


def build(
    graph: torch.fx.GraphModule, inputs: list[Tensor], varying: list[int]
) -> Callable[[list[Tensor]], list[Tensor]]:
    """A function that does `graph(*inputs)`. Only the inputs at the `varying` places may be new."""
    slots = [x.clone() if place in varying else x for place, x in enumerate(inputs)]
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream), torch.random.fork_rng():
        graph(*(slot.clone() for slot in slots))  # lets the libraries allocate what they need
    torch.cuda.current_stream().wait_stream(stream)

    recording = torch.cuda.CUDAGraph()
    with torch.cuda.graph(recording, stream=stream):  # recording runs nothing
        outputs = graph(*slots)

    def launch(inputs: list[Tensor]) -> list[Tensor]:
        for place in varying:
            slots[place].copy_(inputs[place])
        recording.replay()
        for place in varying:
            inputs[place].copy_(slots[place])
        return [output.clone() for output in outputs]

    return launch
