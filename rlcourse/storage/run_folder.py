"""The run folder: its name, its lock, and its config.json and metrics.csv."""

import csv
import io
import math
import platform
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from rlcourse.errors import UserError
from rlcourse.files import FORMAT, check_format, read_json, read_text, write_json, write_text
from rlcourse.settings import Settings
from rlcourse.storage import migrations

PACKAGES = ("rlcourse", "torch", "numpy", "gymnasium", "numba")
OUTPUTS = (
    "config.json",
    "metrics.csv",
    "summary.json",
    "checkpoint*",
    "first_agent.npz",
    "*.png",
    "*.gif",
    "seed_*",
)


def refuse_if_taken(folder: Path) -> None:
    try:
        if (folder / "config.json").exists():
            raise UserError(
                f"{folder} already holds a run. Continue it with --resume, or choose another --out."
            )
        if folder.exists() and not folder.is_dir():
            raise UserError(f"--out {folder} is a file, not a folder")
        for pattern in OUTPUTS:
            if found := next(folder.glob(pattern), None):
                raise UserError(f"a run could overwrite {found}. Choose another --out.")
    except OSError as error:
        raise UserError(f"cannot use the folder {folder}: {error.strerror}") from None


def make(out: Path | None, *words: str) -> Path:
    """An unused folder: `out`, or a new one under ./runs that is named from the words."""
    try:
        if out:
            refuse_if_taken(out)
            out.mkdir(parents=True, exist_ok=True)
            return out
        Path("runs").mkdir(exist_ok=True)
        parts = [*filter(None, words), time.strftime("%Y%m%d-%H%M%S")]
        name = "_".join(re.sub(r"[^\w-]", "-", part) for part in parts)
        folder, attempt = Path("runs", name), 1
        while True:
            with suppress(FileExistsError):
                folder.mkdir()
                return folder
            attempt += 1
            folder = Path("runs", f"{name}_{attempt}")
    except OSError as error:
        raise UserError(f"cannot make the folder {out or 'runs'}: {error.strerror}") from None


def create(out: Path | None, lesson: str, settings: Settings, **extra: Any) -> Path:
    """Make a run folder and write its config.json."""
    folder = make(out, lesson, settings.env, "baseline" * settings.baseline)
    versions = {"python": platform.python_version()}
    for package in PACKAGES:
        for installed in metadata.distributions(name=package):  # an export has no rlcourse
            versions.setdefault(package, installed.version)
    config = {"format": FORMAT, "lesson": lesson, **asdict(settings), **extra, "versions": versions}
    with lock(folder):
        refuse_if_taken(folder)  # two runs may have been started with the same --out
        write_json(folder / "config.json", config)
    return folder


@contextmanager
def lock(folder: Path) -> Iterator[None]:
    """Keep other processes out. The system lifts the lock when this one dies, however it dies."""
    try:
        held = FileLock(folder / ".lock").acquire(timeout=3)
    except Timeout:
        raise UserError(f"another process is still running in {folder}") from None
    except OSError as error:
        raise UserError(f"cannot write in {folder}: {error.strerror}") from None
    with held:
        yield


def read_config(folder: Path) -> dict[str, Any]:
    path = folder / "config.json"
    if not path.is_file():
        reason = "it has no config.json" if folder.is_dir() else "there is no such folder"
        raise UserError(f"{folder} is not a run folder: {reason}")
    config = read_json(path)
    check_format(config, path)
    return migrations.with_added_settings(config)


def is_finished(folder: Path) -> bool:
    """Whether the run has a summary of this format. A resumed older one is scored again."""
    path = folder / "summary.json"
    return path.exists() and read_json(path).get("format") == FORMAT


def upgrade_config(folder: Path) -> None:
    """Once a run holds a checkpoint of this format, its config.json says so."""
    config = read_config(folder)
    if config["format"] != FORMAT:
        write_json(folder / "config.json", config | {"format": FORMAT})


def refuse_to_start_over(folder: Path) -> None:
    """For a run with no checkpoint. The first one follows the first row of metrics.csv."""
    path = folder / "metrics.csv"
    if (folder / "summary.json").exists() or (path.exists() and len(read_curve(folder)[0]) > 1):
        raise UserError(
            f"{folder} has results and no checkpoint, so it cannot be resumed, and starting again"
            " would overwrite them. Start a new run with another --out."
        )


def seed_folders(folder: Path) -> list[Path]:
    """The runs of a --seeds folder, or the folder itself if it is one run."""
    config = read_config(folder)
    first, seeds = config.get("seed"), config.get("seeds")
    if seeds is None:
        return [folder]
    if not (isinstance(first, int) and isinstance(seeds, int) and 0 < seeds <= 10_000):
        raise UserError(f"{folder / 'config.json'} has an impossible seed or number of seeds")
    return [folder / f"seed_{seed}" for seed in range(first, first + seeds)]


def write_metrics(folder: Path, rows: Sequence[Mapping[str, float]]) -> None:
    columns = dict.fromkeys(["step", "score", *(name for row in rows for name in row)])
    text = io.StringIO()
    writer = csv.DictWriter(text, sorted(columns, key=lambda name: "seconds" in name))
    writer.writeheader()
    writer.writerows(rows)
    write_text(folder / "metrics.csv", text.getvalue())


def read_curve(folder: Path) -> tuple[list[float], list[float]]:
    """The step and score columns of metrics.csv, without the rows that were not evaluated."""
    path = folder / "metrics.csv"
    lines = read_text(path).splitlines()
    rows = [(n, row) for n, row in enumerate(csv.reader(lines), 1) if "".join(row).strip()]
    header = [name.strip().lower() for name in rows[0][1]] if rows else []
    if header.count("step") != 1 or header.count("score") != 1:
        raise UserError(f"{path} must start with a comma-separated header that has step and score")
    points = []
    for number, row in rows[1:]:
        if len(row) == len(header) > 2 and not row[header.index("score")].strip():
            continue
        try:
            step, score = (float(row[header.index(name)]) for name in ("step", "score"))
        except (ValueError, IndexError):
            step = score = math.nan
        if not math.isfinite(step + score) or "".join(row[len(header) :]).strip():
            raise UserError(f"{path}, line {number}: no plain step and score in {','.join(row)!r}")
        points.append((step, score))
    if not points:
        raise UserError(f"{path} has no rows")
    points.sort()
    return [step for step, _ in points], [score for _, score in points]


def settings_in(config: Mapping[str, Any]) -> dict[str, Any]:
    """A config.json without what it says about the folder itself."""
    about = ("format", "lesson", "seeds", "versions", "label", "from")
    return {name: value for name, value in config.items() if name not in about}
