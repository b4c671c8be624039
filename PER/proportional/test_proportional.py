"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import numpy as np

from rlcourse.checks import check, close, expect, load, pick, require
from rlcourse.checks.fakes import SPACES, numbered

import sum_tree
from memory import PrioritizedReplayBuffer
from shared_checks import (  # noqa: F401
    test_cliffwalk,
    test_double_target,
    test_importance_weights,
    test_weighted_update,
)


@check
def test_set_mass():
    case = load(__file__, "tree")
    tree = sum_tree.empty(8)
    for slot, mass in enumerate(case["leaves"]):
        sum_tree.set_mass(tree, slot, mass)
    nodes = case["nodes"]
    mistakes = {
        "the sums stop short of the root": np.append(0, nodes[1:]),
        "only the leaf's own parent is recomputed": np.append(np.zeros(3), nodes[3:]),
        "the sums above the leaf are not recomputed": np.append(np.zeros(7), nodes[7:]),
    }
    expect("tree[1:]", tree[1:], nodes, pick(case, "leaves"), mistakes)

    sum_tree.set_mass(tree, 0, 5.0)
    mistakes = {"the new mass is added without taking the old one away": 15}
    expect("the root", tree[1], 12, {"change": "slot 0 goes from 3 to 5"}, mistakes)
    sum_tree.set_mass(tree, 0, 1e20)
    sum_tree.set_mass(tree, 0, 3.0)
    drift = "changes are added to the sums, so rounding errors accumulate: add the two children"
    require(close(tree[1:], nodes), drift, root_after_a_mass_of_1e20=tree[1], leaves=tree[8:])


@check
def test_find():
    case = load(__file__, "tree")
    tree = np.append(0, case["nodes"])
    slots = sum_tree.find(tree, case["points"].copy())
    mistakes = {
        "the leaf's node is returned, not its slot": case["slots"] + 8,
        "the left sum is not subtracted on going right": [0, 0, 3, 3, 3, 4, 4],
        "the left sum is not subtracted, nor are empty children avoided": [0, 0, 3, 3, 3, 7, 7],
    }
    expect("each point's slot", slots, case["slots"], pick(case, "leaves", "points"), mistakes)
    for point in (3.0, 10.0, 10.0 + 1e-9):
        (slot,) = sum_tree.find(tree, np.array([point]))
        seen = {"leaves": case["leaves"], "point": point, "slot": slot}
        require(case["leaves"][slot] > 0, "a point on an edge lands in an empty slot", **seen)


@check
def test_priorities():
    case = load(__file__, "masses")
    memory = PrioritizedReplayBuffer(4, *SPACES, case["alpha"], np.random.default_rng(0))
    for number in range(3):
        memory.add(numbered(number))
    leaves = memory.tree[4:]
    expect("each new slot's mass", leaves, [1, 1, 1, 0], {"max_priority": 1})

    memory.update_priorities(np.arange(3), case["errors"].astype(np.float32))
    mistakes = {
        "alpha is ignored": case["no_alpha"],
        "without EPSILON, a TD error of 0 is never replayed": case["no_epsilon"],
        "EPSILON is added after the power, not before": case["epsilon_last"],
        "the TD errors keep their sign": case["masses"] * [1, np.nan, 1],
    }
    given = pick(case, "alpha", "errors")
    expect("each slot's mass", leaves[:3], case["masses"], given, mistakes, tolerance=1e-7)

    memory.update_priorities(np.array([1, 1]), np.array([0.25, 0.25], np.float32))
    memory.add(numbered(3))
    memory.add(numbered(4))  # over slot 0
    mistakes = {
        "max_priority never rises, so new transitions do not come first": [1, 1],
        "alpha is applied twice to the highest priority": [case["newest_alpha_twice"]] * 2,
        "alpha is not applied to the highest priority": [4, 4],
        "max_priority is the last batch's highest, not the highest so far": leaves[[1, 1]],
        "an overwritten slot keeps the old transition's priority": [
            case["newest"],
            case["masses"][0],
        ],
    }
    given |= {"then": "slot 1 gets the error 0.25, and slots 3 and 0 are added"}
    expect("the mass of slots 3 and 0", leaves[[3, 0]], [case["newest"]] * 2, given, mistakes)
    expect("the root", memory.tree[1], leaves.sum(), {"leaves": leaves})


@check
def test_sample_slots():
    case = load(__file__, "tree")
    memory = PrioritizedReplayBuffer(8, *SPACES, 0.6, np.random.default_rng(0))
    for number in range(5):
        memory.ring.add(numbered(number))
    memory.tree[1:] = case["nodes"]
    samples = [memory.sample_slots(4) for _ in range(3000)]
    slots = np.array([slots for slots, _ in samples])
    probabilities = np.array([probabilities for _, probabilities in samples])
    given = pick(case, "leaves") | {"batch_size": 4}
    expect("the number of slots", slots.shape[1:], [4], given)

    mistakes = {
        "the slots are sampled uniformly": [0.2] * 5 + [0] * 3,
        "the points do not reach over the total mass": [1] + [0] * 7,
        "each segment is sampled at its start, not at random": [0.5, 0, 0, 0.5, 0, 0, 0, 0],
    }
    shares = np.bincount(slots.ravel(), minlength=8) / slots.size
    expect("each slot's share of samples", shares, case["shares"], given, mistakes, tolerance=0.025)
    stratified = (slots == 0).any(1).all()  # slot 0 covers the whole of the first segment
    require(stratified, "the samples are independent, not one from each segment")

    sampled = case["leaves"][slots[0]]
    mistakes = {
        "the masses are not divided by their total": sampled,
        "the total is that of the batch, not of the replay buffer": sampled / sampled.sum(),
        "alpha is applied again to masses that already have it": sampled**0.6 / 10,
    }
    given |= {"slots": slots[0]}
    expect("P of each sample", probabilities[0], case["shares"][slots[0]], given, mistakes)
