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

from rlcourse import ranks
from rlcourse.errors import UserError, missing_package
from rlcourse.training import signals

LAUNCHER_VARIABLES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "PMIX_RANK")
# Local ranks write straight to our terminal. The launcher's relay is no terminal for the progress
# bar, and it hangs up at the first letter outside ASCII.
STREAMS = "RLCOURSE_STREAMS"


@contextmanager
def joined() -> Iterator[None]:
    """Join the job if mpiexec started this process. If this rank then fails, end them all."""
    for number, stream in enumerate(os.environ.pop(STREAMS, "").split(), 1):
        os.dup2(int(stream), number)
    if any(name in os.environ for name in LAUNCHER_VARIABLES) and os.environ.get("PMI_SIZE") != "1":
        try:
            from mpi4py import MPI
        except (ImportError, RuntimeError):  # the second is mpi4py finding no MPI library
            raise missing_package("running under mpiexec", "mpi4py", "mpich") from None
        ranks.join(MPI.COMM_WORLD)
        started = os.environ.get("OMPI_COMM_WORLD_SIZE") or os.environ.get("PMI_SIZE") or ranks.size
        if int(started) != ranks.size:
            raise UserError(
                f"mpiexec started {started} ranks and mpi4py sees {ranks.size}: they are from different"
                " MPI libraries. On a cluster, uninstall the mpich wheel."
            )
    if ranks.size == 1:
        yield
        return
    signals.defer_always()  # a rank that left on its own would keep the others waiting for ever
    if ranks.rank:
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115
    try:
        yield
    except UserError as error:
        print(f"error: {error}", file=sys.stderr, flush=True)
        MPI.COMM_WORLD.Abort(1)
    except SystemExit as leaving:
        if leaving.code not in (128 + signal.SIGINT, 128 + signal.SIGTERM):  # the agreed stops
            print(f"rank {ranks.rank} exited: {leaving.code}", file=sys.stderr, flush=True)
            MPI.COMM_WORLD.Abort(1 if leaving.code else 0)
        raise
    except Exception:
        traceback.print_exc()
        MPI.COMM_WORLD.Abort(1)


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
    variables = {"UCX_TLS": "self,sm", "FI_PROVIDER": "shm", signals.CHILD: "1"}
    job = subprocess.Popen(
        [local_launcher(), "-n", str(count), sys.executable, str(script), *flags],
        stdin=subprocess.PIPE,
        env=os.environ | variables | {STREAMS: " ".join(map(str, streams))},
        pass_fds=streams,
        start_new_session=True,  # the launcher would answer Ctrl-C by killing its ranks
    )
    assert job.stdin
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
        job.terminate()
