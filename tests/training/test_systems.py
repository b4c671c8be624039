"""Machines unlike this one: Windows, macOS, containers, clusters, old GPUs and older CPUs."""

import os
import re
import shutil
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import torch
from filelock import FileLock

from rlcourse import cgroups, errors, files, ram
from rlcourse.errors import UserError
from rlcourse.lesson import find
from rlcourse.storage import checkpoint, run_folder
from rlcourse.training import hardware, parallel_seeds
from tests.harness import (
    ROOT,
    every_training_lesson,
    metrics,
    module,
    python,
    start,
    summary,
    wait_for,
)

pytestmark = pytest.mark.portable
DQN, SMOKE = "DQN/dqn", ("--preset", "smoke")
SIGNALLING = (*SMOKE, "--env", "custom_envs:Signalling-v0", "--steps", 400)
GB = 10**9


def stopped_at(step, main, monkeypatch, *flags):
    with monkeypatch.context() as patch:
        patch.setenv("SIGNAL", "SIGINT")
        patch.setenv("SIGNAL_AT", str(step))
        result = main(DQN, *flags)
    assert result.code == 130, result.output
    return result


class OtherProgram:
    """Keeps files open. Off Windows, `os` is made to refuse what Windows would."""

    def __init__(self, monkeypatch):
        self.paths, self.opened = set(), ExitStack()
        if os.name != "nt":
            for name in ("replace", "unlink"):
                monkeypatch.setattr(os, name, self._refusing(getattr(os, name)))

    def _refusing(self, function):
        def call(*paths, **options):
            if self.paths & {Path(path).resolve() for path in paths}:
                raise PermissionError(13, "Access is denied")
            return function(*paths, **options)

        return call

    def open(self, *paths):
        for path in paths:
            self.paths.add(path.resolve())
            self.opened.enter_context(path.open("rb"))

    def close(self):
        self.paths.clear()
        self.opened.close()


@pytest.fixture
def viewer(monkeypatch):
    monkeypatch.setattr(files, "RETRY_SECONDS", 0)
    program = OtherProgram(monkeypatch)
    yield program
    program.close()


def test_a_run_goes_on_while_its_files_are_open_and_loses_nothing(
    main, viewer, monkeypatch, tmp_path
):
    run, whole = tmp_path / "run [1]", tmp_path / "whole"
    main(DQN, *SIGNALLING, "--out", whole)
    stopped_at(150, main, monkeypatch, *SIGNALLING, "--out", run)
    shutil.copy(whole / "curve.png", run)
    viewer.open(run / "metrics.csv", run / checkpoint.LATEST, run / "curve.png")

    output = stopped_at(220, main, monkeypatch, "--resume", run).output
    assert output.count("metrics.csv open") == 1
    with checkpoint.load(run) as saved:
        assert saved["step"] > 300
    result = main(DQN, "--resume", run)
    assert result.code == 0 and summary(run)["score"] == summary(whole)["score"]
    assert len(metrics(run)) == 1 and run_folder.read_curve(run) == run_folder.read_curve(whole)

    viewer.close()
    advice = re.findall(r"note: (.+) is out of date.*replace it with (\S+),", result.output)
    assert len(advice) == 3
    for stale, newest in advice:
        (run / newest).replace(stale)
    assert metrics(run) == metrics(whole) and not list(run.glob("*pending*"))
    with checkpoint.load(run) as saved:
        assert saved["step"] == 400


def test_a_file_is_written_once_it_is_closed_even_if_its_stand_in_was_opened_too(viewer, tmp_path):
    path = tmp_path / "summary.json"
    files.write_json(path, {"version": 0})
    for version in range(1, 13):
        viewer.open(*tmp_path.iterdir())
        files.write_json(path, {"version": version})
        assert files.read_json(path) == {"version": version}
    viewer.close()
    viewer.open(tmp_path / "summary.pending3.json")
    files.finish_pending(tmp_path)
    assert files.read_json(path) == {"version": 12}
    viewer.close()
    files.write_text(path, "last")
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "last"


def test_a_scanner_that_soon_lets_go_is_waited_for(viewer, monkeypatch, tmp_path, capsys):
    path, old = tmp_path / "new.npz", tmp_path / "old.npz"
    path.write_text("1")
    viewer.open(path)
    monkeypatch.setattr(files, "time", SimpleNamespace(sleep=lambda _: viewer.close()))
    with files.write_atomically(path, keep_old_as=old) as file:
        file.write(b"2")
    assert (old.read_text(), path.read_text(), capsys.readouterr().err) == ("1", "2", "")


