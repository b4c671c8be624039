"""Starting the ranks of an MPI job on this machine, and joining a job that mpiexec started."""

import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from rlcourse import ranks
from rlcourse.errors import UserError, missing_package
from rlcourse.training import signals

# How the names begin of the variables through which a launcher tells MPI about its job.
LAUNCHER_VARIABLES = ("PMI_", "PMIX_", "OMPI_COMM_WORLD_")
# What keeps local ranks off the network. mpich's wheel for macOS has no UCX and no shm provider.
TRANSPORTS = {
    "linux": {"UCX_TLS": "self,sm", "FI_PROVIDER": "shm"},
    "darwin": {"FI_TCP_IFACE": "lo0", "FI_SOCKETS_IFACE": "lo0"},
}
# Local ranks write straight to our terminal. The launcher's relay is no terminal for the progress
# bar, and it hangs up at the first letter outside ASCII.
STREAMS = "RLCOURSE_STREAMS"


@contextmanager
def joined() -> Iterator[None]:
    """Join the job if mpiexec started this process. If this rank then fails, end them all."""
    for number, stream in enumerate(os.environ.pop(STREAMS, "").split(), 1):
        os.dup2(int(stream), number)
    started = _tasks_started()
    if started == 1:
        yield
        return
    world = _world(started)
    ranks.join(world)
    signals.defer_always()  # a rank that left on its own would keep the others waiting for ever
    if ranks.rank:
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115
    try:
        yield
    except UserError as error:
        print(f"error: {error}", file=sys.stderr, flush=True)
        world.Abort(1)
    except SystemExit as leaving:
        if leaving.code not in (128 + signal.SIGINT, 128 + signal.SIGTERM):  # the agreed stops
            print(f"rank {ranks.rank} exited: {leaving.code}", file=sys.stderr, flush=True)
            world.Abort(1 if leaving.code else 0)
        raise
    except Exception:
        traceback.print_exc()
        world.Abort(1)


def _tasks_started() -> int:
    """How many copies of this command a launcher started, or at least, if it does not say."""
    names = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"]
    if "SLURM_PTY_PORT" not in os.environ:  # what is typed in `srun --pty bash` runs once
        names.append("SLURM_STEP_NUM_TASKS")  # SLURM_NTASKS is set in a batch script too
    if sizes := [os.environ[name] for name in names if os.environ.get(name)]:
        return int(sizes[0])
    return 1 + int(os.environ.get("PMIX_RANK") or os.environ.get("SLURM_PROCID") or 0)


def _world(started: int) -> Any:
    if not any(name.startswith(LAUNCHER_VARIABLES) for name in os.environ):
        raise UserError(
            "srun started several tasks without MPI, so each would be a separate run. For one run"
            " over all of them, use srun --mpi=pmi2 or --mpi=pmix, whichever your MPI needs. For"
            " several seeds, use srun -n 1 --cpus-per-task N, and --seeds N."
        )
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError):  # the second is mpi4py finding no MPI library
        raise missing_package("running over several ranks", "mpi4py", "mpich") from None
    if MPI.COMM_WORLD.size < started:
        raise UserError(
            f"the launcher started {started} ranks and mpi4py sees {MPI.COMM_WORLD.size}: they are"
            " from different MPI libraries. On a cluster, uninstall the mpich wheel."
        )
    return MPI.COMM_WORLD


def local_launcher() -> str:
    """mpich's launcher for one machine. Unlike plain mpiexec, it listens on no network address."""
    places = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    launcher = shutil.which("mpiexec.gforker", path=places)
    if os.name == "nt":
        raise UserError("on Windows, start the ranks with MS-MPI: mpiexec -n N python main.py")
    if not launcher or importlib.util.find_spec("mpi4py") is None:
        raise missing_package("--ranks", "mpi4py", "mpich")
    return launcher


def run_locally(count: int, script: Path, *flags: str) -> int:
    """Run the script as `count` ranks on this machine, and return the job's exit code."""
    streams = os.dup(1), os.dup(2)
    variables = {k: v for k, v in os.environ.items() if not k.startswith(LAUNCHER_VARIABLES)}
    variables |= TRANSPORTS.get(sys.platform, {})
    job = subprocess.Popen(
        [local_launcher(), "-n", str(count), sys.executable, str(script), *flags],
        stdin=subprocess.PIPE,
        env=variables | {signals.CHILD: "1", STREAMS: " ".join(map(str, streams))},
        pass_fds=streams,
        start_new_session=True,  # the launcher would answer Ctrl-C by killing its ranks
    )
    assert job.stdin
    for stream in streams:
        os.close(stream)
    try:
        while job.poll() is None:  # wait() would sleep through a stop that --seeds passes on
            time.sleep(0.05)
        return job.returncode
    except signals.Stopped:
        job.stdin.close()  # rank 0 takes that as a request to save and stop
        with suppress(signals.Stopped):
            job.wait()
        raise
    finally:
        job.stdin.close()  # ranks that have outlived their launcher stop too
        job.terminate()
