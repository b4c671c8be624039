"""Nothing is lost: signals, kill -9, full disks, damaged files and NaN."""

import errno
import os
import shlex
import signal
import sys
import time

import numpy as np
import pytest
import torch

from rlcourse import Run
from rlcourse.fast import Adam
from rlcourse.lesson import find
from rlcourse.storage import checkpoint, run_folder
from tests.harness import metrics, module, python, slow_except, start, summary, wait_for

DQN = "DQN/dqn"
SIGNALLING = ("--preset", "smoke", "--env", "custom_envs:Signalling-v0")


def assert_same_run(a, b):
    assert metrics(a) == metrics(b)
    assert summary(a) | {"seconds": 0} == summary(b) | {"seconds": 0}


def saved_step(run):
    with checkpoint.load(run) as saved:
        return saved["step"]


def stop_at(main, monkeypatch, step, lesson, *flags, name="SIGINT"):
    with monkeypatch.context() as patch:
        patch.setenv("SIGNAL", name)
        patch.setenv("SIGNAL_AT", str(step))
        return main(lesson, *flags)


@slow_except("dqn", "recurrent_ppo")
def test_killed_then_terminated_then_resumed_equals_never_stopped(one, main, tmp_path):
    script, run = one.folder / "main.py", tmp_path / "a rün"
    steps = 4 * module(one.name, "main").PRESETS["smoke"].steps
    flags = ("--preset", "smoke", "--steps", steps, "--evaluations", 10, "--seed", 3)
    assert main(one, *flags, "--out", "whole").code == 0

    process = start(script, *flags, "--out", run)
    wait_for((run / checkpoint.LATEST).exists, process)
    process.kill()
    process.communicate()
    killed_at = saved_step(run)
    assert 0 < killed_at < steps

    process = start(script, "--resume", run)
    wait_for(lambda: int(metrics(run)[-1]["step"]) > killed_at + steps / 10, process)
    process.terminate()
    output = process.communicate()[0]
    assert process.returncode == 128 + signal.SIGTERM
    assert killed_at < saved_step(run) < steps

    python(*shlex.split(output.splitlines()[-1])[1:])
    assert_same_run(run, tmp_path / "whole")


@slow_except("ppo")
def test_killed_at_random_moments_equals_never_stopped(one, main, tmp_path):
    """Any moment from the first file to the last: start-up, a step, a save, or the pictures."""
    script, run = one.folder / "main.py", tmp_path / "run"
    flags = ("--preset", "smoke", "--evaluations", 12, "--seed", 4)
    began = time.monotonic()
    assert main(one, *flags, "--out", "whole").code == 0
    span = time.monotonic() - began

    process = start(script, *flags, "--out", run)
    wait_for((run / "config.json").exists, process)
    for share in np.random.default_rng(list(one.name.encode())).random(4):
        time.sleep(share * span / 2)
        process.kill()
        assert "Traceback" not in process.communicate()[0]
        process = start(script, "--resume", run)
        process.stdout.readline()
    assert process.communicate() and process.returncode == 0
    assert_same_run(run, tmp_path / "whole")
    pictures = [{path.name for path in x.glob("[!.]*.[pg]*")} for x in (run, tmp_path / "whole")]
    assert pictures[0] == pictures[1]


@pytest.mark.parametrize(
    ("lesson", "flags"),
    [
        (DQN, ("--n-step", 3, "--num-envs", 3, "--dueling", "--double", "--capacity", 200)),
        ("PER/ranked", ("--alpha-end", 0, "--sort-every", 70, "--capacity", 200)),
        ("PER/proportional", ("--num-envs", 2, "--capacity", 200)),
    ],
)
def test_ctrl_c_saves_that_very_step(lesson, flags, main, monkeypatch, tmp_path):
    main(lesson, *SIGNALLING, *flags, "--out", "whole")
    stopped = stop_at(main, monkeypatch, 277, lesson, *SIGNALLING, *flags, "--out", "run")
    assert stopped.code == 130 and "--resume" in stopped.output
    assert (
        saved_step(tmp_path / "run") == 277 * run_folder.read_config(tmp_path / "run")["num_envs"]
    )
    assert main(lesson, "--resume", "run").code == 0
    assert_same_run(tmp_path / "run", tmp_path / "whole")


def test_a_run_with_no_checkpoint_starts_again_and_a_finished_one_stays(main, tmp_path):
    main(DQN, *SIGNALLING, "--out", "whole")
    (tmp_path / "run").mkdir()
    (tmp_path / "run/config.json").write_bytes((tmp_path / "whole/config.json").read_bytes())
    for _ in range(2):
        assert main(DQN, "--resume", "run").code == 0
        assert_same_run(tmp_path / "run", tmp_path / "whole")


