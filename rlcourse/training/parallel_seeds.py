"""`--seeds N`: one process for each seed, as many at a time as cores and RAM allow."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path

import psutil
from tqdm import tqdm

from rlcourse import ram
from rlcourse.errors import UserError
from rlcourse.files import read_json
from rlcourse.reporting.tables import number
from rlcourse.settings import Settings
from rlcourse.storage import run_folder
from rlcourse.training import signals


def run_all(script: Path, folders: Mapping[Path, Settings]) -> None:
    waiting = [folder for folder in folders if not run_folder.is_finished(folder)]
    running: dict[Path, subprocess.Popen[bytes]] = {}
    cores_each = max(one.processes * max(1, one.workers) for one in folders.values())
    workers = max(1, _workers() // cores_each)
    top = os.path.commonpath([folder.parent for folder in folders])
    done = len(folders) - len(waiting)
    bar = tqdm(initial=done, total=len(folders), unit="seed", disable=None, leave=False)
    try:
        while waiting or running:
            if waiting and len(running) < workers:
                folder = waiting.pop(0)
                running[folder] = _start(script, folder, folders[folder])
            time.sleep(0.05)
            for folder in [one for one, process in running.items() if process.poll() is not None]:
                _collect(folder, running.pop(folder), os.path.relpath(folder, top))
                bar.update()
    finally:
        bar.close()
        for process in running.values():
            assert process.stdin
            process.stdin.close()
        for process in running.values():
            process.wait()


def _workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min(cores or 1, psutil.virtual_memory().available // ram.per_process()))


def resume_flags(folder: Path, settings: Settings) -> list[str]:
    """For a child process. The parent has accepted this environment, and holds it to the same."""
    chosen = [f"--{name}={getattr(settings, name)}" for name in ("env", "device", "workers")]
    return [f"--resume={folder}", *chosen]


def _start(script: Path, folder: Path, settings: Settings) -> subprocess.Popen[bytes]:
    (folder / "log.txt").unlink(missing_ok=True)
    with (folder / "log.txt").open("xb") as log:
        return subprocess.Popen(
            [sys.executable, str(script), *resume_flags(folder, settings)],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env=os.environ | {signals.CHILD: "1", "PYTHONIOENCODING": "utf-8"},
            start_new_session=True,  # Ctrl-C reaches the parent alone, which passes it on once
        )


def _collect(folder: Path, process: subprocess.Popen[bytes], name: str) -> None:
    if process.returncode - 128 in (signal.SIGINT, signal.SIGTERM):
        raise signals.Stopped(process.returncode - 128)
    if process.returncode:
        log = (folder / "log.txt").read_text("utf-8", errors="replace").splitlines()
        said = "\n".join(line for line in log if not line.startswith("step "))
        raise UserError(f"{name} failed with exit code {process.returncode}:\n{said}")
    tqdm.write(f"{name}: score {number(read_json(folder / 'summary.json')['score'])}")
