"""Two real MPI ranks."""

import contextlib
import importlib.util
import os
import shlex
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from rlcourse.lesson import find
from rlcourse.storage import checkpoint
from rlcourse.training import mpi
from tests.harness import ROOT, metrics, python, start, summary, wait_for

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("mpi4py"), reason="no mpi4py")
SCRIPT = find("HER/robotic").folder / "main.py"
FLAGS = ("--preset", "smoke", "--env", "custom_envs:Point-v0", "--steps", 4000, "--evaluations", 8)
TWO = (*FLAGS, "--ranks", 2)


def under_mpiexec(count, *arguments):
    """As on a cluster: the user starts the ranks, and the script is not told how many."""
    command = [mpi.local_launcher(), "-n", count, sys.executable, *arguments]
    env = os.environ | {"PYTHONPATH": f"{ROOT}:{ROOT / 'tests'}"} | mpi.TRANSPORTS[sys.platform]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL}
    return subprocess.run(list(map(str, command)), env=env, text=True, timeout=180, **options)


def arrays(saved):
    if isinstance(saved, np.ndarray | checkpoint.StoredArray):
        return [np.array(saved).tobytes()]
    items = saved.values() if isinstance(saved, dict) else saved if isinstance(saved, list) else []
    return [array for item in items for array in arrays(item)]


def tracked(folder):
    with checkpoint.load(folder) as saved:
        things = dict(saved["tracked"][1])
        things["agent"][1][1].pop("repeater", None)  # its last action
        return {name: arrays(thing) for name, thing in things.items()}


def test_ranks_agree_on_units_that_only_training_shows(tmp_path):
    task = ("--env", "unit_envs:LateRiser-v0", "--env-kwargs", "continuous=True", "asleep=500")
    flags = (
        "--preset",
        "smoke",
        "--steps",
        2_400,
        "--num-envs",
        2,
        "--ranks",
        2,
        "--out",
        tmp_path,
    )
    python(find("ppo").folder / "main.py", *task, *flags)
    with checkpoint.load(tmp_path) as first, checkpoint.load(tmp_path / "rank_1") as second:
        assert first["units"]["reward_size"] == second["units"]["reward_size"] > 0
        assert list(first["units"]["stretch"]) == list(second["units"]["stretch"])
        assert all(first["units"]["stretch"])


