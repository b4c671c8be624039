"""Record one call of an update, backward pass and optimizer step included, as a graph."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from rlcourse.fast.guards import Unsupported

# What a tensor may tell Python: facts about its layout, which are the same in every call.
LAYOUT_FACTS = (Tensor, type(None), int, torch.dtype, torch.device, torch.layout)
CONSTRUCTORS = ("tensor", "as_tensor", "asarray", "new_tensor", "new")
VALUE_READERS = ("item", "tolist", "data_ptr", "equal", "__bool__", "__int__", "__index__")


class _ValuesStayInTensors(TorchFunctionMode):
    """A value that reached Python or NumPy would be frozen into the graph as a constant."""

    def __torch_function__(
        self, function: Any, types: Any, arguments: Sequence[Any] = (), keywords: Any = None
    ) -> Any:
        name = getattr(function, "__name__", "")
        reads_tensor = bool(arguments) and isinstance(arguments[0], Tensor)
        lists = [x for x in (*arguments, *(keywords or {}).values()) if isinstance(x, list | tuple)]
        copies_values = name in CONSTRUCTORS and any(map(_holds_tensor, lists))
        if not (copies_values or (reads_tensor and name in VALUE_READERS)):
            result = function(*arguments, **(keywords or {}))
            parts = result if isinstance(result, tuple | list) else [result]
            if not reads_tensor or all(isinstance(part, LAYOUT_FACTS) for part in parts):
                return result
        raise Unsupported(f"it reads a tensor's values into Python, with {name}")


def _holds_tensor(value: Any) -> bool:
    return isinstance(value, Tensor) or (
        isinstance(value, list | tuple) and any(map(_holds_tensor, value))
    )


def trace(
    function: Callable[..., list[Tensor]], inputs: list[Tensor]
) -> tuple[torch.fx.GraphModule, list[Tensor]]:
    """Run the function. Return its graph, and the tensors that the graph takes after these."""
    from torch.fx.experimental.proxy_tensor import make_fx

    def watched(*tensors: Tensor) -> list[Tensor]:
        with _ValuesStayInTensors():
            return function(*tensors)

    try:
        graph = make_fx(watched)(*inputs)
    except RuntimeError as error:
        if "_local_scalar_dense" in str(error):
            raise Unsupported("it uses a tensor or a float argument as a Python number") from None
        raise
    for node in graph.graph.nodes:
        if "mkldnn_rnn" in str(node.target):
            raise Unsupported("a compiled library cannot call the kernel of nn.LSTM")
        if _has_varying_shape(node):
            raise Unsupported("the shape of one of its tensors depends on the data")
    return graph, _make_inputs_of_attributes(graph)


def _has_varying_shape(node: Any) -> bool:
    if node.target is torch.ops.aten.index.Tensor:
        return any(x is not None and x.meta["val"].dtype == torch.bool for x in node.args[1])
    return torch.Tag.dynamic_output_shape in getattr(node.target, "tags", ())


def memory_of(tensor: Tensor) -> tuple[Any, ...]:
    """Equal for two tensors that are the same numbers, such as `weight` and `weight.data`."""
    return tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype


def _make_inputs_of_attributes(graph: torch.fx.GraphModule) -> list[Tensor]:
    """Tracing bakes in the tensors that the update reached through `self`. Pass them in instead."""
    first_operation = next(node for node in graph.graph.nodes if node.op != "placeholder")
    inputs: dict[tuple[Any, ...], torch.fx.Node] = {}
    tensors = []
    attributes = graph.graph.find_nodes(op="get_attr")
    for node in attributes:
        tensor = getattr(graph, node.target).detach()
        if memory_of(tensor) not in inputs:
            with graph.graph.inserting_before(first_operation):
                inputs[memory_of(tensor)] = graph.graph.placeholder(f"state_{len(inputs)}")
            tensors.append(tensor)
        node.replace_all_uses_with(inputs[memory_of(tensor)])
    for node in attributes:
        graph.graph.erase_node(node)
    graph.recompile()
    if len({tensor.untyped_storage().data_ptr() for tensor in tensors}) < len(tensors):
        raise Unsupported("two of its tensors share memory")
    return tensors