@pytest.mark.slow
def test_seeds_finish_and_resume_while_a_log_is_open(main, viewer, tmp_path):
    """On Windows, this lesson's SciPy cannot load while a thread reads standard input."""
    script = find("PER/proportional").folder / "main.py"
    python(script, *SMOKE, "--seeds", 2, "--out", tmp_path, timeout=300)
    scores = summary(tmp_path)["scores"]
    (tmp_path / "seed_1/summary.json").unlink()
    viewer.open(tmp_path / "seed_1/log.txt", tmp_path / "seed_1/metrics.csv")
    result = main("PER/proportional", "--resume", tmp_path)
    assert result.code == 0 and len(scores) == 2 and summary(tmp_path)["scores"] == scores


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--workers", 2), ("--seeds", 1)], ids=str)
def test_killed_and_resumed_equals_never_stopped(flags, main, tmp_path):
    script, run = find("ppo").folder / "main.py", tmp_path / "a rün"
    common = (*SMOKE, "--steps", 40_960, "--evaluations", 20, "--compile", "off")
    own = run / "seed_0" if "--seeds" in flags else run
    assert main("ppo", *common, "--out", "whole").code == 0
    process = start(script, *common, *flags, "--out", run)
    wait_for((own / checkpoint.PREVIOUS).exists, process)
    process.kill()
    process.communicate(timeout=120)  # its workers share the pipe, so they have gone too
    if own != run:
        with FileLock(own / ".lock", timeout=120):  # a seed saves and stops when its parent dies
            assert "Traceback" not in (own / "log.txt").read_text("utf-8")
    assert not (own / "summary.json").exists()
    python(script, "--resume", run)
    assert metrics(own) == metrics(tmp_path / "whole")


@pytest.mark.slow
def test_a_worker_that_dies_ends_the_run_with_one_message(tmp_path):
    flags = (*SMOKE, "--env", "custom_envs:Dying-v0", "--workers", 2)
    output = python(find("ppo").folder / "main.py", *flags, cwd=tmp_path, expect=1, timeout=120)
    assert "has died" in output and "Traceback" not in output


@pytest.fixture
def machine(monkeypatch, tmp_path_factory):
    """64 cores and 1,000 GB, with the control groups that a test describes."""
    root = tmp_path_factory.mktemp("cgroups")
    monkeypatch.setattr(cgroups, "MEMBERSHIPS", root / "memberships")
    monkeypatch.setattr(cgroups, "MOUNT", root)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1000 * GB))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)

    def describe(contents):
        for name, content in contents.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(f"{content}\n")

    return describe


DOCKER = {
    "memberships": "0::/",
    "memory.max": 4 * GB,
    "memory.current": 3 * GB,
    "memory.stat": f"anon {GB}\nactive_file {GB}\ninactive_file {GB}",
    "cpu.max": "250000 100000",
}
OLD_DOCKER = {  # version 1 names the host's group, and mounts it as the root
    "memberships": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n0::/",
    "memory/memory.limit_in_bytes": 4 * GB,
    "memory/memory.usage_in_bytes": 3 * GB,
    "memory/memory.stat": f"inactive_file 5\ntotal_inactive_file {2 * GB}",
    "cpu,cpuacct/cpu.cfs_quota_us": 100_000,
    "cpu,cpuacct/cpu.cfs_period_us": 50_000,
}
SLURM = {  # the limit is on the job, above the task's own group
    "memberships": "0::/job_7/step_0",
    "job_7/memory.max": 4 * GB,
    "job_7/memory.current": GB,
    "job_7/cpu.max": "50000 100000",
    "job_7/step_0/memory.max": "max",
    "job_7/step_0/memory.current": GB,
    "job_7/step_0/cpu.max": "max 100000",
}
UNLIMITED = OLD_DOCKER | {
    "memory/memory.limit_in_bytes": 9223372036854771712,
    "cpu,cpuacct/cpu.cfs_quota_us": -1,
}


@pytest.mark.parametrize(
    ("groups", "gigabytes", "cores"),
    [(DOCKER, 3, 2), (OLD_DOCKER, 3, 2), (SLURM, 3, 1), (UNLIMITED, 1000, 64), ({}, 1000, 64)],
)
def test_limits_count_the_containers_memory_and_cores(groups, gigabytes, cores, machine):
    machine(groups)
    assert (ram.available(), hardware.cores()) == (gigabytes * GB, cores)