def alive(processes):
    def running(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    psutil.wait_procs(list(filter(running, processes)), timeout=5)
    return list(filter(running, processes))


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks") / "whole"
    done = under_mpiexec(2, SCRIPT, *FLAGS, "--out", folder)
    assert done.returncode == 0 and done.stdout.count("verdict") == 1, done.stdout
    return folder


def test_ranks_share_weights_targets_and_normalizer_but_not_experience(whole, main):
    first, second = tracked(whole), tracked(whole / "rank_1")
    assert len(first["agent"]) > 20 and first["agent"] == second["agent"]
    assert first["memory"] != second["memory"]
    assert (summary(whole)["steps"], summary(whole)["updates"]) == (4000, 1950)
    assert "mean" in main("HER/robotic", "--play", whole).output


def test_ppos_ranks_share_weights_and_statistics_and_resume_exactly(tmp_path):
    script, run = find("ppo").folder / "main.py", tmp_path / "run"
    python(script, "--preset", "smoke", "--steps", 4096, "--ranks", 2, "--out", run)
    first, second = tracked(run), tracked(run / "rank_1")
    assert len(first["agent"]) > 20 and first["agent"] == second["agent"]
    assert first["scaler"][1:] == second["scaler"][1:] and first["rollout"] != second["rollout"]
    assert (summary(run)["steps"], summary(run)["updates"]) == (4096, 32)

    whole = metrics(run)
    (run / "rank_1" / checkpoint.LATEST).unlink()
    python(script, "--resume", run)
    assert metrics(run) == whole


def test_gradients_are_averaged_and_statistics_pooled(tmp_path):
    (tmp_path / "job.py").write_text(f"""
import sys
sys.path.insert(0, {str(SCRIPT.parent)!r})
import numpy as np, torch
from normalizer import Normalizer
from rlcourse import ranks
from rlcourse.training import mpi
with mpi.joined():
    a, b = torch.zeros(2, 3, requires_grad=True), torch.zeros(1, requires_grad=True)
    ((1.0 + ranks.rank) * a.sum() + 4.0 * ranks.rank * b.sum()).backward()
    ranks.average_gradients([a, b])
    assert a.grad.tolist() == [[1.5] * 3] * 2 and b.grad.tolist() == [2]
    normalizer = Normalizer(1)
    normalizer.update(np.array([[[0.0]], [[4.0], [4.0], [4.0]]][ranks.rank]))
    normalizer.recompute_stats()
    assert normalizer.mean[0] == 3 and not ranks.everyone(ranks.rank == 0)
    print("agreed")
""")
    done = under_mpiexec(2, tmp_path / "job.py")
    assert (done.returncode, done.stdout) == (0, "agreed\n")


@pytest.mark.slow
def test_ctrl_c_then_kill_then_resume_is_exact_and_nothing_listens(whole, tmp_path):
    run = tmp_path / "a rün"
    process = start(SCRIPT, *TWO, "--out", run)
    wait_for((run / "metrics.csv").exists, process)
    family = psutil.Process(process.pid).children(recursive=True)
    listening = [c for one in family for c in one.net_connections("inet") if c.status == "LISTEN"]
    process.send_signal(signal.SIGINT)
    output = process.communicate()[0]
    assert len(family) == 3 and not listening and not alive(family)
    assert process.returncode == 130 and "Traceback" not in output and output.count("--resume") == 1
    stopped_at = int(metrics(run)[-1]["step"])

    process = start(*shlex.split(output.splitlines()[-1])[1:])
    wait_for(lambda: int(metrics(run)[-1]["step"]) > stopped_at + 500, process)
    for one in [*psutil.Process(process.pid).children(recursive=True), process]:
        with contextlib.suppress(psutil.NoSuchProcess):
            one.kill()
    process.communicate()
    assert not (run / "summary.json").exists()
    if (run / "rank_1" / checkpoint.PREVIOUS).exists():  # as if killed between the two ranks' saves
        with checkpoint.load(run) as first, checkpoint.load(run / "rank_1") as second:
            in_step = first["step"] == second["step"]
        if in_step:
            (run / "rank_1" / checkpoint.LATEST).unlink(missing_ok=True)

    python(SCRIPT, "--resume", run)
    assert metrics(run) == metrics(whole) and summary(run)["score"] == summary(whole)["score"]


def test_a_rank_that_raises_ends_the_job(tmp_path):
    habit = {"ON_RANK": "1", "RAISE_AT": "200"}
    process = start(SCRIPT, *TWO, "--steps", 10**8, "--compile", "off", cwd=tmp_path, env=habit)
    output = process.communicate(timeout=120)[0]
    assert process.returncode not in (0, 130, 143) and "RuntimeError: the simulator broke" in output


@pytest.mark.slow
def test_a_rank_that_is_killed_fails_the_job_which_then_resumes(tmp_path):
    """Inside one Slurm task, whose variables must not reach the ranks."""
    habit = {"ON_RANK": "1", "SIGNAL": "SIGKILL", "SIGNAL_AT": "300"}
    task = {"PMIX_RANK": "0", "PMIX_NAMESPACE": "slurm.pmix.1.0", "SLURM_STEP_NUM_TASKS": "1"}
    flags = (*TWO, "--steps", 800, "--compile", "off", "--out", tmp_path)
    output = python(SCRIPT, *flags, env=habit | task, expect=1, timeout=120)
    assert "Traceback" not in output and not (tmp_path / "summary.json").exists()
    python(*shlex.split(output.splitlines()[-1])[1:])
    assert summary(tmp_path)["steps"] == 800


@pytest.mark.slow
@pytest.mark.parametrize("rank", ["0", "1"])
def test_a_segmentation_fault_in_either_rank_ends_every_process(rank, tmp_path):
    habit = {"ON_RANK": rank, "SIGNAL": "SIGSEGV", "SIGNAL_AT": "300"}
    process = start(SCRIPT, *TWO, "--compile", "off", "--out", tmp_path, env=habit)
    wait_for((tmp_path / "rank_1").exists, process)
    family = psutil.Process(process.pid).children(recursive=True)
    output = process.communicate(timeout=120)[0]
    assert process.returncode == 1 and "--resume" in output.splitlines()[-1]
    assert not alive(family)


def test_a_job_that_ends_early_is_an_error_even_if_its_launcher_says_0(main, monkeypatch):
    monkeypatch.setattr(mpi, "run_locally", lambda *_: 0)  # as after a rank is killed
    result = main("ppo", "--preset", "smoke", "--ranks", 2)
    assert result.code == 1 and "--resume" in result.output


def test_macos_is_not_asked_for_shared_memory_providers_that_it_lacks(monkeypatch, capfd, tmp_path):
    script = tmp_path / "show.py"
    script.write_text("import os; print(os.getenv('FI_PROVIDER'), os.getenv('FI_TCP_IFACE'))")
    monkeypatch.setattr(mpi, "sys", SimpleNamespace(platform="darwin", executable=sys.executable))
    assert mpi.run_locally(1, script) == 0 and capfd.readouterr().out == "None lo0\n"


def test_a_rank_that_finishes_no_episode_makes_both_wait_and_either_can_stop_the_job(tmp_path):
    habit = {"ON_RANK": "1", "ENDLESS": "420", "SIGNAL": "SIGTERM", "SIGNAL_AT": "580"}
    output = python(SCRIPT, *TWO, "--evaluations", 1, "--out", tmp_path, env=habit, expect=143)
    assert "--resume" in output
    with checkpoint.load(tmp_path) as saved:  # cycles at 450, 500, 550 and 600 steps of each rank
        assert (saved["step"], saved["updates"]) == (1200, 2 * 4 * 25)


def test_another_number_of_ranks_is_refused(whole, main):
    assert "started on 2 rank(s)" in main("HER/robotic", "--resume", whole, "--ranks", 1).output
    done = under_mpiexec(3, SCRIPT, "--resume", whole)
    assert (
        done.returncode and "started on 2 rank(s)" in done.stdout and "Traceback" not in done.stdout
    )


def test_one_process_needs_no_mpi(main, monkeypatch):
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    assert main("HER/robotic", *FLAGS, "--steps", 300).code == 0
    monkeypatch.setenv("PMI_SIZE", "2")
    assert "pip install mpi4py mpich" in main("HER/robotic", *FLAGS).output


def test_a_run_with_a_ranks_folder_missing_is_left_alone(whole, tmp_path):
    run = shutil.copytree(whole, tmp_path / "run", ignore=shutil.ignore_patterns("rank_1"))
    assert "no whole checkpoint" in python(SCRIPT, "--resume", run, expect=1)
    assert metrics(run) == metrics(whole) and tracked(run) == tracked(whole)


def test_ctrl_c_reaches_the_ranks_of_a_seed(tmp_path):
    process = start(
        SCRIPT,
        *TWO,
        "--steps",
        10**6,
        "--compile",
        "off",
        "--evaluations",
        2000,
        "--seeds",
        1,
        "--out",
        tmp_path,
    )
    wait_for((tmp_path / "seed_0/metrics.csv").exists, process)
    family = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)
    assert process.returncode == 130 and not alive(family)
