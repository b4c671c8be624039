"""`rlcourse.load`: whose code it runs, what it refuses, and what it leaves alone."""

import json
import random
import shutil
import sys
import types
import warnings
import zipfile

import gymnasium as gym
import numpy as np
import pytest
import torch

import rlcourse
from rlcourse import UserError

ECHO = "space_envs:Echo{}ToDiscrete-v0".format
POLE = np.float32([0, 0.1, 0, -0.1])


def copy_of(folder, tmp_path, **changes):
    folder = shutil.copytree(folder, tmp_path / "run")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))
    return folder


def test_the_caller_and_the_folder_are_left_as_they_were(trained, monkeypatch):
    def state():
        generators = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
        files = {path: path.stat().st_mtime_ns for path in folder.iterdir()}
        return (
            generators,
            torch.get_rng_state().tolist(),
            torch.get_num_threads(),
            [*sys.path],
            files,
        )

    folder, own = trained("vpg", env=ECHO("Box")), types.ModuleType("agent")
    monkeypatch.setitem(sys.modules, "agent", own)
    monkeypatch.delitem(sys.modules, "space_envs")
    threads = torch.get_num_threads()
    torch.set_num_threads(3)
    before = state()
    with warnings.catch_warnings(action="ignore"):  # space_envs registers its ids again
        policy = rlcourse.load(folder)
    policy(policy.make_env().reset(seed=0)[0])
    after = state()
    torch.set_num_threads(threads)
    assert after == before and sys.modules["agent"] is own and "network" not in sys.modules


def test_policies_of_two_lessons_work_side_by_side_and_reset_forgets(trained):
    folders = [trained(name, env="Pendulum-v1") for name in ("recurrent_ppo", "vpg")]
    observations = np.random.default_rng(0).uniform(-1, 1, (5, 3))
    alone = [list(map(rlcourse.load(folder), observations)) for folder in folders]
    policies = list(map(rlcourse.load, folders))
    together = [[policy(x) for policy in policies] for x in observations]
    assert np.array_equal(np.swapaxes(together, 0, 1), alone)
    assert policies[0](observations[0]) != alone[0][0]
    policies[0].reset()
    with pytest.raises(UserError):  # a refused call is not remembered
        policies[0]([1, 2])
    assert policies[0](observations[0]) == alone[0][0]


def test_a_stochastic_policy_can_sample(trained):
    policy = rlcourse.load(trained("vpg", env=ECHO("Box")))
    assert len({policy([1, 0]) for _ in range(50)}) == 1
    assert {policy([1, 0], sample=True) for _ in range(200)} == {-1, 0}
    with pytest.raises(UserError, match="deterministic"):
        rlcourse.load(trained("dqn"))(POLE, sample=True)


@pytest.mark.parametrize(
    ("space", "observation", "message"),
    [
        ("Box", np.zeros(3), r"shape \(2,\), not an array of shape \(3,\)"),
        ("Box", np.zeros((1, 2)), "one at a time"),
        ("Box", (np.zeros(2), {}), r"env.reset\(\) returns"),
        ("Box", [0, np.nan], "NaN"),
        ("Box", None, "not None"),
        ("Box", ["0", "1"], "not a list"),
        ("Box", {"a": 1}, "not a dict"),
        ("Dict", np.zeros(4), r"dict with the keys \['a', 'b'\]"),
        ("Dict", {"a": [0, 0]}, r"lacks the keys \['b'\]"),
        ("Dict", {"a": [0, 0], "b": 1}, "tuple of 1"),
        ("Dict", {"a": [0, 0], "b": [-1]}, r"\['b'\]\[0\] must be in Discrete\(2\)"),
        ("Dict", {"a": [0, 0], "b": [0.5]}, "whole numbers"),
    ],
)
def test_a_wrong_observation_gets_one_message(space, observation, message, trained):
    with pytest.raises(UserError, match=message):
        rlcourse.load(trained("vpg", env=ECHO(space)))(observation)


def test_a_policy_that_sees_rendered_frames_says_where_to_get_them(trained):
    policy = rlcourse.load(trained("vae_actor_critic", env=ECHO("Box")))
    with pytest.raises(UserError, match=r"use env = policy.make_env\(\)"):
        policy(np.zeros(2))
    assert policy(policy.make_env().reset()[0]) in (-1, 0)


def test_a_reward_that_varies_must_be_given(trained):
    policy = rlcourse.load(trained("r2d1", env=ECHO("Box")))
    policy([1, 0])
    with pytest.raises(UserError, match="reward=reward"):
        policy([1, 0])
    with pytest.raises(UserError, match="no keyword 'skill'"):
        policy([1, 0], skill=0)
    assert policy([1, 0], reward=1) in (-1, 0)


