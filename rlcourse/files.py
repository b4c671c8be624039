"""Reading and writing files so that a crash or a full disk never leaves half of one.

Windows cannot replace a file that a spreadsheet, a viewer or a virus scanner has open. The new
version then waits beside it, as `metrics.pending1.csv`, and is what gets read in the meantime.
"""

import glob
import json
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from rlcourse.errors import UserError, note

FORMAT = 3  # of the run folder: config.json, metrics.csv, summary.json and the checkpoint
RETRY_SECONDS = 0.05
PENDING = re.compile(r"\.pending(\d+)(?=\.\w+$)")

_announced: set[Path] = set()  # the files that the user knows to be held


@contextmanager
def write_atomically(path: Path, keep_old_as: Path | None = None) -> Iterator[BinaryIO]:
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.unlink(missing_ok=True)
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _put_in_place(partial, path, keep_old_as)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            partial.unlink()


def pending_versions(path: Path) -> list[Path]:
    """The versions of a file that could not take its place, the newest first."""
    found = path.parent.glob(f"{glob.escape(path.stem)}.pending*{glob.escape(path.suffix)}")
    return sorted(filter(_pending_number, found), key=_pending_number, reverse=True)


def finish_pending(folder: Path) -> None:
    """At the end of a run: put each pending file in its place, or say how to."""
    pending = filter(_pending_number, folder.rglob("*.pending*"))
    for path in sorted({one.with_name(PENDING.sub("", one.name)) for one in pending}):
        if not _catch_up(path):
            note(
                f"{path} is out of date, because another program has it open. Nothing is lost:"
                f" close it, and replace it with {pending_versions(path)[0].name}, which is beside"
                " it. Until then rlcourse reads that one."
            )


def _pending_number(path: Path) -> int:
    match = PENDING.search(path.name)
    return int(match[1]) if match else 0


def _put_in_place(written: Path, path: Path, keep_old_as: Path | None) -> None:
    earlier = pending_versions(path)
    if earlier or not _replace(written, path, keep_old_as, retries=20):  # a scanner soon lets go
        number = 1 + max(map(_pending_number, earlier), default=0)
        pending = path.with_stem(f"{path.stem}.pending{number}")
        if not _replace(written, pending, retries=600):
            raise PermissionError("another program has it open")
        if not _catch_up(path, keep_old_as):
            if path not in _announced:
                note(f"another program has {path} open, so its new version is in {pending.name}")
            _announced.add(path)
            return
    _announced.discard(path)


def _catch_up(path: Path, keep_old_as: Path | None = None) -> bool:
    """Give the newest pending version its name. An older one must not be left to pass for it."""
    newest, *older = pending_versions(path)
    for one in older:
        with suppress(PermissionError):
            one.unlink()
    return not any(map(Path.exists, older)) and _replace(newest, path, keep_old_as)


def _replace(source: Path, path: Path, keep_old_as: Path | None = None, retries: int = 0) -> bool:
    for attempt in range(1 + retries):
        if attempt:
            time.sleep(RETRY_SECONDS)
        with suppress(PermissionError):
            if keep_old_as and path.exists():
                path.replace(keep_old_as)
            source.replace(path)
            return True
    return False


def write_text(path: Path, text: str) -> None:
    with write_atomically(path) as file:
        file.write(text.encode())


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_text(path, json.dumps(content, indent=2) + "\n")


def read_text(path: Path) -> str:
    try:
        return (*pending_versions(path), path)[0].read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(content, dict):
        raise UserError(f"{path} should hold one JSON object")
    return content


def check_format(content: Mapping[str, Any], path: Path) -> None:
    if content.get("format") not in range(1, FORMAT + 1):
        raise UserError(
            f"{path} has format {content.get('format')!r} and this rlcourse reads 1 to {FORMAT}"
        )
