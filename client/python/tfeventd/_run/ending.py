"""Tells a job's runs what ended it, where the daemon would see only a close or an exit status."""

from __future__ import annotations

import atexit
import contextlib
import functools
import gc
import os
import sys
import threading
import time
import weakref

from .._native import current_frame, note_exiting
from . import trials
from .cause import FINISHED, ending_by
from .errors import ClosedError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from types import FrameType
    from typing import Any, NoReturn, Protocol

    from .._native import Writer

    class Run(Protocol):
        """What an ending needs of a run."""

        @property
        def native(self) -> Writer | None: ...

        def close(self) -> None: ...


# Holding an exception would hold its frames, and the model in them. So it gets these attributes.
_TAG = "_tfeventd_tag"
_LAST_EXIT = "_tfeventd_exit"

# Each has its thread, the time of its opening, and the tag of the exception that was being handled
# then, which is not its end. A forked child starts without them: they are its parent's.
_runs: weakref.WeakKeyDictionary[Run, tuple[object, float, object]] = weakref.WeakKeyDictionary()
_threads = threading.local()  # A thread's id is used again.
# How to open those that were collected while open, since the latest opening.
_dropped: list[Callable[[], Run]] = []
_is_process_watched = False
_is_worker_watched = False


def watch(run: Run) -> None:
    error = sys.exc_info()[1]
    during = None if error is None else vars(error).setdefault(_TAG, os.urandom(8))
    _runs.setdefault(run, (_this_thread(), time.time(), during))
    _dropped.clear()
    _watch_process()
    _watch_worker()
    trials.watch(_suspect)


def note_closing(run: Run) -> None:
    """`with`, `finally` and frameworks close a run while the exception is under way."""
    error, native, opened = sys.exc_info()[1], run.native, _runs.get(run)
    if error is None or native is None or opened is None:
        return
    if vars(error).get(_TAG, "") != opened[2]:
        if isinstance(error, SystemExit):
            _follow(error)
        _end([native], ending_by(error))


def note_dropped(run: Run, open_again: Callable[[], Run]) -> None:
    """In `sys.exit(main())`, main's writers are collected before its status is known."""
    if run in _runs:
        _dropped.append(open_again)


def _this_thread() -> object:
    return vars(_threads).setdefault("token", object())


def _natives() -> Iterator[Writer]:
    return filter(None, [run.native for run in [*_runs]])


def _end(natives: Iterable[Writer], ending: tuple[int, str]) -> None:
    """That a job has finished is left to its close or its exit."""
    for native in natives if ending[0] != FINISHED else ():
        with contextlib.suppress(ClosedError):
            native.end(*ending)


def _settle() -> None:
    for native in _natives():
        with contextlib.suppress(ClosedError):
            native.settle()


def _end_all(ending: tuple[int, str]) -> None:
    _settle()
    _end(_natives(), ending)


def _suspect(error: BaseException, since: float) -> None:
    """It has ended a trial, which may have left open the runs that this thread opened for it."""
    thread = _this_thread()
    if not since and any(opened[0] is thread for opened in [*_runs.values()]):
        gc.collect()  # What its earlier work has left.
    runs = [run for run, opened in [*_runs.items()] if opened[0] is thread and opened[1] >= since]
    natives = [*filter(None, (run.native for run in runs))]
    if natives and (ending := ending_by(error))[0] != FINISHED:
        for native in natives:
            native.suspect(*ending)


class _Exit:
    """Lives as long as a SystemExit, and so learns whether anybody caught that."""

    _is_too_late = staticmethod(sys.is_finalizing)

    def __init__(self, error: SystemExit) -> None:
        self._ending = ending_by(error)

    def __reduce__(self) -> tuple[type[bool], tuple[()]]:
        return bool, ()

    def __del__(self) -> None:
        frame = None if self._is_too_late() else current_frame()
        if frame and _is_process_end(frame.f_back):
            _end_all(self._ending)
            for open_again in [*_dropped] if self._ending[0] != FINISHED else ():
                with contextlib.suppress(Exception), contextlib.closing(open_again()) as run:
                    _end(filter(None, [run.native]), self._ending)


def _follow(error: SystemExit) -> None:
    if _LAST_EXIT not in vars(error):
        vars(error)[_LAST_EXIT] = _Exit(error)


def _is_process_end(frame: FrameType | None) -> bool:
    if frame is None:
        return threading.current_thread() is threading.main_thread()
    place = frame.f_globals.get("__name__"), frame.f_code.co_name
    return place == ("multiprocessing.process", "_bootstrap")


def _followed(leave: Callable[..., NoReturn]) -> Any:
    @functools.wraps(leave)
    def call(*arguments: Any, **named: Any) -> NoReturn:
        try:
            leave(*arguments, **named)
        except SystemExit as error:
            if _dropped or any(_natives()):
                _follow(error)
            raise

    return call


# Already now, since `sys.exit(main())` looks it up before main() opens a writer.
sys.exit = _followed(sys.exit)


def _watch_process() -> None:
    global _is_process_watched
    if _is_process_watched:
        return
    _is_process_watched = True
    import _sitebuiltins

    _sitebuiltins.Quitter.__call__ = _followed(_sitebuiltins.Quitter.__call__)  # type: ignore[method-assign]
    # Before other threads are joined and exit handlers run, either of which may hang.
    with contextlib.suppress(AttributeError, RuntimeError):
        threading._register_atexit(end_job)  # type: ignore[attr-defined]


def _uncaught() -> BaseException | None:
    """Prompts, notebooks and test runners leave the last exception there too, and go on."""
    traceback = getattr(sys, "last_traceback", None)
    if traceback is None or traceback.tb_frame.f_back is not None or hasattr(sys, "ps1"):
        return None
    return getattr(sys, "last_value", None)


@atexit.register
def end_job() -> None:
    note_exiting()
    error = _uncaught()
    _end_all(ending_by(error) if error is not None and any(_natives()) else (FINISHED, ""))


def _watch_worker() -> None:
    """A process of `multiprocessing` catches its exception, and ends by _exit()."""
    global _is_worker_watched
    finalizers = sys.modules.get("multiprocessing.util")
    if not finalizers or _is_worker_watched or not sys.modules["multiprocessing"].parent_process():
        return
    _is_worker_watched = True
    finalizers.Finalize(None, _end_worker, exitpriority=-1000)
    import traceback

    print_exception = traceback.print_exc

    # From Python 3.12 on, this is all that it does with it before the finalizers.
    @functools.wraps(print_exception)
    def print_exc(*arguments: Any, **named: Any) -> None:
        frame, error = current_frame(), sys.exc_info()[1]
        if error is not None and frame and _is_process_end(frame.f_back):
            _end_all(ending_by(error))
        print_exception(*arguments, **named)

    traceback.print_exc = print_exc


def _end_worker() -> None:
    error = sys.exc_info()[1]
    _end_all((FINISHED, "") if error is None else ending_by(error))
    for run in [*_runs]:
        with contextlib.suppress(Exception):
            run.close()


def _forget_parent() -> None:
    global _is_worker_watched
    _runs.clear()
    _dropped.clear()
    _is_worker_watched = False


os.register_at_fork(after_in_child=_forget_parent)
