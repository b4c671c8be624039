"""A check that never ends is stopped, and one that only waits its turn is not."""

import signal
import time

import pytest

from rlcourse.checks import check, running


@pytest.fixture(autouse=True)
def little_time(monkeypatch):
    monkeypatch.setattr(running, "CPU_SECONDS", 0.2)


def test_an_endless_loop_is_stopped_even_where_interrupts_are_ignored():
    @check
    def endless():
        for _ in range(10**9):
            pass

    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        with pytest.raises(TimeoutError, match="never ends"):
            endless()
    finally:
        assert signal.signal(signal.SIGINT, before) == signal.SIG_IGN


def test_time_without_the_cpu_does_not_count():
    finished = []
    check(lambda: finished.append(time.sleep(0.6)))()
    assert finished
