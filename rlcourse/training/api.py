"""`rlcourse.train`: a lesson's `python main.py`, from a script or a notebook."""

import difflib
import io
import os
import random
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from rlcourse.errors import UserError
from rlcourse.fast import libraries
from rlcourse.files import read_json
from rlcourse.training import signals
from rlcourse.training.flags import Job, starting_point
from rlcourse.training.importing import LessonModules, find_lesson
from rlcourse.training.launcher import Launcher

Folder = str | os.PathLike[str]


@dataclass(frozen=True)
class Result:
    folder: Path
    score: float  # of the last agent. For several seeds, their median.
    floor: float
    verdict: str
    summary: dict[str, Any]  # all of summary.json

    def __repr__(self) -> str:
        return (
            f"Result(folder={str(self.folder)!r}, score={self.score:.6g}, floor={self.floor:.6g})"
        )


def train(
    lesson: Folder,
    *,
    preset: str | None = None,
    out: Folder | None = None,
    seeds: int | None = None,
    label: str | None = None,
    resume: Folder | None = None,
    from_: Folder | None = None,
    best: bool = False,
    quiet: bool = False,
    **settings: Any,
) -> Result:
    """Train a lesson, given by its name or its folder. Each flag is a keyword: `batch_size=64`.

    Bad input raises `UserError`. An interrupt saves the run and raises `KeyboardInterrupt`.
    """
    found = find_lesson(lesson)
    if not found.trains:
        raise UserError(f"{found.name} has no agent to train")
    paths = [None if path is None else Path(path) for path in (out, resume, from_)]
    job = Job(preset, seeds, out=paths[0], resume=paths[1], from_=paths[2], best=best, label=label)
    asked = {field.name.rstrip("_") for field in fields(Job) if getattr(job, field.name)}
    with ExitStack() as stack:
        main = stack.enter_context(LessonModules(found.folder).imported())
        stack.enter_context(process_left_as_found())
        if quiet:
            stack.enter_context(redirect_stdout(io.StringIO()))
        start = starting_point(
            found, main.Config(), main.PRESETS, preset, settings.get("env"), settings.get("steps")
        )
        launcher = Launcher(main.train, main.Config)
        try:
            with signals.handled():
                launcher.start(job, _with_settings(start, settings), asked | set(settings))
        except signals.Stopped:
            advice = (
                f"To continue: rlcourse.train({str(lesson)!r}, resume={str(launcher.folder)!r})"
            )
            raise KeyboardInterrupt(advice if launcher.folder else "") from None
    assert launcher.folder
    summary = read_json(launcher.folder / "summary.json")
    return Result(launcher.folder, summary["score"], summary["floor"], summary["verdict"], summary)


def _with_settings(start: Any, changes: Mapping[str, Any]) -> Any:
    known = [field.name for field in fields(start)]
    for name in changes.keys() - known:
        guess = "".join(f" Did you mean {x}?" for x in difflib.get_close_matches(name, known, 1))
        raise UserError(f"this lesson has no setting {name!r}.{guess}")
    return replace(start, **{name: _plain(value) for name, value in changes.items()})


def _plain(value: Any) -> Any:
    """As the flag would give it: sweeps hand over lists and NumPy's numbers."""
    if isinstance(value, Mapping):
        return tuple(f"{key}={_plain(item)!r}" for key, item in value.items())
    if isinstance(value, list | tuple | np.ndarray):
        return tuple(map(_plain, value))
    return value.item() if isinstance(value, np.generic) else value


@contextmanager
def process_left_as_found() -> Iterator[None]:
    """A run seeds the global generators and takes one thread. The caller keeps its own."""
    threads, states = torch.get_num_threads(), (random.getstate(), np.random.get_state())  # noqa: NPY002
    path = sys.path.copy()  # `module:Id` adds the working directory
    try:
        with torch.random.fork_rng(devices=[]), torch.enable_grad(), libraries.precision_kept():
            yield
    finally:
        sys.path[:] = path
        torch.set_num_threads(threads)
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002
