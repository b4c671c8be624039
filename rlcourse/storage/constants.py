"""Keeping constants out of a checkpoint, which holds only what was learned or counted.

A value that is still what the lesson's code first set it to is saved as "fixed". On resuming it is
whatever the code sets then, so a constant that has been mended stays mended.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from rlcourse.storage import state

FIXED = ["fixed", None]
LARGEST = 1 << 16  # bytes. A larger array is a buffer, and is always saved.


def initial_values(thing: Any) -> Any:
    """A copy of whatever could be a constant in a newly built thing, in `state.capture`'s form."""

    def keep(node: Any) -> Any:
        match node:
            case [("array" | "tensor" | "scalar") as kind, array] if array.nbytes <= LARGEST:
                return [kind, array.copy()]
            case ["array" | "tensor" | "parameter" | "generator" | "random", _]:
                return FIXED
        return _map_children(node, None, lambda child, _: keep(child))

    return keep(state.capture(thing))


def without(initial: Any, now: Any) -> Any:
    """`now`, a capture of the same thing, with all that still has its initial value left out."""
    match now, initial:
        case [("array" | "tensor" | "scalar") as kind, array], [first_kind, first] if (
            kind == first_kind
        ):
            same = (array.shape, array.dtype) == (first.shape, first.dtype)
            return FIXED if same and np.ndarray.tobytes(array) == first.tobytes() else now
        case [kind, _], [first_kind, _] if kind == first_kind:
            pruned = _map_children(now, initial, lambda child, first: without(first, child))
            is_sequence = kind in ("list", "tuple") and len(now[1]) == len(initial[1])
            return FIXED if is_sequence and all(x is FIXED for x in pruned[1]) else pruned
    return FIXED if type(now) is type(initial) is not list and now == initial else now


def _map_children(node: Any, other: Any, change: Callable[[Any, Any], Any]) -> Any:
    """Rebuild a node from `change(child, the other node's same child)`."""
    absent = ["absent", None]

    def by_name(fields: dict[Any, Any], others: dict[Any, Any]) -> dict[Any, Any]:
        return {name: change(item, others.get(name, absent)) for name, item in fields.items()}

    theirs: Any = (other or node)[1] if isinstance(node, list) else None
    match node:
        case ["object", [kind, fields]]:
            return ["object", [kind, by_name(fields, theirs[1])]]
        case ["dict", pairs]:
            others = {repr(key): item for key, item in theirs}
            return ["dict", [[key, change(x, others.get(repr(key), absent))] for key, x in pairs]]
        case ["state_dict", content]:
            return ["state_dict", change(content, theirs)]
        case ["optimizer", [moments, groups]] if len(groups) == len(theirs[1]):
            return [
                "optimizer",
                [moments if other else FIXED, list(map(by_name, groups, theirs[1]))],
            ]
        case [("list" | "tuple") as kind, items] if len(items) == len(theirs):
            return [kind, list(map(change, items, theirs))]
    return node
