"""A bare run takes its lesson's own preset, and --env the general settings."""

import json
from dataclasses import asdict

import pytest

from rlcourse.lesson import find
from rlcourse.training.flags import starting_point
from tests.harness import every_training_lesson, module


def start(one, preset=None, env=None):
    script = module(one.name, "main")
    return starting_point(one, script.Config(), script.PRESETS, preset, env)


@every_training_lesson
def test_the_own_tasks_tuning_stays_with_that_task(one):
    script = module(one.name, "main")
    assert start(one) == script.PRESETS[one.preset]
    general = asdict(start(one, env="Acrobot-v1"))
    assert general == asdict(script.Config().fitted(time_limit=500))
    assert general["units"] == start(one, one.preset, "Acrobot-v1").units == "measure"


@pytest.mark.parametrize(
    ("flags", "named", "gamma", "units"),
    [
        ((), "preset pendulum", 0.98, "keep"),
        (("--env", "Pendulum-v1"), "general settings", 1 - 5 / 200, "measure"),
        (("--env=custom_envs:Lopsided-v0",), "general settings", 0.95, "measure"),
        (("--env", "Pendulum-v1", "--gamma", 0.5, "--units", "keep"), "general", 0.5, "keep"),
    ],
)
def test_a_run_names_its_settings_and_flags_win(
    main, tmp_path, monkeypatch, flags, named, gamma, units
):
    monkeypatch.setattr("rlcourse.reporting.video.save_gif", lambda *_: False)
    brief = ("--steps", 10, "--evaluations", 1, "--final-episodes", 1, "--out", "run")
    assert named in main(find("sac"), *flags, *brief).output.splitlines()[0]
    config = json.loads((tmp_path / "run/config.json").read_text())
    assert (config["gamma"], config["units"]) == (gamma, units)


@pytest.mark.parametrize(
    ("steps", "size"), [(2_000, 256), (20_000, 496), (500_000, 1_024), (10**6, 2_048)]
)
def test_ppos_rollouts_grow_with_the_run(steps, size):
    script = module("ppo", "main")
    settings = starting_point(find("ppo"), script.Config(), script.PRESETS, None, "Taxi-v4", steps)
    assert settings.rollout * settings.num_envs == size
