"""An update as one graph: its inputs, and the results that it hands back."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from rlcourse.fast import compiler, cuda_graphs, nests, tracing
from rlcourse.fast.gradients import Gradients
from rlcourse.fast.guards import Unsupported
from rlcourse.fast.reach import Reach

Runner = Callable[[list[Tensor]], list[Tensor]]


class Graph:
    """Tracing runs the update, so the caller puts the tensors back afterwards."""

    def __init__(
        self, update: Callable[..., Any], arguments: Any, reach: Reach, device: str
    ) -> None:
        self.device = device
        leaves: list[Any] = []
        structure = nests.flatten(arguments, leaves)
        self.takes_floats = any(isinstance(leaf, float) for leaf in leaves)
        inputs = [tensor.clone() for tensor in self._as_tensors(leaves)]

        # Learning rates become tensors, so that a schedule reaches the graph.
        groups = [group for optimizer in reach.optimizers for group in optimizer.param_groups]
        number_type = torch.float64 if device == "cpu" else torch.float32  # as the kernels want
        self.learning_rates = [
            (group, torch.tensor(group["lr"], dtype=number_type, device=device))
            for group in groups
            if not isinstance(group["lr"], Tensor)
        ]
        self.rate_setters = [  # through NumPy where it can be, which is ten times as quick
            (rate.numpy() if device == "cpu" else rate).__setitem__
            for _, rate in self.learning_rates
        ]
        self.rates_now = [group["lr"] for group, _ in self.learning_rates]

        self.gradients = Gradients(
            [x for x in reach.guards.tensors if x.requires_grad and x.is_leaf]
        )

        def flat_update(*inputs: Tensor) -> list[Tensor]:
            outputs: list[Any] = []
            result = update(*nests.unflatten(structure, iter(inputs)))
            self.result_structure = nests.flatten(result, outputs)
            if not all(isinstance(x, Tensor) and not x.requires_grad for x in outputs):
                raise Unsupported("it returns something other than detached tensors")
            self.gradients.collect()
            return outputs

        for group, rate in self.learning_rates:
            group["lr"] = rate
        try:
            self.traced, self.state = tracing.trace(flat_update, inputs)
            if any(group["lr"] is not rate for group, rate in self.learning_rates):
                raise Unsupported("it sets a learning rate")
        finally:
            for (group, _), number in zip(self.learning_rates, self.rates_now, strict=True):
                group["lr"] = number

        if reach.names_a_legacy_constructor and "lift_fresh" in self.traced.code:
            raise Unsupported("it makes a tensor with torch.Tensor(...) or its like")
        self.gradients.locate(self.state)

    def replay(self, inputs: list[Tensor]) -> list[Tensor]:
        """The graph one operation at a time, with the very kernels that the eager update calls."""
        with torch.no_grad():
            return self.traced(*inputs)

    def compile(self, leaves: list[Any]) -> Runner:
        inputs = self._inputs(leaves)
        if self.device == "cpu":
            return compiler.build(self.traced, inputs)
        places = [*(place for place, _ in self.gradients.read), *self.gradients.written]
        varying = [*range(len(leaves)), *(len(leaves) + place for place in places)]
        return cuda_graphs.build(self.traced, inputs, varying)

    def call(self, run: Runner, leaves: list[Any]) -> Any:
        """Do the update with `replay` or with what `compile` returned."""
        outputs = run(self._inputs(leaves))
        self.gradients.hand_back(self.state)
        return nests.unflatten(self.result_structure, iter(outputs))

    def _inputs(self, leaves: list[Any]) -> list[Tensor]:
        for place, (group, _) in enumerate(self.learning_rates):
            if group["lr"] != self.rates_now[place]:
                self.rate_setters[place]((), group["lr"])
                self.rates_now[place] = group["lr"]
        self.gradients.hand_in(self.state)
        return self._as_tensors(leaves) + self.state

    def _as_tensors(self, leaves: list[Any]) -> list[Tensor]:
        if not self.takes_floats:
            return leaves
        return [x if isinstance(x, Tensor) else torch.tensor(x, device=self.device) for x in leaves]
