"""Steps a second in a steady state, measured the same way for us and for the peers."""

import importlib
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from rlcourse import lesson


class Stopwatch:
    """Starts after `skip` steps, so that imports, warm-up and compiling are left out."""

    def __init__(self, skip: int) -> None:
        self.skip = skip
        self.first: tuple[int, float] | None = None

    def tick(self, step: int) -> None:
        if self.first is None and step >= self.skip:
            self.first = step, time.perf_counter()

    def rate(self, step: int) -> float:
        assert self.first
        return (step - self.first[0]) / (time.perf_counter() - self.first[1])


def lesson_module(name: str, module: str) -> Any:
    sys.path.insert(0, str(lesson.find(name).folder))
    return importlib.import_module(module)


def time_lesson(name: str, skip: int, **settings: Any) -> float:
    """The lesson's own `train`, with its evaluations, metrics and checkpoints."""
    from rlcourse.storage import run_folder
    from rlcourse.training import hardware
    from rlcourse.training.run import Run

    main, watch, rates = lesson_module(name, "main"), Stopwatch(skip), []

    class TimedRun(Run):
        def steps(self) -> Iterator[int]:
            for step in super().steps():
                watch.tick(step)
                yield step
            rates.append(watch.rate(self.step))

    config = hardware.settle(
        replace(main.PRESETS[lesson.find(name).preset], device="cpu", **settings)
    )
    hardware.prepare(config)
    with tempfile.TemporaryDirectory() as scratch:
        run = TimedRun(config, lambda: run_folder.create(Path(scratch), name, config))
        with run.mode.applied():
            main.train(config, run)
    return rates[0]


def time_peer(model: Any, skip: int, steps: int) -> float:
    """A Stable-Baselines3 or SBX model, with no evaluation, logging or saving."""
    watch = Stopwatch(skip)

    def callback(*scopes: Any) -> bool:
        watch.tick(model.num_timesteps)
        return True

    model.learn(steps, callback)
    return watch.rate(model.num_timesteps)
