"""Messages for people: notes, and errors that are the input's fault and need no traceback."""

import importlib.util
import io
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class UserError(Exception):
    """Something the user can put right. The message names the cause."""


def note(message: str) -> None:
    print(f"note: {message}", file=sys.stderr, flush=True)


def command(*words: object) -> str:
    """A command line that can be pasted into this system's shell."""
    program, *arguments = map(str, words)
    if os.name != "nt":
        return shlex.join([program, *arguments])
    # PowerShell takes a line that begins with a quote for a string, so quote single folders.
    program = "\\".join(f'"{part}"' if " " in part else part for part in program.split("\\"))
    return f"{program} {subprocess.list2cmdline(arguments)}"


def missing_package(purpose: str, *packages: str) -> UserError:
    install = command(sys.executable, "-m", "pip", "install", *packages)
    return UserError(f"{purpose} needs a package that is not installed. Run: {install}")


def require_package(module: str, purpose: str, *packages: str) -> Any:
    """Import a module that only some lessons need, or say how to install it."""
    if importlib.util.find_spec(module) is None:
        raise missing_package(purpose, *packages)
    return importlib.import_module(module)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn a UserError into one message and a non-zero exit. Bugs keep their traceback."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        yield
    except UserError as error:
        sys.exit(f"error: {error}")
    except BrokenPipeError:
        if not _reader_has_left():
            raise  # some other pipe, such as an environment's
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python's own last flush would fail too
        sys.exit(128 + 13)  # as if by SIGPIPE, like any other program before `| head`


def _reader_has_left() -> bool:
    try:
        print(flush=True)
    except BrokenPipeError:
        return True
    return False
