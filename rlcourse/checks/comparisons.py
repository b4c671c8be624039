"""Comparisons that explain themselves: the input, the expected value, and the mistake's name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np


class Wrong(AssertionError):
    """A check has found a wrong result. The message is all that the learner needs."""


def load(test_file: str, name: str) -> dict[str, Any]:
    """reference/<name>.npy: inputs, the right outputs, and those that classic mistakes give."""
    record = np.load(Path(test_file).parent / "reference" / f"{name}.npy")
    return {field: record[field][()] for field in record.dtype.names}


def pick(case: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: case[name] for name in names}


def as_array(value: Any) -> np.ndarray:
    return np.asarray(value.detach() if hasattr(value, "detach") else value, dtype=float)


def close(actual: Any, expected: Any, tolerance: float = 1e-5) -> bool:
    actual, expected = as_array(actual), as_array(expected)
    same_shape = actual.shape == expected.shape
    return same_shape and np.allclose(actual, expected, 1e-4, tolerance, equal_nan=True)


def expect(
    what: str,
    actual: Any,
    expected: Any,
    given: Mapping[str, Any],
    mistakes: Mapping[str, Any] | None = None,
    tolerance: float = 1e-5,
) -> None:
    """Fail unless `actual` is `expected`. `mistakes` maps each name to the value that it gives."""
    __tracebackhide__ = True
    if actual is not None and close(actual, expected, tolerance):
        return
    lines = [f"wrong     {what}"]
    lines += [_line("input", value, f"{name} = ") for name, value in given.items()]
    lines += [_line("expected", expected), _line("actual", actual)]
    if actual is None:
        named = ["nothing is returned"]
    else:
        named = [
            name for name, value in (mistakes or {}).items() if close(actual, value, tolerance)
        ]
        named = named or _shape_mistakes(as_array(actual).shape, as_array(expected).shape)
    raise Wrong("\n".join(lines + [f"mistake   {name}" for name in named[:1]]))


def require(condition: Any, mistake: str, **seen: Any) -> None:
    """Fail with a named mistake, for a property that has no single expected value."""
    __tracebackhide__ = True
    if not condition:
        lines = [_line("seen", value, f"{name} = ") for name, value in seen.items()]
        raise Wrong("\n".join([*lines, f"mistake   {mistake}"]))


def _shape_mistakes(actual: tuple[int, ...], expected: tuple[int, ...]) -> list[str]:
    if len(expected) == 1 and actual == expected * 2:
        return ["a (batch, 1) column met a (batch,) row and was broadcast to a square"]
    if len(expected) == 1 and actual == (*expected, 1):
        return [
            "the result is a (batch, 1) column, which would be broadcast against a (batch,) row"
        ]
    return [f"the shape is {actual}, not {expected}"] if actual != expected else []


def _line(label: str, value: Any, prefix: str = "") -> str:
    start = f"{label:<10}{prefix}"
    if value is None or isinstance(value, str):
        return f"{start}{value}"
    numbers: Any = {"all": lambda number: f"{number:.5g}"}
    text = np.array2string(as_array(value), 100, prefix=start, formatter=numbers, threshold=60)
    return start + text
