"""Seeded property tests of the ring buffer, n-step returns, the heap, the sum tree and PER."""

import heapq

import numpy as np
import pytest

from rlcourse.checks.fakes import SPACES, numbered
from tests.harness import module

seeded = pytest.mark.parametrize("seed", range(5))
both = pytest.mark.parametrize("lesson", ["PER/ranked", "PER/proportional"])


def prioritized(lesson, capacity, size, alpha=0.7, seed=0):
    rng = np.random.default_rng(seed)
    memory = module(lesson, "memory").PrioritizedReplayBuffer(capacity, *SPACES, alpha, rng)
    for number in range(size):
        memory.add(numbered(number))
    return memory


@seeded
def test_the_ring_holds_exactly_the_latest(seed):
    rng = np.random.default_rng(seed)
    capacity = int(rng.integers(1, 12))
    memory = module("DQN/dqn", "memory").ReplayBuffer(capacity, *SPACES, rng)
    for count in range(1, 40):
        memory.add(numbered(count))
        batch = memory.sample(500)
        assert set(batch.observation[:, 0].tolist()) == set(range(1, count + 1)[-capacity:])
        assert (batch.next_observation == batch.observation + 1).all()


@seeded
def test_n_step_returns_match_the_sum_within_each_episode(seed):
    rng = np.random.default_rng(seed)
    n, gamma, rewards = int(rng.integers(1, 6)), rng.random(), rng.normal(size=200)
    endings = [*rng.choice(3, 199, p=[0.8, 0.1, 0.1]), 1]  # none, terminated, truncated
    window = module("DQN/dqn", "n_step").NStepWindow(n, gamma)
    steps = [numbered(t, rewards[t], end == 1, end == 2) for t, end in enumerate(endings)]
    out = [one for step in steps for one in window.push(step)]
    assert len(out) == 200
    for t, one in enumerate(out):
        last = next(k for k in range(t, t + n) if endings[k] or k == t + n - 1)
        assert (one.observation[0], one.next_observation[0]) == (t, last + 1)
        assert (one.steps, one.terminated) == (last + 1 - t, endings[last] == 1)
        assert one.reward == pytest.approx(np.polyval(rewards[t : last + 1][::-1], gamma))


def test_the_original_courses_heap():
    max_heap = module("PER/max_heap", "max_heap")
    heap = max_heap.unordered(np.random.RandomState(42).choice(np.arange(100), 21, replace=False))
    max_heap.build(heap, 21)
    assert " ".join(map(str, heap.keys)) == (
        "90 80 83 77 55 73 70 76 53 44 18 30 39 33 22 4 45 10 12 31 0"
    )


