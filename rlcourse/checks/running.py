"""The `@check` decorator, which every check wears."""

import _thread
import functools
import sys
import threading
from collections.abc import Callable

from rlcourse.fast.loops import plain_python

SECONDS_PER_CHECK = 4


def check(test: Callable[[], None]) -> Callable[[], None]:
    """Run a test with its loops as plain Python, and fail it if it does not end."""

    @functools.wraps(test)
    def run() -> None:
        __tracebackhide__ = True
        if "torch" in sys.modules:  # on a busy machine, its threads would wait for each other
            sys.modules["torch"].set_num_threads(1)
        alarm = threading.Timer(SECONDS_PER_CHECK, _thread.interrupt_main)
        try:
            alarm.start()
            with plain_python():
                test()
        except KeyboardInterrupt as interrupt:
            alarm.join(0.1)
            if alarm.is_alive():
                raise
            message = f"still running after {SECONDS_PER_CHECK} s: is there a loop that never ends?"
            raise TimeoutError(message).with_traceback(interrupt.__traceback__) from None
        finally:
            alarm.cancel()

    return run
