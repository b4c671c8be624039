"""What every lesson's command line promises, for good input and for bad."""

import importlib.util
import json
import pickle
import re
import shutil
import subprocess
import sys
from dataclasses import fields
from importlib import metadata

import numpy as np
import pytest
import torch
from PIL import Image

from rlcourse.fast import compiler
from rlcourse.lesson import find
from rlcourse.settings import flag
from rlcourse.storage import checkpoint
from rlcourse.training import hardware
from tests.harness import ALL, every_training_lesson, metrics, module, python, slow_except, summary

DQN, SMOKE = "DQN/dqn", ("--preset", "smoke")
QUICK = (*SMOKE, "--steps", 300)
REPLAY_LESSONS = [DQN, "PER/ranked", "PER/proportional"]


@slow_except("max_heap", "dqn", "dreamer", among=ALL)
def test_smoke_runs_by_path_with_no_display_compiler_or_utf8(one, tmp_path):
    place = tmp_path / "mes leçons 学"
    place.mkdir()
    bare = {"PATH": "", "DISPLAY": "", "PYTHONIOENCODING": "ascii"}
    output = python(one.folder / "main.py", *SMOKE, "--out", place / "run", cwd=place, env=bare)
    assert "verdict" in output and "Warning" not in output and "leaked" not in output
    assert list((place / "run").glob("*.png"))


@pytest.mark.portable
@every_training_lesson
def test_the_run_folder_and_play(one, main, tmp_path):
    assert main(one, *SMOKE).code == 0
    (run,) = (tmp_path / "runs").iterdir()
    config, result = json.loads((run / "config.json").read_text()), summary(run)
    assert {field.name for field in fields(module(one.name, "main").Config)} <= config.keys()
    assert config["versions"]["torch"] == metadata.version("torch")
    assert {"env", "seed", "seconds", "best_score", "best_step", "floor"} <= result.keys()
    assert ("sampled_score" in result) == module(one.name, "main").Config.stochastic
    assert result["steps"] == config["steps"] and result["updates"] > 0
    assert result["lesson"] == one.name and result["verdict"] in ("learning", "not learning")
    rows = metrics(run)
    assert list(rows[0])[:2] == ["step", "score"] and len(rows) == config["evaluations"]
    assert np.isfinite([[float(value) for value in row.values()] for row in rows]).all()
    assert len(list(run.glob("*.png"))) >= 2
    with Image.open(run / "policy.gif") as gif:
        assert gif.n_frames > 1

    played = main(one, "--play", run).output
    assert float(re.search(r"mean (\S+), std .* min .* max", played)[1]) == pytest.approx(
        result["score"], rel=1e-5
    )
    assert (run / "play.gif").exists()


@slow_except("dqn", "proportional", "vpg", "ppo")
def test_a_seed_repeats_and_another_seed_or_the_baseline_differs(one, main, tmp_path):
    runs = {"a": (), "b": (), "seed": ("--seed", 1), "baseline": ("--baseline",)}
    for name, flags in runs.items():
        assert main(one, *SMOKE, *flags, "--out", name).code == 0
    a, b, seed, baseline = (metrics(tmp_path / name) for name in runs)
    assert a == b and a != seed and a != baseline


@every_training_lesson
def test_help_explains_every_setting(one, main):
    text = main(one, "--help").output
    for field in fields(module(one.name, "main").Config):
        assert flag(field.name) in text
    assert "learning rate" in text and "step size" not in text and "smoke" in text


@pytest.mark.parametrize("lesson", REPLAY_LESSONS)
def test_updates_follow_environment_steps_however_many_environments(lesson, main, tmp_path):
    main(lesson, *SMOKE, "--steps", 400, "--train-every", 3, "--num-envs", 4, "--out", "run")
    assert (summary(tmp_path / "run")["steps"], summary(tmp_path / "run")["updates"]) == (400, 100)


