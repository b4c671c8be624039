"""Keeping constants out of a checkpoint, which holds only what was learned or counted.

A value that is still what the lesson's code first set it to is saved as "fixed". On resuming it is
whatever the code sets then, so a constant that has been mended stays mended.
"""

from collections.abc import Callable
from typing import Any

from rlcourse.storage import state

FIXED = ["fixed", None]
LARGEST = 1 << 16  # bytes. A larger array is a buffer, and is always saved.


def initial_values(thing: Any) -> Any:
    """A copy of whatever could be a constant in a thing, in `state.capture`'s form."""

    def keep(node: Any, _: Any = None) -> Any:
        match node:
            case [("array" | "tensor" | "scalar") as kind, array] if array.nbytes <= LARGEST:
                return [kind, array.copy()]
            case ["array" | "tensor" | "parameter" | "generator" | "random", _]:
                return FIXED
            case ["optimizer", [_, groups, _]]:
                node = ["optimizer", [FIXED, groups, FIXED]]
        return _map_children(node, node, keep)

    return keep(state.capture(thing))


def without(initial: Any, now: Any) -> Any:
    """`now`, a capture of the same thing, with all that still has its initial value left out."""
    if not (isinstance(now, list) and isinstance(initial, list)):
        return FIXED if type(now) is type(initial) and now == initial else now
    (kind, content), (first_kind, first) = now, initial
    if kind != first_kind:
        return now
    if kind in ("array", "tensor", "scalar"):
        same_form = (content.shape, content.dtype) == (first.shape, first.dtype)
        return FIXED if same_form and content.tobytes() == first.tobytes() else now
    if kind in ("fixed", "enum", "set"):
        return FIXED if repr(content) == repr(first) else now

    pruned = _map_children(now, initial, lambda child, first: without(first, child))
    match pruned:
        case ["object", [name, fields]]:
            return ["object", [name, _changed(fields)]]
        case ["module", [name, weights, fields]]:
            return ["module", [name, weights, _changed(fields)]]
        case ["dict", pairs] if _keys(pairs)[: len(first)] == _keys(first):  # none was removed
            return ["changes", [[key, item] for key, item in pairs if item is not FIXED]]
        case ["list" | "tuple" | "deque", items] if len(items) == len(first):
            return FIXED if all(item is FIXED for item in items) else pruned
        case ["record" | "bounded", [_, items]] if len(items) == len(first[1]):
            return FIXED if all(item is FIXED for item in items) else pruned
    return pruned


def _changed(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: item for name, item in fields.items() if item is not FIXED}


def _keys(pairs: list[Any]) -> list[str]:
    return [repr(key) for key, _ in pairs]


def _map_children(node: Any, other: Any, change: Callable[[Any, Any], Any]) -> Any:
    """Rebuild a node from `change(child, the other node's same child)`."""
    absent = ["absent", None]

    def by_name(fields: dict[Any, Any], others: dict[Any, Any]) -> dict[Any, Any]:
        return {name: change(item, others.get(name, absent)) for name, item in fields.items()}

    def by_key(pairs: list[Any], other_pairs: list[Any]) -> list[Any]:
        others = {repr(key): item for key, item in other_pairs}
        return ["dict", [[key, change(x, others.get(repr(key), absent))] for key, x in pairs]]

    match node, other:
        case ["object", [name, fields]], [_, [_, others]]:
            return ["object", [name, by_name(fields, others)]]
        case ["module", [name, weights, fields]], [_, [_, other_weights, others]]:
            return ["module", [name, by_key(weights[1], other_weights[1]), by_name(fields, others)]]
        case ["dict", pairs], [_, others]:
            return by_key(pairs, others)
        case ["state_dict", content], [_, theirs]:
            return ["state_dict", change(content, theirs)]
        case ["optimizer", [moments, groups, gradients]], [_, [_, others, _]]:
            if len(groups) == len(others):
                return ["optimizer", [moments, list(map(by_name, groups, others)), gradients]]
        case [("list" | "tuple" | "deque") as kind, items], [_, others]:
            if len(items) == len(others):
                return [kind, list(map(change, items, others))]
        case [("record" | "bounded") as kind, [detail, items]], [_, [_, others]]:
            if len(items) == len(others):
                return [kind, [detail, list(map(change, items, others))]]
    return node
