"""The checkpoint file: a NumPy archive of one JSON document and the arrays it refers to.

Nothing in it is pickled. Large arrays go in and out in chunks, so that they are never in RAM
twice, and chunks that are still all zero are left out.
"""

import copy
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rlcourse import ranks
from rlcourse.errors import UserError, note
from rlcourse.files import FORMAT, check_format, pending_versions, write_atomically
from rlcourse.storage import migrations, run_folder

LATEST, PREVIOUS = "checkpoint.npz", "checkpoint.previous.npz"
FIRST_AGENT = "first_agent.npz"  # in a run that was started with --from
CHUNK_BYTES = 1 << 20
INLINE_SIZE = 32  # an archive entry costs more than this many numbers do in JSON


class StoredArray:
    """An array in an open checkpoint, read when it is needed."""

    def __init__(self, archive: Any, chunks: list[Any], shape: list[int]) -> None:
        self.archive, self.chunks, self.shape = archive, chunks, tuple(shape)

    def read_into(self, array: np.ndarray) -> None:
        rows = np.atleast_1d(array)
        for start, stop, entry in self.chunks:
            if entry:
                rows[start:stop] = self.archive[entry]
            elif not _is_zero(rows[start:stop]):
                rows[start:stop] = 0

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        array = np.zeros(self.shape, self.archive[self.chunks[0][2]].dtype)
        self.read_into(array)
        return array

    def __deepcopy__(self, memo: Any) -> np.ndarray:  # a copy outlives the open file
        return np.array(self)


def _is_zero(array: np.ndarray) -> bool:
    return not np.ascontiguousarray(array).view(np.uint8).any()


def save(folder: Path, state: dict[str, Any]) -> None:
    """Write a new checkpoint. The one before it stays, in case this one is damaged later."""
    try:
        _write(folder / LATEST, state, keep_old_as=folder / PREVIOUS)
    except UserError as error:
        raise UserError(
            f"{error}. Earlier checkpoints are whole: mend that and --resume."
        ) from None


def save_first_agent(folder: Path, record: dict[str, Any]) -> None:
    _write(folder / FIRST_AGENT, record)


def load_first_agent(folder: Path) -> dict[str, Any]:
    try:
        archive, record = _read(folder / FIRST_AGENT)
    except Exception:  # as in `load`
        raise UserError(
            f"{folder / FIRST_AGENT}, the agent that this run starts from, is missing or damaged."
            " Start it again with --from and another --out."
        ) from None
    with archive:
        return in_memory(record)


def in_memory(content: Any) -> Any:
    """A copy of part of an open checkpoint, which outlives the file."""
    return copy.deepcopy(content)


@contextmanager
def fitting(path: Path) -> Iterator[None]:
    """Explain the errors that come of putting saved state into objects that it does not fit."""
    try:
        yield
    except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        said = " ".join(str(error).split())[:400]
        raise UserError(f"{path} does not fit this lesson's code and settings: {said}") from None


def _write(path: Path, state: dict[str, Any], keep_old_as: Path | None = None) -> None:
    entries: dict[str, Any] = {}

    def store(array: np.ndarray | StoredArray) -> dict[str, Any]:
        array = np.asarray(array)
        if array.size <= INLINE_SIZE and array.dtype.kind in "biuf":
            return {"$values": array.tolist(), "dtype": array.dtype.str, "shape": array.shape}
        rows = np.atleast_1d(array)
        stride = max(1, CHUNK_BYTES // max(1, rows[:1].nbytes))
        chunks = []
        for start in range(0, max(1, len(rows)), stride):
            chunk = rows[start : start + stride]
            entry = "" if start and _is_zero(chunk) else f"chunk{len(entries)}"
            chunks.append([start, start + stride, entry])
            if entry:
                entries[entry] = chunk
        return {"$chunks": chunks, "shape": array.shape}

    document = json.dumps({"format": FORMAT, **state}, default=store)
    entries["state"] = np.frombuffer(document.encode(), np.uint8)
    with write_atomically(path, keep_old_as) as file:
        np.savez(file, **entries)


@contextmanager
def load(
    folder: Path, repair: bool = False, only_agents: bool = False
) -> Iterator[dict[str, Any] | None]:
    """The newest whole checkpoint in the present format, or None if the run has not written one.

    With `repair`, a damaged newest one is moved aside, or the next save would keep it in place of
    the good one. With `only_agents`, the replay buffer is not read to see if it is whole.
    """
    paths = _newest_first(folder)
    for path in paths:
        try:
            archive, state = _read(path, only_agents)
        except PermissionError as error:
            raise UserError(f"cannot read {path}: {error.strerror}") from None
        except Exception:  # zipfile, zlib, NumPy and json each have their own ways to say "damaged"
            continue
        with archive:
            check_format(state, path)
            if path != paths[0]:
                note(f"{paths[0]} is damaged; using the checkpoint before it")
                if repair:
                    paths[0].replace(folder / "checkpoint.damaged")
            with fitting(path):
                if state["format"] != FORMAT:
                    root = (
                        folder if (folder / "config.json").exists() else folder.parent
                    )  # a rank's
                    state = migrations.upgrade(state, run_folder.read_config(root)["lesson"])
                yield state
        return
    if paths:
        raise UserError(
            f"{paths[0]} is damaged and there is no whole checkpoint before it."
            " Nothing was changed. Start a new run with another --out."
        )
    yield None


def _newest_first(folder: Path) -> list[Path]:
    paths = [*pending_versions(folder / LATEST), folder / LATEST, folder / PREVIOUS]
    return [path for path in paths if path.exists()]


def _read(path: Path, only_agents: bool = False) -> tuple[Any, dict[str, Any]]:
    with zipfile.ZipFile(path) as zipped:
        if not only_agents and zipped.testzip():
            raise ValueError("a checksum is wrong")
    archive = np.load(path, allow_pickle=False)

    def revive(item: dict[str, Any]) -> Any:
        if "$chunks" in item:
            return StoredArray(archive, item["$chunks"], item["shape"])
        if "$values" in item:
            return np.array(item["$values"], item["dtype"]).reshape(item["shape"])
        return item

    state = dict(json.loads(archive["state"].tobytes(), object_hook=revive))
    if only_agents and state.get("format") in range(1, FORMAT + 1):
        last = dict(state["tracked"][1])["agent"]
        in_memory([last, state["best"], state.get("answers")])  # reading tests their checksums
    return archive, state


def agree_between_ranks(folder: Path) -> None:
    """A job killed while saving can leave some ranks a checkpoint ahead. Drop those checkpoints."""
    folder.mkdir(exist_ok=True)
    mine = _by_step(folder)
    shared = set.intersection(*ranks.gather(set(mine))) - {-1}
    at_most_one = ranks.everyone(not (folder / PREVIOUS).exists() and -1 not in mine)
    some_have_none = not ranks.everyone(bool(mine))
    if not shared and not (at_most_one and some_have_none):  # that is a kill in the first save
        raise UserError(f"the ranks have no whole checkpoint of the same step; see {folder}")
    for step, paths in mine.items():
        for path in paths if step > max(shared, default=-1) else []:
            note(f"not every rank has a checkpoint of step {step}; setting {path} aside")
            path.replace(path.with_suffix(".ahead"))


def _by_step(folder: Path) -> dict[int, list[Path]]:
    """The whole checkpoints in a folder, by their step. Damaged ones are under step -1."""
    found: dict[int, list[Path]] = {}
    for path in _newest_first(folder):
        try:
            archive, state = _read(path)
            archive.close()
            step = int(state["step"])
        except Exception:
            step = -1
        found.setdefault(step, []).append(path)
    return found
