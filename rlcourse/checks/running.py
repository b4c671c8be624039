"""The `@check` decorator, which every check wears."""

import _thread
import functools
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable

from rlcourse.fast.loops import plain_python

CPU_SECONDS = 4  # of the check's own work, so that a busy machine does not fail it
WAITING_SECONDS = 30  # for one that sleeps


def check(test: Callable[[], None]) -> Callable[[], None]:
    """Run a test with its loops as plain Python, and fail it if it does not end."""

    @functools.wraps(test)
    def run() -> None:
        __tracebackhide__ = True
        if "torch" in sys.modules:  # on a busy machine, its threads would wait for each other
            sys.modules["torch"].set_num_threads(1)
        done, late = threading.Event(), threading.Event()
        # A job in a shell's background ignores interrupts, the watcher's too.
        handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            threading.Thread(target=_watch, args=(done, late), daemon=True).start()
            with plain_python():
                test()
        except KeyboardInterrupt as interrupt:
            if not late.is_set():
                raise
            message = f"still running after {CPU_SECONDS} s: is there a loop that never ends?"
            raise TimeoutError(message).with_traceback(interrupt.__traceback__) from None
        finally:
            done.set()
            signal.signal(signal.SIGINT, handler)

    return run


def _watch(done: threading.Event, late: threading.Event) -> None:
    """Interrupt the main thread once it is out of time. An import that is cut stays broken."""
    worked, before, deadline = 0.0, time.process_time(), time.monotonic() + WAITING_SECONDS
    while not done.wait(0.1):
        stack = traceback.walk_stack(sys._current_frames()[threading.main_thread().ident or 0])
        importing = any("importlib" in frame.f_code.co_filename for frame, _ in stack)
        now = time.process_time()
        worked, before = worked + (0 if importing else now - before), now
        if (worked > CPU_SECONDS or time.monotonic() > deadline) and not importing:
            late.set()
            _thread.interrupt_main()
            return
