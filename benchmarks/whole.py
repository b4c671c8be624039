"""Whole processes: each default, how a run's cost grows, cold starts, and the other commands."""

import tempfile
from collections.abc import Iterator

from benchmarks.process import Cost, execute
from rlcourse.lesson import Lesson
from rlcourse.reporting import reference

Rows = Iterator[list[str]]
CACHES = ("NUMBA_CACHE_DIR", "MPLCONFIGDIR", "TORCH_HOME", "TORCHINDUCTOR_CACHE_DIR")
UNTUNED = {  # a task that no setting was chosen for; the others take Acrobot-v1
    "multi_objective": "--env fruit-tree-v0",
    "atari": "--env AsterixNoFrameskip-v4",
    "bitflip": "--bits 20",
    "robotic": "--env PandaSlide-v3",
    "video_prediction": "--env ALE/Boxing-v5",
    **dict.fromkeys(("ddpg", "sac", "skills", "gp_dynamics"), "--env MountainCarContinuous-v0"),
}


def _both(cost: Cost) -> str:
    return f"{cost.seconds:.1f} s, {cost.megabytes:,.0f} MB"


def lessons(chosen: list[Lesson]) -> Rows:
    yield ["default run", "whole", "first line"]
    for one in chosen:
        execute(one.folder / "main.py", "--preset", "smoke")  # warm the caches
        cost = execute(one.folder / "main.py")
        yield [one.name, _both(cost), f"{cost.first_step:.1f} s"]


def growth(chosen: list[Lesson]) -> Rows:
    """From a twentieth of the default's steps, or a hundredth where that takes minutes."""
    yield ["short run", "as it is", "10x steps", "10x capacity", "10x envs", "untuned task"]
    for one in filter(lambda one: one.trains, chosen):
        default = reference.load(one)[0].method.settings
        share = 100 if one.time.endswith("min") else 20
        short = {"steps": max(200, default["steps"] // share)}
        short |= {"warmup": max(100, default["warmup"] // share)} if "warmup" in default else {}
        short |= {"evaluations": 2, "eval-episodes": 2, "final-episodes": 2, "compile": "off"}
        run = [one.folder / "main.py", *(f"--{name}={value}" for name, value in short.items())]
        changes = [
            [],
            [f"--steps={10 * short['steps']}"],
            [f"--capacity={10 * default['capacity']}"] if "capacity" in default else None,
            [f"--num-envs={10 * default['num_envs']}"],
            UNTUNED.get(one.folder.name, "--env Acrobot-v1").split(),
        ]
        yield [one.name, *("" if x is None else _both(execute(*run, *x)) for x in changes)]


def cold(chosen: list[Lesson]) -> Rows:
    """The smoke preset, with the caches of numba, matplotlib and the compiler empty, then full."""
    yield ["smoke run", "cold, no compiler", "first line", "warm", "cold, compiled", "warm"]
    for one in filter(lambda one: one.trains, chosen):
        run = one.folder / "main.py", "--preset", "smoke"
        with tempfile.TemporaryDirectory() as empty:
            caches = dict.fromkeys(CACHES, empty)
            costs = [execute(*run, CXX="none", **caches) for _ in range(2)]
            costs += [execute(*run, "--compile", "on", **caches) for _ in range(2)]
        first, *rest = (f"{cost.seconds:.1f} s" for cost in costs)
        yield [one.name, first, f"{costs[0].first_step:.1f} s", *rest]


def commands(chosen: list[Lesson]) -> Rows:
    """`--resume` is of a finished smoke run: it loads, scores and draws."""
    yield ["lesson", "list", "exercise", "export", "check", "--play", "--resume", "compare"]
    for one in filter(lambda one: one.trains, chosen):
        script, kit = one.folder / "main.py", ("-m", "rlcourse")
        with tempfile.TemporaryDirectory() as run:
            execute(script, "--preset", "smoke", "--out", run)
            costs = [
                execute(*kit, "list"),
                execute(*kit, "exercise", one.name, "mine"),
                execute(*kit, "export", one.name, "mine"),
                execute(*kit, "check", one.folder),
                execute(script, "--play", run),
                execute(script, "--resume", run),
                execute(*kit, "compare", run),
            ]
        yield [one.name, *(f"{cost.seconds:.1f} s" for cost in costs)]


TABLES = {table.__name__: table for table in (lessons, growth, cold, commands)}
