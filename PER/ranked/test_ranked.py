"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import numpy as np

from rlcourse.checks import check, close, expect, load, pick, require
from rlcourse.checks.fakes import SPACES, numbered

from memory import PrioritizedReplayBuffer, rank_masses
from shared_checks import (  # noqa: F401
    test_cliffwalk,
    test_double_target,
    test_importance_weights,
    test_weighted_update,
)


def memory_with_heap(capacity, keys, items):
    """A replay buffer whose heap is set by hand, so that a check does not rest on `add`."""
    memory = PrioritizedReplayBuffer(capacity, *SPACES, 0.7, np.random.default_rng(0))
    size = len(keys)
    for number in range(size):
        memory.ring.add(numbered(number))
    memory.heap.keys[:size], memory.heap.items[:size] = keys, items
    memory.heap.positions[items] = np.arange(size)
    return memory


def keys_by_slot(memory):
    return memory.heap.keys[memory.heap.positions[: len(memory)]]


@check
def test_rank_masses():
    case = load(__file__, "ranks")
    mistakes = {
        "alpha is ignored": case["no_alpha"],
        "the priority is the rank, not 1 / rank": case["upside_down"],
        "1 is added to ranks that already start at 1": case["from_zero"],
    }
    masses = rank_masses(case["ranks"].astype(int), case["alpha"])
    expect("each rank's mass", masses, case["masses"], pick(case, "ranks", "alpha"), mistakes)


@check
def test_priorities():
    memory = PrioritizedReplayBuffer(4, *SPACES, 0.7, np.random.default_rng(0))
    for number in range(3):
        memory.add(numbered(number))
    expect("each new slot's key", keys_by_slot(memory), [1, 1, 1], {"max_priority": 1})

    errors = np.array([0.5, -4.0, 0.0], np.float32)
    memory.update_priorities(np.arange(3), errors)
    mistakes = {"the TD errors keep their sign": errors, "the keys do not change": [1, 1, 1]}
    expect("each slot's key", keys_by_slot(memory), [0.5, 4, 0], {"td_errors": errors}, mistakes)
    require(memory.heap.items[0] == 1, "the heap property is not restored", keys=memory.heap.keys)

    memory.update_priorities(np.array([1, 1]), np.array([0.25, 0.25], np.float32))
    memory.add(numbered(3))
    memory.add(numbered(4))  # over slot 0
    mistakes = {
        "max_priority never rises, so new transitions do not go to the top": [1, 0.25, 0, 1],
        "max_priority is the last batch's highest, not the highest so far": [0.25, 0.25, 0, 0.25],
        "an overwritten slot keeps the old transition's priority": [0.5, 0.25, 0, 4],
    }
    given = {"td_errors": "[0.5, -4, 0], then 0.25 for slot 1", "then": "slots 3 and 0 are added"}
    expect("each slot's key", keys_by_slot(memory), [4, 0.25, 0, 4], given, mistakes)
    require(memory.heap.items[0] in (0, 3), "a new slot does not rise", keys=memory.heap.keys)


@check
def test_sort():
    keys, items = [9, 4, 8, 1, 3, 7], [2, 0, 5, 1, 4, 3]
    memory = memory_with_heap(8, keys, items)
    memory.sort()
    given, heap = {"keys": keys, "items": items}, memory.heap
    mistakes = {"the lowest key comes first": sorted(keys)}
    expect("the array of keys", heap.keys[:6], [9, 8, 7, 4, 3, 1], given, mistakes)
    mistakes = {"the keys move without their items": items}
    expect("the array of items", heap.items[:6], [2, 5, 3, 0, 4, 1], given, mistakes)
    mistakes = {"the positions are left as they were": np.argsort(items)}
    expect("the array of positions", heap.positions[:6], [3, 5, 0, 2, 4, 1], given, mistakes)


@check
def test_sample_slots():
    case = load(__file__, "ranks")
    size, edges = int(case["size"]), case["edges"]
    items = np.random.default_rng(1).permutation(size)
    memory = memory_with_heap(int(case["capacity"]), np.arange(size, 0, -1), items)
    # Rank 1 has 7% of the mass, which is more than a whole segment's 1/32.
    samples = [memory.sample_slots(32) for _ in range(600)]
    slots = np.array([slots for slots, _ in samples])
    probabilities = np.array([probabilities for _, probabilities in samples])
    given = pick(case, "size", "capacity", "alpha") | {"batch_size": 32}
    expect("the number of slots", slots.shape[1:], [32], given)
    filled = (slots >= 0) & (slots < size)
    require(filled.all(), "empty slots are sampled", slots=slots[0], **given)

    def shares(positions, weights=None):
        return np.histogram(positions, edges, weights=weights)[0] / positions.size

    positions = memory.heap.positions[slots]
    unmapped = close(shares(slots), case["shares"], 0.03)
    require(not unmapped, "positions in the heap are returned, not the slots that sit there")
    mistakes = {
        "the segments have equal sizes, not equal probabilities": case["uniform_shares"],
        "the lowest priority is sampled most": case["reversed_shares"],
    }
    what = "the share of samples for rank 1, ranks 2-20, 21-60 and 61-200"
    expect(what, shares(positions), case["shares"], given, mistakes, tolerance=0.03)
    top_ranks_per_batch = (positions < 20).sum(1)
    stratified = np.ptp(top_ranks_per_batch) <= 3
    require(stratified, "the samples are independent, not one from each segment")

    # If each P is the true probability of its sample, then summing 1 / P counts the ranks.
    counted = shares(positions, 1 / probabilities)
    if not np.allclose(counted, np.diff(edges), rtol=0.08):
        mistakes = {
            "the masses are not divided by their total": case["unnormalised"][positions[0]],
            "the total includes ranks that are still empty": case["over_capacity"][positions[0]],
        }
        right = case["probabilities"][positions[0]]
        expect("P of each sample", probabilities[0], right, {"ranks": positions[0] + 1}, mistakes)
        require(False, "ranks are not sampled as often as their P says", counted=counted)
