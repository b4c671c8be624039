"""A `@fast_loop` gives what its Python says."""

import numpy as np
import pytest

from rlcourse.fast import fast_loop
from tests.harness import module, python

STEP = 1
SCRIPT = """
from rlcourse.fast import fast_loop

@fast_loop
def twice(x):
    return 2 * x

print(twice(2), twice.compiles)
"""


def test_a_loop_that_numba_cannot_compile_runs_anyway(capsys):
    @fast_loop
    def total(numbers):
        return sum(int(word) for word in f"{numbers!r}".strip("[]").split(","))

    assert total([1, 2]) == 3 and "plain Python" in capsys.readouterr().err


def test_a_compiled_loop_checks_its_bounds():
    sum_tree = module("PER/proportional", "sum_tree")
    with pytest.raises(IndexError):
        sum_tree.set_mass(sum_tree.empty(4), 4, 1.0)
    assert sum_tree.set_mass.compiles


def test_a_global_that_changes_is_read_afresh(monkeypatch):
    @fast_loop
    def advance(x):
        return sum([x + STEP for _ in range(1)])

    assert advance(1) == 2
    monkeypatch.setitem(globals(), "STEP", 5)
    assert advance(1) == 6


def test_random_numbers_come_from_numpys_seeded_generator():
    @fast_loop
    def draw():
        return np.random.random()  # noqa: NPY002

    np.random.seed(0)  # noqa: NPY002
    assert draw() == np.random.RandomState(0).random()


def test_a_damaged_cache_is_rebuilt(tmp_path):
    (tmp_path / "loop.py").write_text(SCRIPT)
    python(tmp_path / "loop.py")
    cached = list(tmp_path.rglob("*.nb?"))
    for path in cached:
        path.write_bytes(path.read_bytes()[:30])
    assert cached and python(tmp_path / "loop.py").split() == ["4", "True"]


def test_with_nowhere_to_keep_a_cache_a_loop_still_compiles(tmp_path):
    """Files stand where the folders would go, since permissions do not stop root."""
    (tmp_path / "loop.py").write_text(SCRIPT)
    for name in ("__pycache__", "home"):
        (tmp_path / name).touch()
    home = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "home"))
    assert python(tmp_path / "loop.py", env=home).split() == ["4", "True"]
