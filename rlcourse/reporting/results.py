"""Finished runs, read from their folders. summary.json says what made each one."""

import math
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlcourse.errors import UserError, note
from rlcourse.files import check_format, read_json
from rlcourse.settings import Settings, experiment
from rlcourse.storage import run_folder
from rlcourse.storage.provenance import UNRECORDED, Fingerprint

DEEPEST = 3  # runs/ABLATION/method/seed_0


@dataclass(frozen=True)
class Result:
    folder: Path
    label: str
    lesson: str
    task: str  # the environment's id and its constructor arguments
    settings: dict[str, Any]  # those that define the experiment
    seed: int
    code: list[Fingerprint]
    source: dict[str, Any]  # of a run that was started with --from
    format: int
    score: float  # the last agent's, but in format 1 the best agent's
    best_score: float
    floor: float | None
    steps: list[float]
    curve: list[float]


def read_all(paths: list[Path]) -> list[Result]:
    """Every finished run in or under these folders. The others are left out with a note."""
    folders = {run.resolve(): run for path in paths for run in _runs_in(path, DEEPEST) or [path]}
    results = []
    for folder in folders.values():
        try:
            results.append(read(folder))
        except UserError as error:
            if len(folders) == 1:
                raise
            note(f"left out: {error}")
    if not results:
        raise UserError("none of these folders holds a finished run with a score")
    return results


def _runs_in(path: Path, depth: int) -> list[Path]:
    try:
        inner = sorted(one for one in path.iterdir() if not one.name.startswith("."))
    except OSError as error:
        return [path] if isinstance(error, PermissionError) else []
    has_seeds = any(one.name.startswith("seed_") and one.is_dir() for one in inner)
    if not has_seeds and any(one.name in ("config.json", "summary.json") for one in inner):
        return [path]
    return [run for one in inner for run in _runs_in(one, depth - 1)] if depth else []


def read(folder: Path) -> Result:
    path = folder / "summary.json"
    try:
        config = run_folder.read_config(folder)
    except OSError as error:
        raise UserError(f"cannot read {folder}: {error.strerror}") from None
    if not path.exists():
        raise UserError(f"{folder} has not finished; --resume continues it")
    claimed = run_folder.settings_in(config)
    summary = read_json(path)
    if "format" not in summary:
        summary = _from_format_1(summary, config)
    check_format(summary, path)
    if fault := _fault_in(summary):
        raise UserError(f"{path} has no valid {fault}")

    used = summary["settings"] | {"lesson": summary["lesson"]}
    _note_edits(folder, claimed | {"lesson": config.get("lesson")}, used)
    steps, curve = run_folder.read_curve(folder)
    if steps[-1] != summary.get("steps", steps[-1]):
        note(f"{folder / 'metrics.csv'} ends at step {steps[-1]:g}, the run at {summary['steps']}")
    return Result(
        folder=folder,
        label=" ".join(unicodedata.normalize("NFC", str(config.get("label") or "")).split()),
        lesson=summary["lesson"],
        task=task_of(summary["settings"]),
        settings=experiment(summary["settings"]),
        seed=summary["settings"]["seed"],
        code=summary["code"],
        source=summary.get("from") or {},
        format=summary["format"],
        score=summary["score"],
        best_score=summary["best_score"],
        floor=summary["floor"] if summary["format"] > 1 else None,
        steps=steps,
        curve=curve,
    )


def task_of(settings: dict[str, Any]) -> str:
    """The same text for the same constructor arguments, in whatever order they were typed."""
    arguments = Settings(env_kwargs=settings.get("env_kwargs", ())).constructor_arguments()
    return " ".join([settings["env"], *(f"{key}={arguments[key]!r}" for key in sorted(arguments))])


def _from_format_1(summary: dict[str, Any], config: dict[str, Any]) -> dict[str, Any]:
    """It recorded only its lesson, environment and seed, so config.json gives the rest."""
    recorded = {name: summary[name] for name in ("env", "seed") if name in summary}
    return {
        "lesson": config.get("lesson"),
        **summary,
        "format": 1,
        "settings": run_folder.settings_in(config) | recorded,
        "code": [UNRECORDED],
        "best_score": summary.get("score"),
    }


def _fault_in(summary: dict[str, Any]) -> str | None:
    """The first field that is missing or of the wrong kind."""
    for name in ("score", "best_score", "floor") if summary["format"] > 1 else ("score",):
        value: Any = summary.get(name)
        if type(value) not in (int, float) or not abs(value) < math.inf:
            return f"{name}: it is {value!r}" if name in summary else name
    settings, code = summary.get("settings"), summary.get("code")
    if not isinstance(settings, dict):
        return "settings"
    valid = {
        "lesson": isinstance(summary.get("lesson"), str),
        "env": isinstance(settings.get("env"), str),
        "env_kwargs": _is_list_of(str, settings.get("env_kwargs", [])),
        "seed": isinstance(settings.get("seed"), int),
        "code": _is_list_of(dict, code),
        "from": isinstance(summary.get("from") or {}, dict),
    }
    return next((name for name, fits in valid.items() if not fits), None)


def _is_list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


def _note_edits(folder: Path, claimed: dict[str, Any], used: dict[str, Any]) -> None:
    used = {"env_kwargs": []} | used
    edited = [name for name, value in used.items() if claimed.get(name, value) != value]
    if edited:
        said, truth = (", ".join(f"{x}={one[x]!r}" for x in edited) for one in (claimed, used))
        note(f"{folder / 'config.json'} says {said}, but the run was made, and counts, as {truth}")