@seeded
def test_the_heap_agrees_with_heapq_and_survives_changes(seed):
    max_heap, rng = module("PER/max_heap", "max_heap"), np.random.default_rng(seed)
    size = int(rng.integers(1, 200))
    keys = rng.normal(size=size)
    heap, negated = max_heap.unordered(keys.copy()), list(-keys)
    max_heap.build(heap, size)
    heapq.heapify(negated)
    assert list(-heap.keys) == negated
    for _ in range(50):
        items, new = rng.integers(size, size=8), rng.integers(5, size=8).astype(float)
        max_heap.change_keys(heap, items, new, size)
        keys[items] = new
        assert (heap.keys[(np.arange(1, size) - 1) // 2] >= heap.keys[1:]).all()
        assert (heap.keys[heap.positions] == keys).all()


@seeded
def test_the_tree_agrees_with_a_cumulative_sum(seed):
    sum_tree, rng = module("PER/proportional", "sum_tree"), np.random.default_rng(seed)
    for capacity in (1, 2, 3, 64, 1000):
        masses = rng.random(capacity) * (rng.random(capacity) < 0.7)
        masses[0] = 1
        tree = sum_tree.empty(capacity)
        sum_tree.set_masses(tree, np.arange(capacity), masses)
        points = rng.random(300) * masses.sum()
        assert (sum_tree.find(tree, points) == masses.cumsum().searchsorted(points)).all()
        assert sum_tree.find(tree, tree[1:2] * (1 + 1e-12)) == masses.nonzero()[0][-1]


def test_the_root_is_exact_after_a_million_updates():
    sum_tree, rng = module("PER/proportional", "sum_tree"), np.random.default_rng(0)
    tree = sum_tree.empty(1000)
    sum_tree.set_masses(tree, rng.integers(1000, size=10**6), 10 ** rng.uniform(-6, 12, 10**6))
    sum_tree.set_masses(tree, np.arange(1000), np.full(1000, 1e-6))
    assert tree[1] == pytest.approx(1e-3, rel=1e-12)


@both
@pytest.mark.parametrize(("capacity", "size"), [(1, 1), (3, 3), (1000, 500), (1000, 1000)])
def test_frequencies_and_weights_follow_the_paper(lesson, capacity, size):
    memory = prioritized(lesson, capacity, size)
    errors = np.random.default_rng(1).permutation(size) / 10  # one of them is 0
    memory.update_priorities(np.r_[0, np.arange(size)], np.r_[99.0, errors])  # slot 0 twice
    if lesson == "PER/ranked":
        memory.sort()
        priorities = 1 / (size - errors * 10)
    else:
        priorities = errors + 1e-6
    expected = priorities**0.7 / (priorities**0.7).sum()

    counts = np.zeros(capacity)
    for _ in range(100):
        batch, slots, weights = memory.sample(1024, beta=0.5)
        counts += np.bincount(slots, minlength=capacity)
        raw = (size * expected[slots]) ** -0.5
        np.testing.assert_allclose(weights, raw / raw.max(), rtol=1e-5)
        assert (batch.observation[:, 0].numpy() == slots).all()
    assert not counts[size:].any()
    assert (abs(counts[:size] - expected * 102_400) <= 5 * np.sqrt(expected * 102_400) + 1).all()


@pytest.mark.parametrize(("size", "batch_size"), [(50, 64), (40_000, 32)])
def test_the_top_tenth_of_ranks_gets_its_share(size, batch_size):
    memory = prioritized("PER/ranked", size, size)
    memory.update_priorities(np.arange(size), np.arange(size, dtype=float))
    memory.sort()
    slots = np.concatenate([memory.sample_slots(batch_size)[0] for _ in range(1000)])
    masses = np.arange(1, size + 1) ** -0.7
    assert (slots >= 0.9 * size).mean() == pytest.approx(
        masses[: size // 10].sum() / masses.sum(), abs=0.005
    )
    assert (slots == size - 1).mean() == pytest.approx(1 / masses.sum(), rel=0.1)


@both
def test_the_oldest_is_evicted_and_its_slot_gets_the_highest_priority(lesson):
    memory = prioritized(lesson, 4, 4)
    memory.update_priorities(np.arange(4), np.array([0.1, 9.0, 0.01, 0.2]))
    memory.update_priorities(np.array([1]), np.array([3.0]))
    memory.add(numbered(4))
    drawn = memory.sample(1000, 1.0)[0].observation[:, 0].int().numpy()
    assert set(drawn) == {1, 2, 3, 4} and np.bincount(drawn).argmax() == 4


@both
def test_alpha_zero_is_uniform_replay(lesson):
    memory = prioritized(lesson, 10, 10, alpha=0.0)
    memory.update_priorities(np.arange(10), np.arange(10.0))
    _, slots, weights = memory.sample(1000, 0.4)
    assert np.bincount(slots).tolist() == [100] * 10 and (weights == 1).all()


def test_annealing_alpha_changes_the_probabilities():
    memory = prioritized("PER/ranked", 10, 10)
    memory.set_alpha(1.0)
    assert memory.sample_slots(1000)[1].max() == pytest.approx(1 / sum(1 / k for k in range(1, 11)))


def test_the_cliffwalk_replay_buffer_is_the_papers():
    steps = module("PER/ranked", "cliffwalk").all_steps(6, np.random.default_rng(0))
    assert len(steps) == 2**7 - 2
    assert [step for step in steps if step.reward] == [(5, 1, 1.0, True)]
    assert sum(step.terminated for step in steps) == 2**6
