"""Two settings of the libraries under torch, whose defaults are slow for wide layers."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def keep_freed_memory() -> None:
    """glibc hands large blocks back to the system, and each update then faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 32 << 20)  # the most that it accepts
        mallopt(M_TRIM_THRESHOLD, 512 << 20)


def multiply_with_onednn(wanted: bool) -> None:
    """On AMD's CPUs, oneDNN multiplies large float32 matrices twice as fast as MKL does.

    torch sends them there only with leave to round to bfloat16. Where oneDNN takes that leave, as
    it does with Intel's AMX, it is withdrawn.
    """
    products = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    products.fp32_precision = "bf16" if wanted else "ieee"
    if wanted:
        almost_ones = torch.full((256, 256), 1 + 2**-12)  # bfloat16 would round these to 1
        if (almost_ones @ almost_ones).min() <= 256:
            products.fp32_precision = "ieee"


@contextmanager
def precision_kept() -> Iterator[None]:
    """Undo `multiply_with_onednn` afterwards."""
    products = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before = products.fp32_precision
    try:
        yield
    finally:
        products.fp32_precision = before
