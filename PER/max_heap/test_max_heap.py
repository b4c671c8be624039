"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import numpy as np

from rlcourse.checks import check, close, expect, load, pick, require

import max_heap


def require_items_in_step(heap, keys_by_item):
    found = close(heap.keys[heap.positions], keys_by_item)
    in_step = found and close(heap.items[heap.positions], np.arange(len(heap.keys)))
    require(in_step, "keys moved without their items: use `swap`", keys=heap.keys, items=heap.items)


@check
def test_sift_down():
    case = load(__file__, "sift_down")
    heap = max_heap.unordered(case["keys"].copy())
    max_heap.sift_down(heap, 0, int(case["size"]))
    mistakes = {
        "the key sinks one level and stops": case["one_level"],
        "the key is swapped with the left child, not the larger one": case["left_child"],
        "a child past the end of the heap is used": case["past_the_end"],
    }
    given = pick(case, "keys", "size") | {"position": 0}
    expect("the heap", heap.keys, case["after"], given, mistakes)
    require_items_in_step(heap, case["keys"])

    max_heap.sift_down(heap, 0, int(case["size"]))
    stays = close(heap.keys, case["after"])
    require(stays, "a key sinks below smaller children", before=case["after"], after=heap.keys)


@check
def test_build():
    case = load(__file__, "build")
    heap = max_heap.unordered(case["keys"].copy())
    max_heap.build(heap, len(heap.keys))
    mistakes = {
        "the parents are sifted from the root down, not from the bottom up": case["top_down"],
        "the root is never sifted": case["no_root"],
        "the keys are inserted one by one: a heap, but in O(n log n)": case["inserted"],
    }
    expect("the heap", heap.keys, case["after"], pick(case, "keys"), mistakes)
    require_items_in_step(heap, case["keys"])

    for keys in ([1.0], [1.0, 2.0], [3.0, 1.0, 2.0, 4.0], [1.0, 1.0, 1.0]):
        heap = max_heap.unordered(np.array(keys))
        max_heap.build(heap, len(keys))
        mistakes = {"the last parent, or its only child, is skipped": keys[0]}
        expect("the root", heap.keys[0], max(keys), {"keys": keys}, mistakes)


@check
def test_sift_up():
    case = load(__file__, "sift_up")
    heap = max_heap.unordered(case["keys"].copy())
    max_heap.sift_up(heap, int(case["position"]))
    mistakes = {
        "the key rises one level and stops": case["one_level"],
        "the parent of i is taken to be i // 2, as if positions began at 1": case["halved"],
    }
    expect("the heap", heap.keys, case["after"], pick(case, "keys", "position"), mistakes)
    require_items_in_step(heap, case["keys"])

    max_heap.sift_up(heap, 4)
    stays = close(heap.keys, case["after"])
    require(stays, "a key rises above a larger parent", before=case["after"], after=heap.keys)


@check
def test_change_keys():
    rng = np.random.default_rng(0)
    keys = np.arange(12.0, 0, -1)
    heap = max_heap.unordered(keys.copy())
    for count in [1] * 40 + [5] * 20:
        items, new = rng.integers(12, size=count), rng.integers(100, size=count).astype(float)
        before, grew = heap.keys.copy(), new[-1] > keys[items[-1]]
        max_heap.change_keys(heap, items, new, 12)
        keys[items] = new
        seen = {"before": before, "items": items, "keys": new, "after": heap.keys}
        found = close(heap.keys[heap.positions], keys)
        require(found, "the key is not written where the item is: use heap.positions", **seen)
        mistake = "a key that grew does not rise" if grew else "a key that shrank does not sink"
        in_order = all(heap.keys[(i - 1) // 2] >= heap.keys[i] for i in range(1, 12))
        if count > 1:
            mistake = "the heap property is not restored after each key"
        require(in_order, mistake, **seen)
