"""Waiting for a condition."""

import os
import signal
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def wait_until(
    condition: Callable[[], T | None], what: str = "", timeout: float = 60, most_pause: float = 0.1
) -> T:
    """Returns the first true value of `condition`, or fails with `what` after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    pause = 0.002
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what or condition}")
        time.sleep(pause)
        pause = min(pause * 2, most_pause)
    return value


def freeze(pid: int) -> None:
    """Returns once all threads of a child process have stopped."""
    os.kill(pid, signal.SIGSTOP)
    os.waitid(os.P_PID, pid, os.WSTOPPED)
