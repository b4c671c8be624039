"""Long or endless episodes must not eat a run, and every score is still of whole episodes."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

from rlcourse.storage import run_folder
from tests.harness import metrics, summary


class Marathon(gym.Env):
    """Each step pays 1 whatever the action, until a finish line that may never come."""

    observation_space, action_space = Box(0, 1, (1,)), Discrete(6)
    taken = 0  # steps, by all instances

    def __init__(self, length=None):
        self.length = length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return np.ones(1, np.float32), {}

    def step(self, action):
        Marathon.taken += 1
        self.steps += 1
        return np.ones(1, np.float32), 1.0, self.steps == self.length, False, {}


gym.register("Marathon-v0", Marathon)
RUN = ("a2c", "--env", "Marathon-v0", "--steps", 20_000, "--rollout", 100, "--out", "run")


@pytest.mark.parametrize("length", [3, 400, 3_000, None])
def test_evaluation_takes_a_bounded_number_of_steps(main, tmp_path, monkeypatch, length):
    monkeypatch.setattr(Marathon, "taken", 0)
    assert main(*RUN, "--env-kwargs", f"length={length}", "--episode-limit", 5_000).code == 0
    assert Marathon.taken < 150_000  # ten episodes an evaluation would take over a million
    whole, result = length or 5_000, summary(tmp_path / "run")
    assert result["score"] == result["best_score"] == result["floor"] == whole
    steps, scores = run_folder.read_curve(tmp_path / "run")
    assert set(scores) == {whole} and steps[-1] == 20_000
    assert len(metrics(tmp_path / "run")) == 20 and (len(steps) == 20) == (whole <= 1_000)


@pytest.mark.parametrize(("length", "score"), [(None, 1_000), (2_500, 2_500)])
def test_a_short_run_cuts_only_endless_episodes_sooner(main, tmp_path, length, score):
    assert main(*RUN, "--steps", 2_400, "--env-kwargs", f"length={length}").code == 0
    assert summary(tmp_path / "run")["score"] == score


def test_a_number_of_episodes_that_is_asked_for_is_played(main):
    flags = ("--env-kwargs", "length=2000", "--final-episodes", 17, "--evaluations", 1)
    assert "on 17 fresh episodes" in main(*RUN, *flags).output
