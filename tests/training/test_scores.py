"""A run's figures: the last agent's score, the best agent's, the floor and the sampled policy's."""

import re

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

from rlcourse.reporting.tables import number
from rlcourse.settings import Settings
from rlcourse.training.evaluation import Evaluator
from tests.harness import metrics, module, summary

DQN, SMOKE = "DQN/dqn", ("--preset", "smoke")


class Paying(gym.Env):
    """Each step pays what a function makes of the action and of the action before it."""

    observation_space = Box(0, 1, (1,))
    steps = 0  # of all instances

    def __init__(self, pay, actions):
        self.pay, self.action_space = pay, actions

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.before = None
        return np.ones(1, np.float32), {}

    def step(self, action):
        Paying.steps += 1
        reward, self.before = self.pay(action, self.before), action
        return np.ones(1, np.float32), float(reward), False, False, {}


class ShortCorridor(gym.Env):
    """Sutton and Barto's example 13.1. Its cells look alike, and the second swaps the actions."""

    observation_space, action_space = Box(0, 1, (1,)), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = 0
        return np.ones(1, np.float32), {}

    def step(self, action):
        move = (-1, 1)[action] * (-1 if self.position == 1 else 1)
        self.position = max(0, self.position + move)
        return np.ones(1, np.float32), -1.0, self.position == 3, False, {}


for name, limit, pay, actions in [
    ("OneButton", 10, lambda action, before: action == 2, Discrete(4)),
    ("Alternate", 10, lambda action, before: before is not None and action != before, Discrete(2)),
    ("FullThrottle", 10, lambda action, before: action[0], Box(0, 3, (1,))),
    ("LongButton", 2_000, lambda action, before: action, Discrete(2)),
]:
    gym.register(f"{name}-v0", Paying, None, False, limit, kwargs={"pay": pay, "actions": actions})
gym.register("ShortCorridor-v0", ShortCorridor, max_episode_steps=100)


def played(result):
    return float(re.search(r"mean (\S+),", result.output)[1])


def test_the_score_is_the_last_agents_and_the_best_is_reported_beside_it(
    main, monkeypatch, tmp_path
):
    agent = module(DQN, "agent").Agent
    learn = agent.learn

    def collapse_at_the_end(self, batch):
        loss = learn(self, batch)
        if self.optimizer.param_groups[0]["lr"] < 1e-4:
            self.online.head.bias.detach()[0] = 1e6  # it then always pushes left
        return loss

    monkeypatch.setattr(agent, "learn", collapse_at_the_end)
    output = main(DQN, *SMOKE, "--steps", 3_000, "--out", "run").output
    result, rows = summary(tmp_path / "run"), metrics(tmp_path / "run")
    best_row = max(reversed(rows), key=lambda row: float(row["score"]))
    assert result["score"] < 11 < result["floor"] and result["best_score"] > 20
    assert result["best_step"] == int(best_row["step"]) < 3_000
    assert f"at step {result['best_step']:,}" in output
    assert played(main(DQN, "--play", "run")) == pytest.approx(result["score"])
    assert played(main(DQN, "--play", "run", "--best")) == pytest.approx(result["best_score"])


@pytest.mark.parametrize(
    ("env", "floor"), [("OneButton-v0", 10), ("Alternate-v0", 4.5), ("FullThrottle-v0", 30)]
)
def test_the_floor_is_the_better_of_random_and_constant_actions(env, floor, monkeypatch):
    monkeypatch.setattr(Settings, "actions", "either")
    assert Evaluator(Settings(env=env)).floor_scores().mean() == pytest.approx(floor, abs=0.45)


def test_long_episodes_do_not_make_the_floor_costly(monkeypatch):
    monkeypatch.setattr(Paying, "steps", 0)
    assert Evaluator(Settings(env="LongButton-v0")).floor_scores().mean() == 2_000
    assert Paying.steps < 40_000  # the score's own hundred episodes take 200,000


def test_a_policy_that_relies_on_chance_shows_both_figures(main, tmp_path):
    output = main("policy_gradient/ppo", *SMOKE, "--env", "ShortCorridor-v0", "--out", "run").output
    result = summary(tmp_path / "run")
    assert result["score"] == -100 and result["sampled_score"] > -40
    assert "\nsampled " in output and "look alike" in output
    assert "\nsampled " not in main("policy_gradient/ppo", *SMOKE, "--env", "OneButton-v0").output


def test_a_final_score_that_is_nan_is_an_error(main, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(Evaluator, "final_scores", lambda *_: np.array([1, np.nan]))
        result = main(DQN, *SMOKE, "--out", "run")
    assert result.code == 1 and "NaN" in result.output
    assert not (tmp_path / "run/summary.json").exists()
    assert main(DQN, "--resume", "run").code == 0


def test_seeds_that_make_no_update_say_so(main):
    assert "No update" in main(DQN, *SMOKE, "--steps", 50, "--seeds", 2).output


def test_scores_are_written_as_people_write_them():
    values = [99_803.2, -1_350, 999.96, 0.93751, 500.0]
    assert list(map(number, values)) == ["99,803", "-1,350", "1,000", "0.9375", "500"]
