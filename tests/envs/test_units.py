"""An environment's units make no difference to what an agent is shown, or to what it learns."""

import gymnasium as gym
import numpy as np
import pytest

import rlcourse
from rlcourse.envs import survey
from rlcourse.envs.units import Units
from rlcourse.envs.vector import VectorEnv
from rlcourse.settings import Settings
from tests.harness import every_training_lesson, metrics, module, own_settings, summary

ODD_UNITS = [
    {"pay": 1e4, "scale": 1e-3, "offset": 300.0},
    {"pay": 1e-4, "scale": 1e5, "offset": -1e9},
]


def pairs(units):
    return tuple(f"{name}={value}" for name, value in units.items())


def shown(env, steps, kind=Settings, **units):
    """The environments, and their transitions under random actions."""
    settings = kind(env=f"unit_envs:{env}-v0", env_kwargs=pairs(units), steps=3_000)
    envs = VectorEnv(settings, np.random.default_rng(0))
    survey.measure(settings, envs.units)
    envs.look_again()
    return envs, [envs.step(envs.random_actions())[0] for _ in range(steps)]


def column(steps, name):
    return np.array([getattr(step, name) for step in steps])


@pytest.mark.parametrize("units", ODD_UNITS)
@pytest.mark.parametrize("env", ["Dial", "LateRiser", "Jackpot"])
def test_the_agent_is_shown_the_same_in_any_units(env, units):
    (_, plain), (envs, odd) = shown(env, 800), shown(env, 800, **units)
    for name in ("observation", "reward", "next_observation"):
        np.testing.assert_allclose(column(odd, name), column(plain, name), rtol=1e-6, atol=1e-5)
    assert column(odd, "observation").dtype == np.float32
    assert np.mean(envs.recent_scores) / units["pay"] == pytest.approx(4, abs=1)


def test_features_are_standardised_and_one_hot_parts_are_left_alone():
    observations = column(shown("Dial", 800, **ODD_UNITS[0])[1], "observation")
    assert observations[:, :3].tolist() == np.eye(3)[np.arange(800) % 8 % 3].tolist()
    np.testing.assert_allclose(observations[:, 3:].mean(0), 0, atol=0.2)
    np.testing.assert_allclose(observations[:, 3:].std(0), 1, atol=0.15)


def test_what_random_play_never_saw_takes_its_unit_from_its_first_move():
    steps = shown("LateRiser", 800, **ODD_UNITS[0])[1]
    assert column(steps, "next_observation")[:, -1].tolist() == [0] * 599 + [1] * 201
    assert set(column(steps, "reward")[:599]) == {0} and set(column(steps, "reward")) == {0, 1}


def test_a_jackpot_that_dwarfs_the_unit_enlarges_it():
    rewards = column(shown("Jackpot", 800)[1], "reward")
    assert rewards[0] == pytest.approx(-1) and rewards.max() == pytest.approx(100)


def test_what_an_ending_pays_counts_even_if_episodes_are_long():
    assert 0.3 < shown("Payday", 0)[0].units.reward_size < 1


@pytest.mark.parametrize("seed", range(5))
def test_values_far_outside_what_was_measured_stay_small_and_in_order(seed):
    rng, units = np.random.default_rng(seed), Units()
    units.measure_features(rng.normal(7, 1e-3, (200, 1)), kept=np.array([False]))
    raw = 7 + np.sort(rng.choice([-1, 1], 300) * 10 ** rng.uniform(-4, 6, 300))[:, None]
    seen = units.observation(raw)[:, 0]
    assert (np.diff(seen) >= 0).all() and len(set(seen)) > 295 and np.abs(seen).max() < 30


@pytest.mark.parametrize("units", [{}, *ODD_UNITS])
def test_the_environment_judges_goals_in_its_own_units(units):
    units = units | {"offset": 300.0}
    envs, steps = shown("Ruler", 300, module("bitflip", "config").Config, **units)
    goals, following = envs.goals, column(steps, "next_observation")
    rewards = goals.reward(following[:, goals.achieved], following[:, goals.desired])
    assert rewards == pytest.approx(column(steps, "reward")) and set(rewards) == {-1, 0}
    assert np.abs(following).max() < 5


def brief_run(main, one, units, out):
    config, name = own_settings(one.name), one.folder.name
    env = "Ruler" if config.goals else "TwoDials" if config.vector_rewards else "Dial"
    env = "Screen" if name == "atari" else env
    units = units | {"continuous": config.actions == "continuous"}
    if config.goals:  # their unit is a power of two, and their centre is a multiple of it
        units |= {"scale": 2.0 ** round(np.log2(units.get("scale", 1))), "offset": 0}
    flags = {"video_prediction": ("--history", 1, "--horizon", 2), "dreamer": ("--no-pixels",)}
    warmup = getattr(module(one.name, "config").PRESETS["smoke"], "warmup", None)
    brief = ("--preset", "smoke", "--evaluations", 1, "--steps", warmup + 96 if warmup else 2_048)
    task = ("--env", f"unit_envs:{env}-v0", "--env-kwargs", *pairs(units))
    result = main(one, *task, *brief, *flags.get(name, ()), "--out", out)
    assert result.code == 0, result.output
    return metrics(out)[-1]


@every_training_lesson
def test_every_lesson_learns_the_same_in_any_units(one, main, tmp_path, monkeypatch):
    monkeypatch.setattr("rlcourse.reporting.video.save_gif", lambda *_: False)
    plain, odd = (
        brief_run(main, one, {}, tmp_path / "a"),
        brief_run(main, one, ODD_UNITS[0], tmp_path / "b"),
    )
    learned = [name for name in plain if "loss" in name or name == "imagined_return"]
    assert learned and int(plain["updates"]) > 0
    for name in learned:
        assert float(odd[name]) == pytest.approx(float(plain[name]), rel=0.02, abs=1e-3), name


def test_scores_stay_raw_and_the_units_go_wherever_the_agent_does(main, tmp_path):
    task = ("--env", "unit_envs:Dial-v0", "--env-kwargs", *pairs(ODD_UNITS[0]))
    main("dqn", *task, "--steps", 2_500, "--evaluations", 2, "--out", "run")
    assert summary(tmp_path / "run")["score"] == 80_000
    assert "mean 80000," in main("dqn", "--play", "run").output
    assert "mean 16," in main("dqn", "--play", "run", "--env-kwargs", "pay=2").output
    main("dqn", "--from", "run", "--steps", 100, "--out", "again")
    assert summary(tmp_path / "again")["score"] == 80_000
    assert "brings its units" in main("dqn", "--from", "run", "--units", "keep").output

    policy, env = rlcourse.load(tmp_path / "run"), gym.make("Dial-v0", **ODD_UNITS[0])
    for seed in range(20):
        assert env.step(policy(env.reset(seed=seed)[0]))[1] == 1e4


def test_with_its_units_kept_the_same_task_is_not_learned(main, tmp_path):
    task = ("--env", "unit_envs:Dial-v0", "--env-kwargs", *pairs(ODD_UNITS[0]), "--units", "keep")
    main("dqn", *task, "--steps", 2_500, "--evaluations", 2, "--out", "run")
    assert summary(tmp_path / "run")["verdict"] == "not learning"