def test_a_container_limits_batches_buffers_and_seeds(machine, main, monkeypatch):
    machine(DOCKER)
    for flags in [("--capacity", 10**8), ("--capacity", 10**7, "--batch-size", 4 * 10**6)]:
        result = main(DQN, "--steps", 10**8, *flags)
        assert result.code == 1 and f"3.0 GB is free. Lower {flags[-2]}" in result.output
    monkeypatch.setattr(ram, "per_process", lambda: GB // 2)
    config = module(DQN, "config").Config(device="cpu")
    assert parallel_seeds.at_a_time(config) == 2
    assert parallel_seeds.at_a_time(replace(config, batch_size=2 * 10**6)) == 1


@every_training_lesson
def test_a_huge_batch_is_refused_however_large_the_machine(one, machine, main, tmp_path):
    config = module(one.name, "config").Config
    names = ("batch_size", "minibatch_size", "capacity", "rollout")
    flags = [f"--{name.replace('_', '-')}=10000000" for name in names if hasattr(config, name)]
    result = main(one, *flags)
    assert result.code == 1 and re.search(r"GB of RAM.* Lower --|--rollout must", result.output)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@every_training_lesson
def test_no_presets_batch_is_refused_on_a_laptop(one, machine):
    machine(DOCKER)
    for preset in module(one.name, "config").PRESETS.values():
        if not preset.env.startswith("dm_control/"):
            hardware.require_room_for_updates(replace(preset, device="cpu"))


def test_a_bfloat16_run_goes_on_in_float32_only_where_it_must(main, monkeypatch):
    stopped_at(150, main, monkeypatch, *SIGNALLING, "--precision", "bfloat16", "--out", "run")
    for has, flags, expected in [
        (True, (), True),
        (False, (), False),
        (False, ("--precision", "bfloat16"), True),
        (True, ("--precision", "float32"), False),
    ]:
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda has=has: {"amx_bf16": has})
        output = stopped_at(55, main, monkeypatch, "--resume", "run", *flags).output
        assert ("eager, bfloat16" in output) == expected
        assert ("goes on in float32" in output) == (not has and not flags)


def test_a_gpu_is_chosen_only_if_it_works(monkeypatch, capsys):
    large = module(DQN, "config").Config(hidden=(1024, 1024), compile="off")
    ones, works = torch.ones, True

    def on_gpu(*shape, device):
        if not works:
            raise RuntimeError("CUDA error: no kernel image is available\nFor debugging, ...")
        return ones(*shape)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", on_gpu)
    assert hardware.settle(large).device == "cuda"
    works = False
    assert hardware.settle(large).device == "cpu" and "no kernel image" in capsys.readouterr().err
    with pytest.raises(UserError, match=r"no kernel image is available'; use cpu"):
        hardware.settle(replace(large, device="cuda"))


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ("PMIX_RANK=0", "--steps must be"),
        ("PMIX_RANK=0 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 SLURM_NTASKS=8", "--steps must be"),
        ("SLURM_PROCID=0 SLURM_NTASKS=8", "--steps must be"),  # the batch script itself
        ("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=8 SLURM_PTY_PORT=1", "--steps must be"),
        ("OMPI_COMM_WORLD_SIZE=1 SLURM_STEP_NUM_TASKS=8", "--steps must be"),
        ("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=8", "srun --mpi=pmi2"),
        ("SLURM_PROCID=5 SLURM_STEP_NUM_TASKS=8", "srun --mpi=pmi2"),
        ("PMIX_RANK=0 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=8", "pip install mpi4py"),
        ("PMI_SIZE=8 SLURM_STEP_NUM_TASKS=1", "pip install mpi4py"),
    ],
)
def test_one_slurm_task_is_a_plain_run_and_several_are_never_separate_runs(
    variables, message, main, monkeypatch
):
    """Only a plain run gets as far as reading its flags."""
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    for pair in variables.split():
        monkeypatch.setenv(*pair.split("="))
    assert message in main("ppo", "--steps", 0).output


def test_ranks_that_mpi_does_not_connect_are_refused(main, monkeypatch):
    alone = SimpleNamespace(MPI=SimpleNamespace(COMM_WORLD=SimpleNamespace(rank=0, size=1)))
    monkeypatch.setitem(sys.modules, "mpi4py", alone)
    monkeypatch.setenv("PMIX_RANK", "0")
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "8")
    assert "started 8 ranks and mpi4py sees 1" in main("ppo", *SMOKE).output


def test_a_printed_windows_command_does_not_begin_with_a_quote(monkeypatch):
    """PowerShell would read it as a string, and cmd knows no `&` to say otherwise."""
    monkeypatch.setattr(errors, "os", SimpleNamespace(name="nt"))
    printed = errors.command(r"C:\Users\Ada King\python.exe", "--resume", r"C:\my runs")
    assert printed == r'C:\Users\"Ada King"\python.exe --resume "C:\my runs"'


def test_the_readme_gives_powershell_the_same_commands_without_chaining():
    page = (ROOT / "README.md").read_text("utf-8")
    windows = "".join(re.findall(r"```powershell\n(.*?)```", page, re.S)).replace("\\", "/")
    assert "&&" not in windows and "activate" not in windows.lower()  # scripts are disabled
    for line in re.findall(r"^python3 .*", page, re.M):
        for part in line.split(" && "):
            assert part.partition(" ")[2] in windows