@pytest.mark.parametrize("damage", ["truncated", "empty", "flipped"])
@pytest.mark.portable
def test_a_damaged_checkpoint_gives_way_to_the_one_before(damage, main, monkeypatch, tmp_path):
    main(DQN, *SIGNALLING, "--out", "whole")
    stop_at(main, monkeypatch, 600, DQN, *SIGNALLING, "--out", "run")
    path = tmp_path / "run" / checkpoint.LATEST
    data = path.read_bytes()
    half = len(data) // 2
    flipped = (
        data[:half] + bytes(255 - byte for byte in data[half : half + 300]) + data[half + 300 :]
    )
    path.write_bytes({"truncated": data[:half], "empty": b"", "flipped": flipped}[damage])
    result = main(DQN, "--resume", "run")
    assert result.code == 0 and "damaged" in result.output
    assert_same_run(tmp_path / "run", tmp_path / "whole")


def test_with_every_checkpoint_damaged_nothing_is_overwritten(main, tmp_path):
    main(DQN, *SIGNALLING, "--out", "run")
    before = metrics(tmp_path / "run")
    for path in (tmp_path / "run").glob("checkpoint*"):
        path.write_bytes(b"PK")
    result = main(DQN, "--resume", "run")
    assert result.code == 1 and "damaged" in result.output
    assert metrics(tmp_path / "run") == before


def test_a_full_disk_keeps_the_last_checkpoint(main, monkeypatch, tmp_path):
    main(DQN, *SIGNALLING, "--out", "whole")
    stop_at(main, monkeypatch, 300, DQN, *SIGNALLING, "--out", "run")

    def fill_the_disk(file, **arrays):
        file.write(b"PK, and then no more room")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", fill_the_disk)
        result = main(DQN, "--resume", "run")
    assert result.code == 1 and "No space left" in result.output
    assert saved_step(tmp_path / "run") == 300
    assert not list((tmp_path / "run").glob("*.partial"))
    main(DQN, "--resume", "run")
    assert_same_run(tmp_path / "run", tmp_path / "whole")


@pytest.mark.parametrize("lesson", [DQN, "PER/ranked", "PER/proportional"])
def test_nan_stops_the_run_and_keeps_a_finite_checkpoint(lesson, main, tmp_path):
    result = main(lesson, "--preset", "smoke", "--env", "custom_envs:Nan-v0", "--out", "run")
    assert result.code == 1 and "NaN or infinite at step 701," in result.output
    assert saved_step(tmp_path / "run") <= 700
    assert main(lesson, "--play", "run").code == 0


@pytest.mark.parametrize("lesson", [DQN, "policy_gradient/ppo"])
@pytest.mark.parametrize("part", [0, 1], ids=["observation", "reward"])
def test_one_nan_stops_that_step_and_the_mended_run_resumes(
    lesson, part, main, monkeypatch, tmp_path
):
    flags = (*SIGNALLING, "--num-envs", 1, "--steps", 600, "--evaluations", 2, "--eval-episodes", 1)
    main(lesson, *flags, "--out", "whole")
    signalling = sys.modules["custom_envs"].Signalling
    step = signalling.step

    def spoiled(env, action):
        outcome = list(step(env, action))
        outcome[part] = outcome[part] * (np.nan if env.left == -401 else 1)
        return tuple(outcome)

    with monkeypatch.context() as patch:
        patch.setattr(signalling, "step", spoiled)
        result = main(lesson, *flags, "--out", "run")
    assert result.code == 1 and "NaN or infinite at step 400," in result.output
    assert main(lesson, "--resume", "run").code == 0
    assert_same_run(tmp_path / "run", tmp_path / "whole")


@slow_except("dqn", "vmpo")
def test_with_torchs_own_adam_a_run_learns_the_same_and_resumes(one, main, monkeypatch, tmp_path):
    main(one, "--preset", "smoke", "--out", "ours")
    for name, loaded in list(sys.modules.items()):
        if (one.folder / f"{name}.py").exists() and hasattr(loaded, "Adam"):
            monkeypatch.setattr(loaded, "Adam", torch.optim.Adam)
    monkeypatch.delattr(Adam, "_step")
    main(one, "--preset", "smoke", "--out", "whole")
    for name, value in metrics(tmp_path / "ours")[0].items():
        assert float(metrics(tmp_path / "whole")[0][name]) == pytest.approx(float(value), rel=0.02)
    stop_after_the_first_evaluation(main, monkeypatch, one, "--preset", "smoke", "--out", "run")
    assert main(one, "--resume", "run").code == 0
    assert_same_run(tmp_path / "run", tmp_path / "whole")


