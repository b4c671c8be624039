"""Lets code that was written for NumPy's arrays run on `Traced` ones, for as long as an export."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from types import ModuleType
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from rlcourse.deployment import arrays
from rlcourse.deployment.arrays import Traced, tensor

SHARED_CODE = ("rlcourse.envs.", "rlcourse.parts.", "gymnasium.spaces.utils", "gymnasium.wrappers.")


@contextmanager
def numpy_traced(lesson_modules: Iterable[ModuleType]) -> Iterator[None]:
    """NumPy lets a stand-in take over most functions, but not those that make an array. So the
    modules that a policy runs get another `np`, and a `len` that leaves the batch's size open."""
    shared = [module for name, module in sys.modules.items() if name.startswith(SHARED_CODE)]
    with ExitStack() as stack:
        for module in [*lesson_modules, *shared]:
            names = {name: _NumPy() for name, value in vars(module).items() if value is np}
            stack.enter_context(patch.dict(vars(module), names, len=_length))
        stack.enter_context(patch.object(torch, "from_numpy", tensor))
        if cv2 := sys.modules.get("cv2"):
            stack.enter_context(patch.object(cv2, "resize", partial(_resize, cv2.resize)))
            stack.enter_context(patch.object(cv2, "cvtColor", partial(_recolour, cv2.cvtColor)))
        stack.enter_context(_Conversions())
        yield


class _NumPy:
    def __getattr__(self, name: str) -> Any:
        is_ours = name in arrays.FUNCTIONS or name in arrays.WRITTEN_INTO
        return partial(arrays.call, name) if is_ours else getattr(np, name)


def _length(value: Any) -> Any:
    return value.shape[0] if isinstance(value, Traced | Tensor) else len(value)


class _Conversions(TorchFunctionMode):
    """Between tensors and arrays, which `predict` does too."""

    def __torch_function__(
        self, function: Any, types: Any, arguments: Sequence[Any] = (), keywords: Any = None
    ) -> Any:
        if function is Tensor.numpy:
            return Traced(arguments[0])
        keywords = keywords or {}
        if function in (torch.as_tensor, torch.tensor) and isinstance(arguments[0], Traced):
            converted = tensor(arguments[0])
            return converted.to(keywords.get("dtype") or converted.dtype)
        return function(*arguments, **keywords)


def _resize(resize: Callable[..., Any], image: Any, size: tuple[int, int], **options: Any) -> Any:
    """Resizing is a matrix on each side of the image. OpenCV itself is asked for the two."""
    if not isinstance(image, Traced):
        return resize(image, size, **options)
    height, width = image.shape[:2]
    pixels = tensor(image, np.float32).reshape(height, width, -1).movedim(2, 0)
    if (width, height) != size:
        respond = partial(resize, dsize=size, **options)
        rows = [respond(np.tile(x, (width, 1)).T)[:, 0] for x in np.eye(height, dtype=np.float32)]
        columns = [respond(np.tile(x, (height, 1)))[0] for x in np.eye(width, dtype=np.float32)]
        pixels = tensor(np.transpose(rows)) @ pixels @ tensor(columns)
    if (width, height) == (2 * size[0], 2 * size[1]) and image.dtype == np.uint8:
        pixels = pixels + 1 / 8  # only in halving does it round a tie up, and not to even
    return _as_image(pixels.movedim(0, 2), image.dtype)


def _recolour(convert: Callable[..., Any], image: Any, code: int) -> Any:
    """Between grey and colour, a matrix on the channels."""
    if not isinstance(image, Traced):
        return convert(image, code)
    pixels = tensor(image, np.float32).reshape(*image.shape[:2], -1)
    channels = pixels.shape[2]
    matrix = convert(np.eye(channels, dtype=np.float32)[None], code).reshape(channels, -1)
    return _as_image(pixels @ tensor(matrix), image.dtype)


def _as_image(pixels: Tensor, dtype: np.dtype) -> Traced:
    """As OpenCV gives it: rounded, and with no axis for a single channel."""
    pixels = pixels if dtype.kind == "f" else pixels.round()
    return Traced(tensor(pixels.squeeze(2), dtype))
