"""Fit a run to this machine: its device, whether it compiles, and the packages that it needs."""

import importlib.util
import math
from dataclasses import replace
from itertools import pairwise
from typing import TypeVar

import torch

from rlcourse.envs.adapter import Env
from rlcourse.errors import UserError, missing_package, note
from rlcourse.fast import compiler, libraries
from rlcourse.settings import Settings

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


def settle(settings: Config) -> Config:
    """Replace each `auto` with a choice, and refuse what this machine cannot do."""
    if settings.tensorboard and importlib.util.find_spec("tensorboard") is None:
        raise missing_package("--tensorboard", "tensorboard")
    if settings.device == "cuda" and not torch.cuda.is_available():
        raise UserError("--device cuda needs a GPU that torch can use, and there is none; use cpu")
    work = _work(settings)
    if settings.device == "auto":
        large = work > WORK_WORTH_A_GPU
        settings = replace(
            settings, device="cuda" if large and torch.cuda.is_available() else "cpu"
        )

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


def _has_bfloat16(settings: Settings) -> bool:
    features = torch.cpu.get_capabilities() if settings.device == "cpu" else {}
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def _can_compile(settings: Settings) -> bool:
    return settings.device == "cuda" or compiler.available()


def _work(settings: Settings) -> int:
    """Roughly, the multiplications in a forward pass over one batch."""
    workload = settings.workload()
    if settings.images and len(shape := Env(settings).observation_space.shape) == 3:
        return WORK_PER_PIXEL * math.prod(shape) * workload.rows
    return sum(a * b for a, b in pairwise(workload.hidden or ())) * workload.rows


def settle_saved(settings: Config) -> Config:
    """A resumed run keeps the mode that it started in, unless that is impossible here."""
    if settings.compile == "on" and not _can_compile(settings):
        note("this run was compiled and cannot be here, so it goes on eagerly")
        settings = replace(settings, compile="off")
    return settle(settings)


def prepare(settings: Settings) -> None:
    torch.set_num_threads(1)  # these networks are too small to share out; cores go to --seeds
    libraries.keep_freed_memory()
    wide = settings.precision == "float32" and _work(settings) > WORK_WORTH_ONEDNN
    libraries.multiply_with_onednn(wide and _has_bfloat16(settings))