def test_a_skill_is_chosen_by_its_number(trained):
    policy = rlcourse.load(trained("skills"))
    observation, _ = gym.make("Plane-v0").reset(seed=0)
    assert (policy(observation) == policy(observation, skill=0)).all()
    assert (policy(observation) != policy(observation, skill=1)).all()
    with pytest.raises(UserError, match="skill must be in Discrete"):
        policy(observation, skill=99)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "no such folder"),
        (lambda run: (run / "config.json").unlink(), "no config.json"),
        (lambda run: (run / "config.json").write_text("{"), "not valid JSON"),
        (lambda run: [path.unlink() for path in run.glob("*.npz")], "no checkpoint"),
        (lambda run: [path.write_text("x") for path in run.glob("*.npz")], "damaged"),
    ],
)
def test_a_bad_folder_gets_one_message(damage, message, trained, tmp_path):
    damage(folder := copy_of(trained("dqn"), tmp_path))
    with pytest.raises(UserError, match=message):
        rlcourse.load(folder)


def test_only_damage_to_an_agent_stops_it_from_loading(trained, tmp_path):
    folder = copy_of(trained("dqn"), tmp_path)
    (folder / "checkpoint.previous.npz").unlink(missing_ok=True)
    policy, path = rlcourse.load(folder), folder / "checkpoint.npz"
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    buffer = max((x for x in entries.values() if b"'reward'" in x[:512]), key=len)
    weights = policy.agent.online.head.weight.numpy(force=True).tobytes()

    def spoil(part):
        path.write_bytes(path.read_bytes().replace(part, part[::-1]))

    spoil(buffer)
    assert rlcourse.load(folder)(POLE) == policy(POLE)
    spoil(weights)
    with pytest.raises(UserError, match="damaged"):
        rlcourse.load(folder)


@pytest.mark.slow
def test_a_predictor_has_no_policy(trained):
    with pytest.raises(UserError, match="has no policy"):
        rlcourse.load(trained("video_prediction", env="Catch-v0"))


def test_a_strangers_run_names_no_code_that_is_run(trained, tmp_path, monkeypatch):
    folder = copy_of(trained("dqn"), tmp_path)
    shutil.copytree(rlcourse.lesson.find("dqn").folder, folder, dirs_exist_ok=True)
    for name in ("main", "agent", "trap"):
        (folder / f"{name}.py").write_text("raise SystemExit('ran')")
    assert rlcourse.load(folder)(POLE) in (0, 1)

    config = json.loads((folder / "config.json").read_text())
    monkeypatch.chdir(folder)
    for change, message in [
        ({"lesson": str(folder)}, "not one of this course's"),
        ({"lesson": ["."]}, "not one of this course's"),
        ({"env": "trap:Id-v0"}, "env="),
    ]:
        (folder / "config.json").write_text(json.dumps(config | change))
        with pytest.raises(UserError, match=message):
            rlcourse.load(folder)


def test_a_saved_environment_is_trusted_by_repeating_it(trained, monkeypatch):
    monkeypatch.chdir(trained("vpg", env=ECHO("Box")))
    with pytest.raises(UserError, match="If you trust it"):
        rlcourse.load(".")
    with pytest.raises(UserError, match="was trained on"):
        rlcourse.load(".", env="CartPole-v1")
    assert rlcourse.load(".", env=ECHO("Box"))([1, 0]) in (-1, 0)


def test_an_edited_lesson_must_be_named(trained, edited):
    mine = edited("dqn", "agent.py", "observation).argmax(1)", "observation).argmin(1)")
    with pytest.raises(UserError, match="lesson=DIR"):
        rlcourse.load(trained(mine))
    assert rlcourse.load(trained(mine), lesson=mine)(POLE) in (0, 1)
    with pytest.raises(UserError, match="is another"):
        rlcourse.load(trained(mine), lesson="ppo")


def test_a_wrapper_that_changes_actions_stays_with_the_environment(trained, edited, capsys):
    wrap = """    def wrap(self, env):
        from gymnasium.wrappers import TransformAction

        return TransformAction(env, lambda action: 1 - action, env.action_space)

    def workload("""
    mine = edited("dqn", "config.py", "    def workload(", wrap)
    policy = rlcourse.load(trained("dqn"), lesson=mine)
    assert policy.needs_make_env and "make_env()" in capsys.readouterr().err
    env = policy.make_env()
    assert env.reset(seed=0)[0][1] > env.step(1)[0][1] + 0.1  # pushed to the left


def test_each_copy_of_a_lesson_keeps_its_own_environment(trained, edited):
    theirs = rlcourse.load(trained("skills"))
    mine = edited("skills", "plane.py", "max_episode_steps=25", "max_episode_steps=7")
    policies = [rlcourse.load(trained("skills"), lesson=mine), theirs]
    assert [policy.make_env().spec.max_episode_steps for policy in policies] == [7, 25]
