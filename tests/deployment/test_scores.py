"""In a plain Gymnasium loop, a loaded policy and its ONNX file act and score as the run did."""

import importlib.util

import numpy as np
import pytest

import rlcourse
from rlcourse.commands.onnx import save_onnx
from rlcourse.lesson import find
from tests.deployment.loops import FromFile, actions_in_run, plain_env, play
from tests.harness import TRAINING, case, summary
from tests.storage.test_migrations import unpack

PLAYERS = [one for one in TRAINING if one.folder.name != "video_prediction"]
FAR_UNITS = {"offset": 1e9, "pay": 1e3, "continuous": True}
VARIANTS = {
    "rescale": ("dqn", {"rescale": True, "env": "Acrobot-v1"}),
    "cells": ("dqn", {"env": "space_envs:EchoDiscreteToDiscrete-v0"}),
    "nested": ("ppo", {"env": "space_envs:EchoDictToBox-v0"}),
    "tuple": ("a2c", {"env": "space_envs:EchoTupleToScalar-v0"}),
    "multi-discrete": ("vpg", {"env": "space_envs:EchoMultiDiscreteToDiscrete-v0"}),
    "matrix": ("ddpg", {"env": "space_envs:EchoMatrixToBox-v0", "rescale": True}),
    "scalar": ("ppo", {"env": "space_envs:EchoScalarToDiscrete-v0"}),
    "lopsided": ("sac", {"env": "custom_envs:Lopsided-v0"}),
    "unbounded": ("ppo", {"env": "custom_envs:Unbounded-v0"}),
    "image": ("ppo", {"env": "custom_envs:Colour-v0"}),
    "planes": ("a2c", {"env": "custom_envs:Planes-v0"}),
    "stacked": ("atari", {"env": "space_envs:EchoImageToDiscrete-v0"}),
    "resized": ("vae_actor_critic", {"env": "space_envs:EchoImageToBox-v0"}),
    "rendered": ("vae_actor_critic", {"env": "space_envs:EchoBoxToDiscrete-v0"}),
    "rewards": ("r2d1", {"env": "space_envs:EchoDiscreteToDiscrete-v0"}),
    "lstm": ("recurrent_ppo", {"cell": "lstm", "env": "Pendulum-v1"}),
    "minigrid": ("recurrent_ppo", {"env": "MiniGrid-Empty-Random-5x5-v0"}),
    "minigrid-actions": ("r2d1", {"env": "MiniGrid-Empty-Random-5x5-v0"}),
    "repeat": ("dreamer", {"pixels": False, "action_repeat": 3}),
    "repeat-discrete": ("dreamer", {"pixels": False, "env": "CartPole-v1", "action_repeat": 2}),
    "repeat-frames": ("dreamer", {"env": "space_envs:EchoImageToBox-v0", "action_repeat": 2}),
    "unconditioned": ("multi_objective", {"baseline": True}),
    "objects": ("robotic", {"env": "PandaPush-v3", "units": "keep"}),  # as its presets do
    "units": ("sac", {"env": "unit_envs:Dial-v0", "env_kwargs": FAR_UNITS}),
    "goal-units": ("robotic", {"env": "awkward_envs:Ditch-v0"}),
    "parts": ("recurrent_ppo", {"env": "awkward_envs:Split-v0"}),
    "combinations": ("r2d1", {"env": "space_envs:EchoBoxToMultiDiscrete-v0"}),
    "buttons": ("dqn", {"env": "space_envs:EchoBoxToMultiBinary-v0"}),
    "doubles": ("ppo", {"env": "InvertedPendulum-v5"}),
}
QUICK = ("nested", "units")


def check(one, settings, folder, needs_make_env):
    result = rlcourse.train(one.name, preset="smoke", out=folder, quiet=True, **settings)
    policy = rlcourse.load(folder)
    assert policy.needs_make_env == needs_make_env
    tell_reward = policy.settings.env.startswith("space_envs")
    score_is_return = one.folder.name not in ("skills", "multi_objective")

    def agrees(player, expected, tolerance):
        score, actions = play(player, plain_env(policy), policy.settings, tell_reward)
        np.testing.assert_allclose(actions, actions_in_run(policy), atol=tolerance)
        assert score == pytest.approx(expected, rel=1e-3, abs=tolerance) or not score_is_return

    agrees(policy, result.score, 1e-6)
    if importlib.util.find_spec("onnxruntime"):
        save_onnx(folder, folder / "policy.onnx", False, None, None)
        agrees(FromFile(folder / "policy.onnx"), result.score, 5e-3)
    policy = rlcourse.load(folder, best=True)
    agrees(policy, result.summary["best_score"], 1e-6)


@pytest.mark.parametrize("one", [case(one, slow=one.folder.name != "bitflip") for one in PLAYERS])
def test_every_lesson(one, tmp_path):
    check(one, {}, tmp_path / "run", needs_make_env=one.folder.name in ("atari", "dreamer"))


@pytest.mark.parametrize(
    ("one", "name"),
    [case(find(VARIANTS[name][0]), name, id=name, slow=name not in QUICK) for name in VARIANTS],
)
def test_every_kind_of_space_and_wrapper(one, name, tmp_path):
    check(one, VARIANTS[name][1], tmp_path / "run", needs_make_env=name == "rendered")


@pytest.mark.parametrize(
    "one",
    [
        case(one, slow=one.folder.name != "ppo")
        for one in PLAYERS
        if one.folder.name not in ("skills", "multi_objective")
    ],
)
def test_a_run_of_format_1_loads(one, tmp_path):
    unpack(one.folder.name, tmp_path)
    if (tmp_path / "stopped_score.txt").exists():
        folder, then = "stopped", float((tmp_path / "stopped_score.txt").read_text())
    else:
        folder, then = "finished", summary(tmp_path / "finished")["score"]
    policy = rlcourse.load(tmp_path / folder, best=True)
    assert play(policy, plain_env(policy), policy.settings)[0] == pytest.approx(then, rel=1e-3)
