"""Run Python as a user would, on one thread, and see what it costs."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

from rlcourse.errors import UserError
from tools import ROOT

ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false",
    "JAX_PLATFORMS": "cpu",
}


@dataclass
class Cost:
    output: str = ""
    seconds: float = 0.0
    first_step: float = 0.0  # seconds to the first progress line
    megabytes: float = 0.0  # the most RAM seen, without that of child processes


def execute(*arguments: object, **variables: str) -> Cost:
    cost, started = Cost(), time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        process = psutil.Popen(
            [sys.executable, *map(str, arguments)],
            cwd=scratch,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": str(ROOT)} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        threading.Thread(target=_watch_ram, args=(process, cost), daemon=True).start()
        for line in process.stdout:
            cost.output += line
            if line.startswith("step ") and not cost.first_step:
                cost.first_step = time.perf_counter() - started
        if process.wait():
            raise UserError(f"{arguments} failed:\n{cost.output}")
        cost.seconds = time.perf_counter() - started
    return cost


def _watch_ram(process: psutil.Process, cost: Cost) -> None:
    with suppress(psutil.NoSuchProcess):
        while True:
            cost.megabytes = max(cost.megabytes, process.memory_info().rss / 1e6)
            time.sleep(0.1)
