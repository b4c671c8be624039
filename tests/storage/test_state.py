"""What a learner keeps on an agent or a memory comes back from a checkpoint."""

import importlib
import random
from collections import deque
from dataclasses import dataclass

import numpy as np
import pytest
import torch

from rlcourse.checks.fakes import numbered
from rlcourse.errors import UserError
from rlcourse.settings import Settings
from rlcourse.storage import checkpoint, state
from tests.harness import inside


@dataclass
class Note:
    value: float


class Homework:
    def __init__(self):
        self.network = torch.nn.Linear(40, 2)
        self.optimizer = torch.optim.Adam(self.network.parameters())
        self.replay, self.notes, self.visits = deque(maxlen=3), [], {}
        self.python_rng, self.rng = random.Random(), np.random.default_rng()
        self.large, self.best = np.zeros((300_000, 4)), np.float32(0)

    def work(self):
        self.optimizer.zero_grad()
        self.network(torch.ones(40)).square().sum().backward()
        self.optimizer.step()
        self.replay.append(numbered(self.python_rng.randrange(1000)))
        self.notes.append(Note(self.rng.random()))
        self.visits[1, len(self.notes)] = {2}
        self.large[len(self.notes)] = self.best = np.float32(self.rng.random())


def test_ordinary_python_and_torch_state_round_trips(tmp_path):
    first, second = Homework(), Homework()
    for _ in range(5):
        first.work()
    second.large[-1] = 7
    checkpoint.save(tmp_path, {"it": state.capture(first)})
    with checkpoint.load(tmp_path) as saved:
        state.restore(second, saved["it"])
    first.work()
    second.work()
    assert torch.equal(first.network.weight, second.network.weight)
    assert [one.observation for one in first.replay] == [one.observation for one in second.replay]
    assert (first.notes, first.visits, first.best) == (second.notes, second.visits, second.best)
    assert np.array_equal(first.large, second.large)
    assert (tmp_path / checkpoint.LATEST).stat().st_size < first.large.nbytes / 5


def test_what_cannot_be_saved_is_named():
    with pytest.raises(UserError, match="cannot hold this generator"):
        state.capture({"steps": (step for step in range(3))})


def test_a_checkpoint_cannot_build_arbitrary_objects():
    with pytest.raises(ValueError, match="neither"):
        state.restore(None, ["object", [["subprocess", "Popen"], {}]])


def test_a_checkpoint_cannot_change_the_settings():
    holder = Note(Settings())
    forged = ["object", [["x", "y"], {"value": ["object", [["x", "y"], {"env": "evil:X-v0"}]]}]]
    state.restore(holder, forged)
    assert holder.value == Settings()
    with pytest.raises(ValueError, match="neither"):
        state.restore(None, ["object", [["rlcourse.settings", "Settings"], {}]])


def test_a_lessons_own_classes_are_saved_even_if_callable(tmp_path):
    (tmp_path / "lesson.toml").touch()
    (tmp_path / "noise.py").write_text("class Noise:\n    def __call__(self): self.level = 3")
    with inside(tmp_path):
        noise = importlib.import_module("noise").Noise()
        noise()
        assert state.restore([], state.capture([noise]))[0].level == 3
