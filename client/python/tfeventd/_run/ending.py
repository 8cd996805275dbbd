"""Tells a job's runs that it ended on an uncaught exception.

The daemon sees a job that is killed or crashes. To it, an exception's exit is an orderly one.
"""

from __future__ import annotations

import atexit
import contextlib
import itertools
import os
import sys
import time
import weakref

from .._native import death_event, stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Protocol

    from .location import Location

    class Run(Protocol):
        """What an ending needs of a run."""

        location: Location

        @property
        def native(self) -> object: ...
        def has_begun(self) -> bool: ...
        def event(self, serialized: bytes) -> None: ...
        def close(self) -> None: ...


# An exception has this attribute once a run was closed while it passed. Holding the exception
# instead would hold its frames, and the model in them.
_NUMBER = "_tfeventd_number"

# A forked child starts without these: the runs are its parent's.
_runs: weakref.WeakSet[Run] = weakref.WeakSet()
_closed_by: dict[tuple[int, int], list[Run]] = {}
_numbers = itertools.count()
_is_worker_watched = False


def watch(run: Run) -> None:
    global _is_worker_watched
    _runs.add(run)
    # A process of `multiprocessing` ends by _exit(), which looks like a crash, after these.
    finalizers = sys.modules.get("multiprocessing.util")
    if finalizers and not _is_worker_watched and sys.modules["multiprocessing"].parent_process():
        _is_worker_watched = True
        finalizers.Finalize(None, _end_worker, exitpriority=-1000)


def note_closing(run: Run) -> None:
    """`with`, `finally` and frameworks close a run before the exception has ended the job."""
    error = sys.exc_info()[1] or _uncaught()
    if error is not None and run in _runs:
        number = vars(error).setdefault(_NUMBER, (os.getpid(), next(_numbers)))
        _closed_by.setdefault(number, []).append(run)


def _uncaught() -> BaseException | None:
    """Prompts, notebooks and test runners leave the last exception there too, and go on."""
    traceback = getattr(sys, "last_traceback", None)
    if traceback is None or traceback.tb_frame.f_back is not None or hasattr(sys, "ps1"):
        return None
    return getattr(sys, "last_value", None)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _mark(error: BaseException) -> None:
    runs = [run for run in _runs if run.native is not None]
    for cause in _chain(error):
        runs += _closed_by.get(vars(cause).get(_NUMBER, (0, 0)), [])
    stop = death_event(f"process {os.getpid()} ended on {type(error).__name__}")
    for run in {run.location: run for run in runs}.values():
        # The job's own error is the one to show.
        with contextlib.suppress(Exception):
            if run.has_begun():
                run.event(stamp(time.time(), 0) + stop)


@atexit.register
def end_job() -> None:
    if (error := _uncaught()) is not None:
        _mark(error)


def _end_worker() -> None:
    error = sys.exc_info()[1]
    if isinstance(error, SystemExit):
        # torch.multiprocessing catches a worker's exception, and exits with 1.
        error = error.__context__ if error.code else None
    if error is not None:
        _mark(error)
    for run in [*_runs]:
        with contextlib.suppress(Exception):
            run.close()


def _forget_parent() -> None:
    global _is_worker_watched
    _runs.clear()
    _closed_by.clear()
    _is_worker_watched = False


os.register_at_fork(after_in_child=_forget_parent)