@pytest.mark.parametrize("lesson", REPLAY_LESSONS)
@pytest.mark.parametrize("env", ["Bytes", "Doubles", "Cells", "Nested"])
def test_a_learners_own_environment_works(lesson, env, main, tmp_path):
    flags = ("--steps", 600, "--gamma", 0.5, "--lr", 0.01, "--eval-episodes", 10)
    result = main(lesson, *SMOKE, *flags, "--env", f"custom_envs:{env}-v0", "--out", "run")
    assert result.code == 0 and "no GIF" in result.output
    assert summary(tmp_path / "run")["score"] == 5  # the best possible; guessing earns 3 at most
    assert float(metrics(tmp_path / "run")[-1]["score"]) == 5


def test_edge_settings_still_run(main):
    assert main(DQN, *QUICK, "--warmup", 0, "--n-step", 9, "--batch-size", 1).code == 0
    assert main(DQN, *QUICK, "--env", "custom_envs:Endless-v0", "--episode-limit", 9).code == 0
    assert main(DQN, *QUICK, "--env", "FrozenLake-v1", "--hidden").code == 0
    assert "no update" in main(DQN, *SMOKE, "--steps", 1).output
    assert main(DQN, *QUICK, "--env", "CartPole-v0").code == 0


REFUSED = [
    (("--env", "CartPol-v1"), "CartPole"),
    (("--env", "Pendulum-v0"), "use Pendulum-v1"),
    (("--env", "CartPole-v9"), "use CartPole-v1"),
    (("--env", ""), "unknown environment"),
    (("--env", "nowhere:Thing-v0"), "no module 'nowhere'"),
    (("--env", "my_env.py:Thing-v0"), "--env my_env:Id"),
    (("--env", "custom_envs:Absent-v0"), "Absent"),
    (("--env", "Pendulum-v1"), r"Discrete actions.*Box\(-2.0, 2.0.*policy_gradient/sac"),
    (("--env", "space_envs:EchoBoxToTuple-v0"), "Tuple"),
    (("--env", "custom_envs:Image-v0"), r"\(8, 8, 3\).*policy_gradient/ppo"),
    (("--env", "custom_envs:Words-v0"), "Text"),
    (("--steps", 0), "--steps must be"),
    (("--gamma", 1.5), "--gamma must be between 0 and 1"),
    (("--lr", "nan"), "--lr must be"),
    (("--lr", 0), "--lr must be"),
    (("--seed", -1), "--seed must be"),
    (("--seeds", 0), "--seeds must be"),
    (("--hidden", 64, 0), "--hidden must be"),
    (("--hidden", 10**6, 10**6), "GB of RAM"),
    (("--capacity", 10), "--batch-size is larger than --capacity"),
    (("--capacity", 10**13), r"needs [\d,.]+ GB of RAM"),
    (("--capacity", 10**13, "--seeds", 2), "GB of RAM"),
    (("--preset", "smok"), "This lesson has: cartpole, smoke"),
    (("--steps", "many"), "steps"),
    (("--colour", "red"), "colour"),
    (("--watch",), "--play"),
    (("--resume", "nowhere"), "no such folder"),
    (("--play", "."), "no config.json"),
    (("--resume", ".", "--lr", 0.1), "cannot be combined with --lr"),
]


@pytest.mark.parametrize("lesson", REPLAY_LESSONS)
def test_bad_input_gets_one_message_and_leaves_nothing(lesson, main, tmp_path):
    for flags, message in REFUSED:
        result = main(lesson, *flags)
        assert result.code and re.search(message, result.output), (flags, result.output)
        assert not list(tmp_path.iterdir())


def test_what_the_machine_lacks_is_named(main, monkeypatch):
    find_spec = importlib.util.find_spec
    absent = ("tensorboard", "ale_py")
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda n, *a: None if n in absent else find_spec(n, *a)
    )
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setenv("CXX", "no-such-compiler")
    monkeypatch.setitem(sys.modules, "gymnasium.envs.box2d.lunar_lander", None)
    for flags, message in [
        (("--tensorboard",), "pip install tensorboard"),
        (("--env", "ALE/Absent-v5"), "pip install ale-py"),
        (("--env", "LunarLander-v3"), "gymnasium[box2d]"),
        (("--device", "cuda"), "needs a GPU"),
        (("--compile", "on"), "C++ compiler"),
    ]:
        result = main(DQN, *flags)
        assert result.code == 1 and message in result.output


