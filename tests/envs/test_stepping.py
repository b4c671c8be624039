"""However the environments are stepped, the steps are the same."""

import os
import signal

import numpy as np
import psutil
import pytest

from rlcourse.envs import stepping
from rlcourse.envs.vector import VectorEnv
from rlcourse.lesson import find
from rlcourse.settings import Settings
from tests.harness import metrics, python, start, wait_for

PPO = find("ppo").folder / "main.py"


def record(envs, turns):
    """Half of the poles are balanced to the time limit, and the others fall."""
    rows = []
    for _ in range(turns):
        action = (envs.observation @ [0.1, 0.5, 3, 1] > 0).astype(int)
        action[::2] = 0
        rows.append(np.column_stack(envs.step_all(action)))
    return np.array(rows).tolist(), list(envs.recent_scores), envs.finished


def test_arrays_workers_and_one_by_one_agree_and_restore_each_other(monkeypatch):
    def make(**settings):
        return VectorEnv(Settings(num_envs=5, **settings), np.random.default_rng(0))

    kinds = [make(), make(workers=2)]
    monkeypatch.setattr(stepping, "FEWEST_FOR_ARRAYS", 99)
    kinds.append(make())
    assert [type(envs.pool) for envs in kinds] == [
        stepping.CartPoles,
        stepping.Workers,
        stepping.OneByOne,
    ]
    first, second, third = (record(envs, 500) for envs in kinds)
    assert first == second == third and 500 in first[1] and min(first[1]) < 20

    record(kinds[2], 77)
    for envs in kinds[:2]:
        envs.load_state_dict(VectorEnv.state_dict(kinds[2]) | {"seeds": list(kinds[2].seeds)})
        assert envs.restored_exactly
    first, second, third = (record(envs, 450) for envs in kinds)
    assert first == second == third


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_workers_stop_with_the_run_and_change_nothing(how, main, tmp_path):
    run = tmp_path / "à deux"
    flags = ("--preset", "smoke", "--env", "custom_envs:Lopsided-v0", "--steps", 12_000)
    process = start(PPO, *flags, "--workers", 2, "--out", run, start_new_session=True)
    wait_for((run / "metrics.csv").exists, process)
    family = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, how)  # as a terminal or a scheduler does
    output = process.communicate()[0]
    assert process.returncode == 128 + how and "Traceback" not in output and len(family) >= 2
    _, left = psutil.wait_procs(family, timeout=3)
    assert all(one.status() == psutil.STATUS_ZOMBIE for one in left)

    assert main("ppo", "--resume", run, "--workers", 0).code == 0
    main("ppo", *flags, "--out", "alone")
    assert metrics(run) == metrics(tmp_path / "alone")


@pytest.mark.parametrize(("env", "said"), [("Buggy", "ZeroDivisionError"), ("Dying", "has died")])
def test_a_workers_failure_ends_the_run(env, said, tmp_path):
    output = python(PPO, "--env", f"custom_envs:{env}-v0", "--workers", 1, cwd=tmp_path, expect=1)
    assert said in output and ("Traceback" in output) == (env == "Buggy")
