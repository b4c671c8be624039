"""Quicker forms of a few operations, which replace them in a graph before it is compiled."""

import functools
from typing import Any

import torch
from torch import Tensor

THIN = 4  # the longest side of a matrix that counts as very short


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


def _norms(tensors: list[Tensor], order: float = 2, dtype: Any = None) -> list[Tensor]:
    """Gradient clipping's norms, one by one: a compiled library cannot call the batched kernel."""
    return [torch.linalg.vector_norm(tensor, order, dtype=dtype) for tensor in tensors]


def _adam(
    weights: list[Tensor],
    gradients: list[Tensor],
    means: list[Tensor],
    squares: list[Tensor],
    maxima: list[Tensor],
    counts: list[Tensor],
    *,
    lr: Tensor,
    beta1: float,
    beta2: float,
    eps: float,
    **rare_options: Any,
) -> Any:
    """The fused kernel as plain operations, which Inductor can join to the backward pass."""
    if any(option is not None and option != 0 for option in rare_options.values()):
        return NotImplemented
    count = torch.stack(counts).double()
    corrections = [lr / (1 - beta1**count), (1 - beta2**count).rsqrt()]
    sizes, unbiases = torch.stack(corrections).float()  # stacked, so that they are computed once
    for weight, gradient, mean, square, size, unbias in zip(
        weights, gradients, means, squares, sizes, unbiases, strict=True
    ):
        mean.add_((1 - beta1) * (gradient - mean))
        square.add_((1 - beta2) * (gradient * gradient - square))
        weight.sub_(size * mean / (square.sqrt() * unbias + eps))
    return None


def rewrite(graph: torch.fx.GraphModule, inputs: list[Tensor]) -> torch.fx.GraphModule:
    from torch.fx.experimental.proxy_tensor import make_fx

    aten = torch.ops.aten
    table: Any = {
        aten.tanh.default: _tanh,
        aten.mm.default: _product,
        aten.addmm.default: _product_plus_bias,
        aten._foreach_norm.Scalar: _norms,
        aten._fused_adam_.tensor_lr: _adam,
    }
    return make_fx(graph, table)(*(tensor.clone() for tensor in inputs))
