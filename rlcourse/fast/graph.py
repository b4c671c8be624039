"""An update as one graph: its inputs, and the results and gradients that it hands back."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from rlcourse.fast import compiler, cuda_graphs, nests, tracing
from rlcourse.fast.guards import Guards, Unsupported

Runner = Callable[[list[Tensor]], list[Tensor]]


class Graph:
    """Tracing runs the update, so the caller puts the tensors back afterwards."""

    def __init__(
        self, update: Callable[..., Any], arguments: Any, guards: Guards, device: str
    ) -> None:
        self.device = device
        leaves: list[Any] = []
        structure = nests.flatten(arguments, leaves)
        inputs = [tensor.clone() for tensor in self._as_tensors(leaves)]

        # Learning rates become tensors, so that a schedule reaches the graph.
        groups = [group for optimizer in guards.optimizers for group in optimizer.param_groups]
        number_type = torch.float64 if device == "cpu" else torch.float32  # as the kernels want
        self.learning_rates = [
            (group, torch.tensor(group["lr"], dtype=number_type, device=device))
            for group in groups
            if not isinstance(group["lr"], Tensor)
        ]
        self.rates_now = [group["lr"] for group, _ in self.learning_rates]

        # A planted gradient shows whether the update reads the one that it finds, or replaces it.
        weights = [tensor for tensor in guards.tensors if tensor.requires_grad and tensor.is_leaf]
        planted = {weight: torch.zeros_like(weight) for weight in weights}

        def flat_update(*inputs: Tensor) -> list[Tensor]:
            outputs: list[Any] = []
            result = update(*nests.unflatten(structure, iter(inputs)))
            self.result_structure = nests.flatten(result, outputs)
            if not all(isinstance(x, Tensor) and not x.requires_grad for x in outputs):
                raise Unsupported("it returns something other than detached tensors")
            self.results = len(outputs)
            self.cleared = [weight for weight in weights if weight.grad is None]
            self.filled = [
                weight
                for weight in weights
                if weight.grad is not None
                and (weight.grad is not planted[weight] or weight.grad._version)
            ]
            return outputs + [weight.grad.clone() for weight in self.filled]  # type: ignore[union-attr]

        for weight, gradient in planted.items():
            weight.grad = gradient
        for group, rate in self.learning_rates:
            group["lr"] = rate
        try:
            self.traced, self.state = tracing.trace(flat_update, inputs)
            if any(group["lr"] is not rate for group, rate in self.learning_rates):
                raise Unsupported("it sets a learning rate")
        finally:
            for (group, _), number in zip(self.learning_rates, self.rates_now, strict=True):
                group["lr"] = number

        if guards.names_a_legacy_constructor and "lift_fresh" in self.traced.code:
            raise Unsupported("it makes a tensor with torch.Tensor(...) or its like")
        places = {tracing.memory_of(tensor): place for place, tensor in enumerate(self.state)}
        self.gradient_inputs = [
            (places[tracing.memory_of(gradient)], weight)
            for weight, gradient in planted.items()
            if tracing.memory_of(gradient) in places
        ]

    def missing_gradients(self) -> tuple[bool, ...]:
        """The graph takes a missing gradient for zeros, which is not always the same."""
        return tuple(weight.grad is None for _, weight in self.gradient_inputs)

    def replay(self, inputs: list[Tensor]) -> list[Tensor]:
        """The graph one operation at a time, with the very kernels that the eager update calls."""
        with torch.no_grad():
            return self.traced(*inputs)

    def compile(self, leaves: list[Any]) -> Runner:
        inputs = self._inputs(leaves)
        if self.device == "cpu":
            return compiler.build(self.traced, inputs)
        gradients = [len(leaves) + place for place, _ in self.gradient_inputs]
        return cuda_graphs.build(self.traced, inputs, [*range(len(leaves)), *gradients])

    def call(self, run: Runner, leaves: list[Any]) -> Any:
        """Do the update with `replay` or with what `compile` returned."""
        outputs = run(self._inputs(leaves))
        for weight, gradient in zip(self.filled, outputs[self.results :], strict=True):
            weight.grad = gradient
        for weight in self.cleared:
            weight.grad = None
        return nests.unflatten(self.result_structure, iter(outputs))

    def _inputs(self, leaves: list[Any]) -> list[Tensor]:
        for place, (group, rate) in enumerate(self.learning_rates):
            if group["lr"] != self.rates_now[place]:
                rate.fill_(group["lr"])
                self.rates_now[place] = group["lr"]
        for place, weight in self.gradient_inputs:
            self.state[place] = torch.zeros_like(weight) if weight.grad is None else weight.grad
        return self._as_tensors(leaves) + self.state

    def _as_tensors(self, leaves: list[Any]) -> list[Tensor]:
        return [x if isinstance(x, Tensor) else torch.tensor(x, device=self.device) for x in leaves]
