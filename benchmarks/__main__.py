"""Time the course and its peers on the same work, one process at a time on one core."""

import argparse
import importlib.util
import math
import statistics
import sys
from collections.abc import Callable
from itertools import product

import psutil

from benchmarks.process import execute
from benchmarks.whole import TABLES
from rlcourse import lesson
from rlcourse.errors import missing_package, plain_errors
from rlcourse.fast import compiler
from rlcourse.reporting.tables import print_table
from tools import ROOT

Row = list[str]


def rates(work: str, contenders: list[str], repeats: int, *more: object) -> dict[str, float]:
    """Each contender's median rate. They take turns, so that a slow spell is shared."""
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(repeats):
        for name in contenders:
            output = execute("-m", f"benchmarks.{work}", name, *more).output
            samples[name].append(float(output.rpartition("rate ")[2].split()[0]))
            print(f"{work}, {name}: {samples[name][-1]:,.1f} a second", file=sys.stderr)
    return {name: statistics.median(values) for name, values in samples.items()}


def ratio(work: str, rate: dict[str, float], ours: str, peers: list[str], target: float) -> Row:
    peer = max(peers, key=rate.__getitem__)
    times = rate[ours] / rate[peer]
    figures = [f"{rate[ours]:,.0f}", f"{peer} {rate[peer]:,.0f}", f"{times:.1f}x", f"{target:g}x"]
    return [f"{work}, {ours}", *figures, "met" if times >= target else "MISSED"]


def dqn(repeats: int) -> list[Row]:
    compiled = ["compiled"] if compiler.available() else []
    rate = rates("dqn", [*compiled, "eager", "sb3", "sbx"], repeats)
    rows = [ratio("DQN", rate, name, ["sb3", "sbx"], 5) for name in compiled]
    return [*rows, ratio("DQN", rate, "eager", ["sb3"], 2)]


def replay(repeats: int) -> list[Row]:
    rate = rates("replay", ["proportional", "ranked", "cpprb"], repeats)
    ranked = ratio("replay", rate, "ranked", ["cpprb"], 3)  # cpprb has only the proportional kind
    return [ratio("replay", rate, "proportional", ["cpprb"], 3), [*ranked[:4], "-", ""]]


def her(repeats: int) -> list[Row]:
    compiled = ["compiled"] if compiler.available() else []
    rate = rates("her", [*compiled, "eager", "sb3"], repeats)
    rows = [ratio("DDPG+HER", rate, name, ["sb3"], 2) for name in compiled]
    return [*rows, ratio("DDPG+HER", rate, "eager", ["sb3"], 1.3)]


def scaling(repeats: int) -> list[Row]:
    return [ratio("MPI ranks", rates("scaling", ["two", "one"], repeats), "two", ["one"], 1.7)]


def on_policy(repeats: int) -> list[Row]:
    compiled, rows = ["compiled"] if compiler.available() else [], []
    for name, peers, goals in (("ppo", ["sb3", "sbx"], (5, 2.5)), ("a2c", ["sb3"], (4, 2))):
        rate = rates("on_policy", [*compiled, "eager", *peers], repeats, name)
        rows += [ratio(name.upper(), rate, mode, peers, goals[0]) for mode in compiled]
        rows.append(ratio(name.upper(), rate, "eager", ["sb3"], goals[1]))
    return rows


def sac(repeats: int) -> list[Row]:
    rows = []
    for width, compiled, eager in (
        (64, {"compiled": 2.0}, 2.0),
        (256, {"compiled": 1.5, "bfloat16": 2.0}, 1.3),
    ):
        goals, work = compiled if compiler.available() else {}, f"SAC {width}x{width}"
        rate = rates("sac", [*goals, "eager", "sb3", "sbx"], repeats, width)
        rows += [ratio(work, rate, mode, ["sb3", "sbx"], goal) for mode, goal in goals.items()]
        rows.append(ratio(work, rate, "eager", ["sb3"], eager))
    return rows


def atari(repeats: int) -> list[Row]:
    rate = rates("atari", ["auto", "float32", "sb3"], repeats)
    return [ratio("Atari", rate, "auto", ["sb3"], 2), ratio("Atari", rate, "float32", ["sb3"], 1.3)]


def dreamer(repeats: int) -> list[Row]:
    if not importlib.util.find_spec("sheeprl"):
        print("Dreamer is left out: docs/results.md says how to install SheepRL", file=sys.stderr)
        return []
    rows = []
    for kind, modes in ("state", ["eager", "compiled"]), ("pixels", ["eager"]):
        modes = modes if compiler.available() else ["eager"]
        rate = rates("dreamer", [*modes, "sheeprl"], repeats, kind)
        rows += [ratio(f"Dreamer, {kind}", rate, mode, ["sheeprl"], 2) for mode in modes]
    return rows


def to_target(repeats: int) -> list[Row]:
    """Seconds, not a rate. Each repeat is another seed."""
    rows = []
    for name in ("dqn", "ppo", "sac"):
        seconds: dict[str, list[float]] = {"ours": [], "zoo": []}
        for seed, contender in product(range(2000, 2000 + repeats), seconds):
            cost = execute("-m", "benchmarks.to_target", contender, name, seed)
            seconds[contender].append(cost.seconds if "reached" in cost.output else math.inf)
            print(f"{name}, {contender}: {seconds[contender][-1]:.1f} s", file=sys.stderr)
        ours, zoo = map(statistics.median, seconds.values())
        figures = [f"{ours:.1f} s", f"zoo {zoo:.1f} s", f"{zoo / ours:.1f}x", "3x"]
        rows.append([f"{name.upper()} to target", *figures, "met" if zoo >= 3 * ours else "MISSED"])
    return rows


WORK: dict[str, Callable[[int], list[Row]]] = {
    "dqn": dqn,
    "replay": replay,
    "her": her,
    "scaling": scaling,
    "on_policy": on_policy,
    "sac": sac,
    "atari": atari,
    "dreamer": dreamer,
    "to_target": to_target,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    names = ", ".join([*WORK, *TABLES])
    parser.add_argument("work", nargs="*", help=f"any of {names}; by default those with peers")
    parser.add_argument("--repeats", type=int, default=3, help="of each contender")
    parser.add_argument("--only", nargs="+", default=[], help="the lessons to time; by default all")
    flags = parser.parse_args()
    chosen = flags.work or list(WORK)
    if flags.repeats < 1 or set(chosen) - {*WORK, *TABLES}:
        parser.error(f"choose from {names}, with --repeats at least 1")
    against_peers = [name for name in chosen if name in WORK]
    if against_peers and not all(
        map(importlib.util.find_spec, ("stable_baselines3", "sbx", "cpprb"))
    ):
        raise missing_package("timing the peers", "-e", f"{ROOT}[benchmark]")
    if hasattr(psutil.Process, "cpu_affinity"):  # macOS has no way to pin a process
        psutil.Process().cpu_affinity(psutil.Process().cpu_affinity()[:1])

    rows = [row for name in against_peers for row in WORK[name](flags.repeats)]
    if rows:
        print_table(["work", "ours, a second", "faster peer", "ratio", "target", ""], rows)
    lessons = [lesson.find(name) for name in flags.only] or lesson.lessons()
    for name in filter(TABLES.__contains__, chosen):
        for row in TABLES[name](lessons):  # as Markdown, a row at a time: these take minutes
            print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    with plain_errors():
        main()
