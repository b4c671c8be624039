"""Fit a run to this machine: its device, whether it compiles, and the packages that it needs."""

import importlib.util
import math
import os
from collections.abc import Container
from dataclasses import replace
from itertools import pairwise
from typing import Literal, TypeVar

import torch

from rlcourse import cgroups, ram
from rlcourse.envs.adapter import Env
from rlcourse.errors import UserError, missing_package, note
from rlcourse.fast import compiler, libraries
from rlcourse.settings import Settings, flag

Config = TypeVar("Config", bound=Settings)

# Compiling saves about 0.3 ms an update, and costs half a minute once and two seconds after that.
# The choice ignores what is in the cache, or the same command would not give the same run twice.
UPDATES_WORTH_COMPILING = 50_000
# Below this many multiplications in a forward pass, a CPU is done before a GPU has started.
WORK_WORTH_A_GPU = 30_000_000
# Below this, converting costs more than it saves. A compiled update converts more cheaply.
WORK_WORTH_BFLOAT16 = {"on": 2_000_000, "off": 10_000_000}
# Above this, the time is all in the libraries' kernels, which compiling does not improve.
WORK_TOO_LARGE_TO_GAIN = 200_000_000
# Below this, calling oneDNN costs more than its quicker products save.
WORK_WORTH_ONEDNN = 10_000_000
WORK_PER_PIXEL = 300  # in the Nature network
# What an update holds at its peak for each row of its batch: activations, and their gradients.
BYTES_PER_UNIT, BYTES_PER_PIXEL, BYTES_PER_ROW = 8, 12, 100
SEQUENCE_FACTOR = 6  # a model that is unrolled in time holds at least this many times more
LARGE_UPDATE_BYTES = 10**9


def settle(settings: Config) -> Config:
    """Replace each `auto` with a choice, and refuse what this machine cannot do."""
    if settings.tensorboard and importlib.util.find_spec("tensorboard") is None:
        raise missing_package("--tensorboard", "tensorboard")
    work = _work(settings)
    settings = replace(settings, device=_device(settings.device, work))

    if settings.compile == "on" and not settings.compiles:
        note("this lesson's update cannot be made into one graph: it runs eagerly")
        settings = replace(settings, compile="off")
    if settings.compile == "on" and not _can_compile(settings):
        raise UserError("--compile on needs a C++ compiler and none was found; use --compile off")
    if settings.compile == "auto":
        overhead_counts = work < WORK_TOO_LARGE_TO_GAIN
        pays = overhead_counts and settings.planned_updates() >= UPDATES_WORTH_COMPILING
        possible = settings.compiles and settings.device == "cpu" and compiler.available()
        settings = replace(settings, compile="on" if pays and possible else "off")
    if settings.precision == "auto":
        pays = _has_bfloat16(settings) and work > WORK_WORTH_BFLOAT16[settings.compile]
        settings = replace(settings, precision="bfloat16" if pays else "float32")
    return settings


def _device(asked: str, work: int) -> Literal["cpu", "cuda"]:
    if asked == "cpu" or (asked == "auto" and work <= WORK_WORTH_A_GPU):
        return "cpu"
    present = torch.cuda.is_available()
    problem = _gpu_failure() if present else "there is none"
    if not problem:
        return "cuda"
    if asked == "cuda":
        raise UserError(f"--device cuda needs a GPU that torch can use, and {problem}; use cpu")
    if present:
        note(f"training on the CPU: there is a GPU, but {problem}")
    return "cpu"


def _gpu_failure() -> str | None:
    """torch counts a GPU as available even if this build has no kernels for it."""
    try:
        ones = torch.ones(1, 1, 4, 4, device="cuda")
        torch.conv2d(ones @ ones, ones).item()  # torch's own kernels, cuBLAS and cuDNN
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        first_line = str(error).strip().partition("\n")[0]
        return f"it fails with {first_line!r}"
    return None


def _has_bfloat16(settings: Settings) -> bool:
    features = torch.cpu.get_capabilities() if settings.device == "cpu" else {}
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def _can_compile(settings: Settings) -> bool:
    return settings.device == "cuda" or compiler.available()


def _work(settings: Settings) -> int:
    """Roughly, the multiplications in a forward pass over one batch."""
    workload = settings.workload()
    if pixels := _pixels(settings):
        return WORK_PER_PIXEL * pixels * workload.rows
    return sum(a * b for a, b in pairwise(workload.hidden or ())) * workload.rows


def _pixels(settings: Settings) -> int:
    """The numbers in an observation, if it is an image."""
    if not settings.images:
        return 0
    env = Env(settings)
    env.close()
    shape = env.observation_space.shape
    return math.prod(shape) if len(shape) == 3 else 0


def update_bytes(settings: Settings) -> int:
    """A low estimate of the memory that one update takes, so that what fits is not refused."""
    workload = settings.workload()
    activations = BYTES_PER_UNIT * sum(workload.hidden or ()) + BYTES_PER_PIXEL * _pixels(settings)
    factor = SEQUENCE_FACTOR if workload.sequence_length > 1 else 1
    return workload.rows * factor * (BYTES_PER_ROW + activations)


def require_room_for_updates(settings: Settings) -> None:
    size, batch_size = update_bytes(settings), settings.workload().batch_size
    names = ("batch_size", "minibatch_size", "rollout", "num_envs")
    remedy = f"Lower {flag(next(name for name in names if hasattr(settings, name)))}."
    what = f"an update on a batch of {batch_size:,}"
    if settings.device == "cpu":
        ram.require(size, what, remedy)
    elif size > (free := torch.cuda.mem_get_info()[0]):
        raise UserError(
            f"{what} needs {size / 1e9:,.1f} GB on the GPU and {free / 1e9:,.1f} GB is free."
            f" {remedy}"
        )
    if size > LARGE_UPDATE_BYTES and batch_size > settings.steps:
        raise UserError(
            f"{what} needs {size / 1e9:,.1f} GB of RAM, and the whole run collects only"
            f" {settings.steps:,} steps. {remedy}"
        )


def ram_per_process(settings: Settings) -> int:
    """What one more process that trains with these settings would need."""
    return ram.per_process() + update_bytes(settings) * (settings.device == "cpu")


def cores() -> int:
    ours = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, int(min(ours or 1, cgroups.cores())))


def settle_saved(settings: Config, given: Container[str] = ()) -> Config:
    """A resumed run keeps the mode that it started in, unless this machine is not made for it.

    `given` names the settings that came from the command line.
    """
    if settings.compile == "on" and not _can_compile(settings):
        note("this run was compiled and cannot be here, so it goes on eagerly")
        settings = replace(settings, compile="off")
    settings = settle(settings)
    require_room_for_updates(settings)
    emulated = settings.device == "cpu" and not _has_bfloat16(settings)
    if settings.precision == "bfloat16" and emulated and "precision" not in given:
        note("this run used bfloat16, which is slow on this CPU, so it goes on in float32")
        settings = replace(settings, precision="float32")
    return settings


def prepare(settings: Settings) -> None:
    torch.set_num_threads(1)  # these networks are too small to share out; cores go to --seeds
    libraries.keep_freed_memory()
    wide = settings.precision == "float32" and _work(settings) > WORK_WORTH_ONEDNN
    libraries.multiply_with_onednn(wide and _has_bfloat16(settings))
