"""`rlcourse.train`, from a script: any lessons, one after another, and the caller left alone."""

import signal
import sys
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import rlcourse
from tests.harness import metrics, summary

pytestmark = pytest.mark.portable
SMOKE = ("--preset", "smoke")


def test_lessons_in_turn_give_what_their_commands_do(main, tmp_path):
    names = ["PER/ranked", "DQN/dqn", "policy_gradient/ppo", "PER/proportional"]
    results = [rlcourse.train(name, preset="smoke", hidden=[8], seed=np.int64(2)) for name in names]
    for name, result in zip(names, results, strict=True):
        main(name, *SMOKE, "--hidden", 8, "--seed", 2, "--out", name)
        assert metrics(result.folder) == metrics(tmp_path / name)
        assert result.score == summary(tmp_path / name)["score"]


def test_the_callers_modules_handlers_and_generators_are_left_alone(tmp_path, monkeypatch, capsys):
    own = types.ModuleType("config")
    monkeypatch.setitem(sys.modules, "config", own)
    handler, path = signal.getsignal(signal.SIGINT), sys.path.copy()
    torch.manual_seed(5)
    expected = torch.get_rng_state()
    rlcourse.train("dqn", preset="smoke", out=tmp_path / "run", quiet=True)
    assert sys.modules["config"] is own and "agent" not in sys.modules and sys.path == path
    assert signal.getsignal(signal.SIGINT) is handler and torch.get_rng_state().equal(expected)
    assert capsys.readouterr().out == ""


def test_an_interrupt_saves_and_stops_only_that_run(tmp_path, monkeypatch):
    settings = {"preset": "smoke", "env": "custom_envs:Signalling-v0"}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt, match="resume="):
        patch.setenv("SIGNAL", "SIGINT")
        patch.setenv("SIGNAL_AT", "300")
        rlcourse.train("dqn", out=tmp_path / "run", **settings)
    whole = rlcourse.train("dqn", out=tmp_path / "whole", **settings)
    assert metrics(rlcourse.train("dqn", resume=tmp_path / "run").folder) == metrics(whole.folder)


def test_runs_from_two_threads_take_turns(tmp_path):
    def train(name):
        return rlcourse.train(name[0], preset="smoke", out=tmp_path / name[1])

    with ThreadPoolExecutor(2) as threads:
        first, _, again = threads.map(train, [("dqn", "a"), ("ppo", "b"), ("dqn", "c")])
    assert metrics(first.folder) == metrics(again.folder)


@pytest.mark.parametrize(
    ("lesson", "settings", "message"),
    [
        ("dqm", {}, "no lesson"),
        ("max_heap", {}, "no agent"),
        ("dqn", {"gama": 0.9}, "Did you mean gamma"),
        ("dqn", {"gamma": 2}, "between 0 and 1"),
        ("dqn", {"preset": "smok"}, "no preset"),
        ("dqn", {"env_kwargs": {"colour": "red"}}, "colour"),
    ],
)
def test_bad_input_raises_one_clear_error(lesson, settings, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(rlcourse.UserError, match=message):
        rlcourse.train(lesson, **settings)
    assert not list(tmp_path.iterdir())
