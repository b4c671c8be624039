"""`--seeds N`: one process for each seed, as many at a time as cores and RAM allow."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path

from tqdm import tqdm

from rlcourse import ram
from rlcourse.errors import UserError
from rlcourse.files import read_json
from rlcourse.reporting.tables import number
from rlcourse.settings import Settings
from rlcourse.storage import run_folder
from rlcourse.training import hardware, signals


def run_all(script: Path, folders: Mapping[Path, Settings]) -> None:
    waiting = [folder for folder in folders if not run_folder.is_finished(folder)]
    running: dict[Path, subprocess.Popen[bytes]] = {}
    logs: dict[Path, Path] = {}
    workers = min(map(at_a_time, set(folders.values())))
    top = os.path.commonpath([folder.parent for folder in folders])
    done = len(folders) - len(waiting)
    bar = tqdm(initial=done, total=len(folders), unit="seed", disable=None, leave=False)
    try:
        while waiting or running:
            if waiting and len(running) < workers:
                folder = waiting.pop(0)
                logs[folder] = _new_log(folder)
                running[folder] = _start(script, folder, folders[folder], logs[folder])
            time.sleep(0.05)
            for folder in [one for one, process in running.items() if process.poll() is not None]:
                _collect(folder, running.pop(folder), os.path.relpath(folder, top), logs[folder])
                bar.update()
    finally:
        bar.close()
        for process in running.values():
            assert process.stdin
            process.stdin.close()
        for process in running.values():
            process.wait()


def at_a_time(settings: Settings) -> int:
    processes = min(hardware.cores(), ram.available() // hardware.ram_per_process(settings))
    return max(1, processes // (settings.processes * max(1, settings.workers)))


def resume_flags(folder: Path, settings: Settings) -> list[str]:
    """For a child process. The parent has accepted this environment, and holds it to the same."""
    names = ("env", "device", "precision", "workers")
    chosen = [f"--{name}={getattr(settings, name)}" for name in names]
    return [f"--resume={folder}", *chosen]


def _new_log(folder: Path) -> Path:
    path = folder / "log.txt"
    try:
        path.unlink(missing_ok=True)
    except PermissionError:  # on Windows, while a viewer has it open
        return path.with_stem(f"log.{time.time_ns()}")
    return path


def _start(script: Path, folder: Path, settings: Settings, log: Path) -> subprocess.Popen[bytes]:
    with log.open("xb") as file:
        return subprocess.Popen(
            [sys.executable, str(script), *resume_flags(folder, settings)],
            stdin=subprocess.PIPE,
            stdout=file,
            stderr=file,
            env=os.environ | {signals.CHILD: "1", "PYTHONIOENCODING": "utf-8"},
            start_new_session=True,  # Ctrl-C reaches the parent alone, which passes it on once
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # the same on Windows
        )


def _collect(folder: Path, process: subprocess.Popen[bytes], name: str, log: Path) -> None:
    if process.returncode - 128 in (signal.SIGINT, signal.SIGTERM):
        raise signals.Stopped(process.returncode - 128)
    if process.returncode:
        lines = log.read_text("utf-8", errors="replace").splitlines()
        said = "\n".join(line for line in lines if not line.startswith("step "))
        raise UserError(f"{name} failed with exit code {process.returncode}:\n{said}")
    tqdm.write(f"{name}: score {number(read_json(folder / 'summary.json')['score'])}")