def test_auto_compiles_only_long_runs_and_only_with_a_compiler(monkeypatch):
    config = module(DQN, "main").Config
    monkeypatch.setattr(compiler, "available", lambda: True)
    assert hardware.settle(config(steps=5_000)).compile == "off"
    assert hardware.settle(config(steps=500_000)).compile == "on"
    assert hardware.settle_saved(config(steps=500_000, compile="off")).compile == "off"
    monkeypatch.setattr(compiler, "available", lambda: False)
    assert hardware.settle(config(steps=500_000)).compile == "off"
    assert hardware.settle_saved(config(compile="on")).compile == "off"


def test_a_run_is_never_overwritten_or_opened_by_another_lesson(main, tmp_path):
    main(DQN, *QUICK, "--out", "run")
    before = {path: path.read_bytes() for path in (tmp_path / "run").iterdir()}
    assert "already holds a run" in main(DQN, *QUICK, "--out", "run").output
    assert "is a file" in main(DQN, *QUICK, "--out", "run/config.json").output
    for action in ("--resume", "--play"):
        assert "a run of the lesson DQN/dqn" in main("PER/ranked", action, "run").output
    assert {path: path.read_bytes() for path in (tmp_path / "run").iterdir()} == before


def test_a_learners_bug_keeps_its_traceback(tmp_path):
    script = find(DQN).folder / "main.py"
    output = python(script, "--env", "custom_envs:Buggy-v0", cwd=tmp_path, expect=1)
    assert "Traceback" in output and "ZeroDivisionError" in output


def test_a_reader_that_leaves_gets_no_traceback_and_the_run_can_go_on(main, tmp_path):
    command = [sys.executable, find(DQN).folder / "main.py", "--steps", "3000", "--out", "run"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.readline()
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 141)
    assert main(DQN, "--resume", "run").code == 0


def test_an_edited_config_is_read_or_explained(main, tmp_path):
    main(DQN, *QUICK, "--out", "run")
    path = tmp_path / "run/config.json"
    config = json.loads(path.read_text())
    path.write_text(json.dumps(config, indent=4), encoding="utf-8-sig", newline="\r\n")
    assert main(DQN, "--play", "run").code == 0
    for change, message in [
        ({"gamma": "high"}, "--gamma must be"),
        ({"hidden": [32]}, "the run was trained with [64, 64]"),
        ({"format": 99}, "format 99"),
    ]:
        path.write_text(json.dumps(config | change))
        assert message in main(DQN, "--play", "run").output
    path.write_text("{")
    assert "not valid JSON" in main(DQN, "--play", "run").output


class Trap:
    def __reduce__(self):
        return open, ("sprung", "w")


def test_a_strangers_folder_executes_nothing(main, tmp_path, monkeypatch):
    main(DQN, *QUICK, "--out", "gift")
    run = tmp_path / "gift"
    config = json.loads((run / "config.json").read_text())
    (run / "evil.py").write_text(f"open({str(tmp_path / 'sprung')!r}, 'w')")
    for where, env in [(tmp_path, "gift.evil:X-v0"), (run, "evil:X-v0"), (tmp_path, "this:X-v0")]:
        monkeypatch.chdir(where)
        (run / "config.json").write_text(json.dumps(config | {"env": env}))
        for action in ("--play", "--resume"):
            assert "asks to import" in main(DQN, action, run).output

    shutil.copytree(run, run / "inner")
    (run / "inner/config.json").write_text(json.dumps(config | {"env": "gift.evil:X-v0"}))
    (run / "config.json").unlink()
    assert "asks to import" in main(DQN, "--play", run / "inner").output

    (run / "config.json").write_text(json.dumps(config))
    (run / checkpoint.PREVIOUS).write_bytes(pickle.dumps(Trap()))
    np.savez(run / checkpoint.LATEST, state=np.array([Trap()]))
    assert "damaged" in main(DQN, "--play", run).output
    assert not (tmp_path / "sprung").exists()


def test_tensorboard_gets_the_scores(main, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    main(DQN, *QUICK, "--tensorboard", "--out", "run")
    events = EventAccumulator(str(tmp_path / "run/tensorboard")).Reload().Scalars("score")
    expected = [float(row["score"]) for row in metrics(tmp_path / "run")]
    assert [event.value for event in events] == pytest.approx(expected)
