"""Keeps apart the processes and threads that work on one folder."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator

_PATIENCE_SECONDS = 10


@contextlib.contextmanager
def turn(folder: str) -> Iterator[None]:
    """One that is stuck must not hold up the others for good, so they go ahead after a while."""
    import fcntl  # Few jobs get here, and every job pays for an import at the top.

    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError):  # The folder is gone, or its file system has no locks.
            descriptor = os.open(folder, os.O_RDONLY)
            held.callback(os.close, descriptor)
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while time.monotonic() < deadline:
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    time.sleep(0.01)
                else:
                    # Closing is not enough once a forked child has the descriptor too.
                    held.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
                    break
        yield
