"""Ctrl-C and SIGTERM: wait for the end of the step, where the run can be saved whole."""

import _thread
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Stopped(BaseException):
    """The user asked the process to stop."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.exit_code = 128 + signal_number


CHILD = "RLCOURSE_CHILD"  # set for the processes that --seeds and --ranks start

pending: Stopped | None = None
_pending_since = 0.0
_deferring = _always = False


def _handle(signal_number: int, frame: object) -> None:
    global pending, _pending_since
    if pending is None:
        pending, _pending_since = Stopped(signal_number), time.monotonic()
        if not _deferring:
            raise pending
    elif time.monotonic() - _pending_since > 1 and not _always:  # `timeout` sends two at once
        raise pending


@contextmanager
def handled() -> Iterator[None]:
    """Take over the two signals for one run, and hand them back. Only the main thread gets any."""
    global pending, _deferring
    pending, _deferring, before = None, False, {}
    if threading.current_thread() is threading.main_thread():
        before = {
            number: signal.signal(number, _handle) for number in (signal.SIGINT, signal.SIGTERM)
        }
    try:
        yield
    finally:
        pending, _deferring = None, False
        for number, handler in before.items():
            signal.signal(number, signal.SIG_IGN if _always else handler)


def defer(deferring: bool) -> None:
    """While deferring, a signal only sets `pending`; otherwise it raises Stopped at once."""
    global _deferring
    _deferring = deferring or _always
    if pending and not _deferring:
        raise pending


def defer_always() -> None:
    global _always, _deferring
    _always = _deferring = True


def stop_with_parent() -> None:
    """In a child process: save and stop when the parent closes standard input, or dies."""

    def wait(pipe: int) -> None:
        os.read(pipe, 1)
        _thread.interrupt_main(signal.SIGTERM)

    if os.environ.pop(CHILD, None):
        # On Windows, a library that loads looks at standard input, and would wait for our read.
        pipe = os.dup(0)
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), 0)
        threading.Thread(target=wait, args=(pipe,), daemon=True).start()


@contextmanager
def interruptible() -> Iterator[None]:
    """For long work inside a step, which is better abandoned than waited for."""
    before = _deferring
    defer(False)
    try:
        yield
    finally:
        defer(before)
