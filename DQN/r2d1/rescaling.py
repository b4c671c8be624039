"""Value rescaling, so that tasks with large and small rewards learn alike (Pohlen et al. 2018)."""

from torch import Tensor

EPSILON = 1e-3


def rescale(x: Tensor) -> Tensor:
    """h(x) = sign(x) * (sqrt(|x| + 1) - 1) + EPSILON * x"""
    return x.sign() * ((x.abs() + 1).sqrt() - 1) + EPSILON * x


def inverse_rescale(y: Tensor) -> Tensor:
    """The inverse of h. It is a quadratic in u = sqrt(|x| + 1), whose root is

    u = 2 c / (1 + sqrt(1 + 4 * EPSILON * c)),  with c = |y| + 1 + EPSILON
    x = sign(y) * (u^2 - 1)
    """
    c = y.abs() + 1 + EPSILON
    root = 2 * c / (1 + (1 + 4 * EPSILON * c).sqrt())
    return y.sign() * (root.square() - 1)
