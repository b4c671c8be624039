"""With no reference: the verdict against the floor, and the cause of a run that is not learning."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

from rlcourse.reporting import diagnosis
from rlcourse.training.judging import middle_verdict
from tests.awkward_envs import Quiz
from tests.harness import ROOT, module, summary


class Unpaid(Quiz):
    def mark(self, action):
        return 0.0


class Toll(Quiz):
    def mark(self, action):
        return -1.0


class Treadmill(Quiz):
    """It never ends, and its rewards are noise."""

    def step(self, action):
        return self.ask(), self.np_random.normal(), False, False, {}


class Steering(Quiz):
    action_space = Box(-1, 1, (1,))

    def mark(self, action):
        return -abs(float(action[0]) - (self.answer - 1.5) / 3)


class Uphill(gym.Env):
    """A constant action is the best there is, so whatever is still learning is under the floor."""

    observation_space, action_space = Box(0, 1, (1,)), Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.ones(1, np.float32), {}

    def step(self, action):
        return np.ones(1, np.float32), float(action[0]), False, False, {}


class Lottery(Quiz):
    action_space = Discrete(4)

    def mark(self, action):
        return self.np_random.normal()


class Seasons(Quiz):
    """Long episodes, each with a price of its own that sways the score more than skill does."""

    def reset(self, *, seed=None, options=None):
        outcome = super().reset(seed=seed)
        self.price = self.np_random.uniform(0, 2)
        return outcome

    def step(self, action):
        observation, reward, *_ = super().step(action)
        return observation, self.price + reward, self.round == 1_500, False, {}


for kind in (Seasons, Unpaid, Toll, Treadmill, Steering, Lottery):
    gym.register(f"{kind.__name__}-v0", kind)
gym.register("Uphill-v0", Uphill, max_episode_steps=5)
gym.register("GradedQuiz-v0", Quiz, reward_threshold=5.5)
gym.register("UnfairQuiz-v0", Quiz, reward_threshold=7)
gym.register("LenientLottery-v0", Lottery, reward_threshold=-5)


@pytest.fixture
def run(main, tmp_path):
    def call(lesson, env, steps, *flags):
        result = main(lesson, "--env", env, "--steps", steps, *flags, "--out", "run")
        assert result.code == 0, result.output
        found = summary(tmp_path / "run")
        assert f"verdict    {found['verdict']}\n" in result.output
        for cause in found["causes"]:
            assert f"{cause.capitalize()}:" in result.output
            assert cause.capitalize() in (ROOT / diagnosis.GUIDE).read_text("utf-8")
        assert (diagnosis.GUIDE in result.output) == (found["verdict"] == "not learning")
        return found["verdict"], list(found["causes"])

    return call


@pytest.mark.parametrize(
    ("lesson", "env", "steps", "verdict"),
    [
        ("dqn", "GradedQuiz-v0", 3_000, "solved"),
        ("dqn", "UnfairQuiz-v0", 3_000, "learning"),
        ("ppo", "GradedQuiz-v0", 16_000, "solved"),  # its entropy falls, as it should
        ("dqn", "Seasons-v0", 3_000, "learning"),
        ("a2c", "Steering-v0", 8_000, "learning"),
    ],
)
def test_a_healthy_run_draws_no_alarm(run, lesson, env, steps, verdict):
    assert run(lesson, env, steps) == (verdict, [])


@pytest.mark.parametrize(
    ("cause", "lesson", "env", "steps", "flags"),
    [
        ("no update", "dqn", "GradedQuiz-v0", 500, ""),
        ("no episode finished", "a2c", "Treadmill-v0", 2_000, "--episode-limit 100"),
        ("no episode finished", "a2c", "Treadmill-v0", 800, "--episode-limit 300"),
        ("no reward ever seen", "dqn", "Unpaid-v0", 1_200, ""),
        ("no reward ever seen", "a2c", "Toll-v0", 1_200, ""),
        ("entropy gone", "a2c", "UnfairQuiz-v0", 2_000, "--entropy-weight 0 --lr 0.3"),
        ("values exploding", "dqn", "Lottery-v0", 1_600, "--lr 30"),
        ("actions stuck at a bound", "ddpg", "Steering-v0", 1_200, "--lr 1"),
        ("still rising at the end", "ppo", "Uphill-v0", 12_000, "--lr 1e-4"),
    ],
)
def test_a_planted_cause_is_named(run, cause, lesson, env, steps, flags):
    verdict, causes = run(lesson, env, steps, *flags.split())
    assert verdict == "not learning" and cause in causes
    assert causes == [cause] or "--lr" in flags  # a huge learning rate does several kinds of harm


def test_an_agent_that_collapses_is_told_from_one_that_never_learned(run, monkeypatch):
    agent = module("dqn", "agent").Agent
    learn = agent.learn

    def forget_at_the_end(self, batch):
        loss = learn(self, batch)
        if self.optimizer.param_groups[0]["lr"] < 1e-5:
            self.online.head.weight.detach().zero_()
        return loss

    monkeypatch.setattr(agent, "learn", forget_at_the_end)
    assert run("dqn", "GradedQuiz-v0", 3_000) == ("not learning", ["learned and then lost"])


@pytest.mark.parametrize("lesson", ["dqn", "a2c"])
def test_a_task_with_nothing_to_learn_gets_no_invented_cause(run, lesson):
    assert run(lesson, "LenientLottery-v0", 2_000) == ("not learning", [])


@pytest.mark.parametrize(
    ("verdicts", "middle"),
    [
        (["solved", "not learning", "learning"], "learning"),
        (["not learning", "solved", "solved"], "solved"),
        (["solved", "not learning"], "not learning"),
    ],
)
def test_seeds_that_differ_get_their_middle_verdict(verdicts, middle):
    summaries = [{"verdict": x, "seed": 0, "causes": {}, "threshold": 1} for x in verdicts]
    assert middle_verdict(summaries)["verdict"] == middle


def test_several_seeds_name_their_causes(main, tmp_path):
    flags = ("--env", "Acrobot-v1", "--steps", 300, "--seeds", 2, "--out", "run")
    assert "No update: on seed 0" in main("dqn", *flags).output
    assert summary(tmp_path / "run")["verdict"] == "not learning"


@pytest.mark.parametrize("episodes", [8, 30, 500])
def test_noise_seldom_passes_for_learning(episodes):
    rng = np.random.default_rng(episodes)

    def share_learning(gain):
        pairs = rng.normal([[[gain], [0]]], 1, (1_000, 2, episodes))
        return np.mean([diagnosis.is_clearly_above(*pair) for pair in pairs])

    assert share_learning(0) <= 0.005
    assert share_learning(10 / episodes**0.5) > 0.95