def stop_after_the_first_evaluation(main, monkeypatch, *arguments):
    evaluate = Run._evaluate
    with monkeypatch.context() as patch:
        patch.setattr(Run, "_evaluate", lambda run: signal.raise_signal(2) or evaluate(run))
        assert main(*arguments).code == 130


def test_a_torch_scheduler_holds_and_resumes(main, monkeypatch, tmp_path):
    script, agent = module(DQN, "main"), module(DQN, "agent").Agent
    build = agent.__init__

    def with_scheduler(self, *arguments):
        build(self, *arguments)
        self.scheduler = torch.optim.lr_scheduler.StepLR(self.optimizer, 100, 0.5)
        monkeypatch.setattr(script, "set_learning_rate", lambda *_: self.scheduler.step())

    monkeypatch.setattr(agent, "__init__", with_scheduler)
    with pytest.warns(UserWarning, match="before `optimizer.step"):
        main(DQN, "--preset", "smoke", "--out", "whole")
        stop_after_the_first_evaluation(main, monkeypatch, DQN, "--preset", "smoke", "--out", "run")
        assert main(DQN, "--resume", "run").code == 0
    assert_same_run(tmp_path / "run", tmp_path / "whole")
    with checkpoint.load(tmp_path / "run") as saved:
        _, (group,), _ = dict(saved["tracked"][1])["agent"][1][1]["optimizer"][1]
    assert group["lr"] == 2e-3 * 0.5**4  # after 450 updates


def test_an_environment_that_ignores_its_seed_goes_on_with_new_episodes(main, tmp_path):
    flags = ("--preset", "smoke", "--env", "custom_envs:Unseeded-v0", "--n-step", 3)
    main(DQN, *flags, "--out", "run")
    (tmp_path / "run" / checkpoint.LATEST).unlink()
    result = main(DQN, "--resume", "run")
    assert result.code == 0 and "new episodes" in result.output
    with checkpoint.load(tmp_path / "run") as saved:
        memory = dict(saved["tracked"][1])["memory"][1][1]
        rows = np.array(memory["rows"][1])[: memory["size"]]
    assert (rows["observation"][:, 1] == rows["next_observation"][:, 1]).all()  # one episode each


@pytest.mark.portable
def test_two_processes_cannot_share_a_run(main, tmp_path):
    main(DQN, *SIGNALLING, "--out", "run")
    with run_folder.lock(tmp_path / "run"):
        script = find(DQN).folder / "main.py"
        assert "another process" in python(script, "--resume", tmp_path / "run", expect=1)


@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_seeds_stop_with_their_parent_and_resume(how, main, tmp_path):
    flags = (*SIGNALLING, "--steps", 6000, "--evaluations", 20)
    script = find(DQN).folder / "main.py"
    process = start(script, *flags, "--seed", 5, "--seeds", 2, "--out", tmp_path / "both")
    wait_for((tmp_path / "both/seed_5/metrics.csv").exists, process)
    process.send_signal(getattr(signal, how))
    process.communicate()
    assert not (tmp_path / "both/seed_5/summary.json").exists()

    python(script, "--resume", tmp_path / "both")
    main(DQN, *flags, "--seed", 6, "--out", "alone")
    assert_same_run(tmp_path / "both/seed_6", tmp_path / "alone")
    assert metrics(tmp_path / "both/seed_5") != metrics(tmp_path / "alone")
    assert len(summary(tmp_path / "both")["scores"]) == 2
    assert (tmp_path / "both/curve.png").exists()


@pytest.mark.parametrize(
    ("lesson", "env"), [("dqn", "unit_envs:Raffle"), ("ppo", "awkward_envs:Forbidding")]
)
def test_units_and_masks_resume_exactly(lesson, env, main, monkeypatch, tmp_path):
    flags = ("--preset", "smoke", "--env", f"{env}-v0", "--steps", 1_100)
    main(lesson, *flags, "--out", "whole")
    steps = Run.steps

    def interrupted(run):
        for step in steps(run):
            if step in (400, 800):
                signal.raise_signal(signal.SIGINT)
            yield step

    monkeypatch.setattr(Run, "steps", interrupted)
    codes = [main(lesson, *flags, "--out", "run").code]
    codes += [main(lesson, "--resume", "run").code for _ in range(2)]
    assert codes == [130, 130, 0]
    assert_same_run(tmp_path / "run", tmp_path / "whole")
