"""Who catches the exception of one piece of work, and goes on with the next.

The writers that it has left open are dropped later, when the exception is no longer to be seen.
"""

from __future__ import annotations

import contextlib
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    import threading
    from collections.abc import Callable
    from typing import Any, TypeAlias

    Tell: TypeAlias = Callable[[BaseException, float], None]
    """Takes the exception, and when the work began."""


def _watch_optuna(module: Any, tell: Tell) -> None:
    log = module._log_failed_trial

    def log_failed_trial(*arguments: Any, **named: Any) -> None:
        # There may be no exception, and a later release may keep these elsewhere.
        with contextlib.suppress(Exception):
            _, error, traceback = named["exc_info"]
            tell(error, traceback.tb_frame.f_locals["trial"].datetime_start.timestamp())
        log(*arguments, **named)

    module._log_failed_trial = log_failed_trial


def _watch_hydra(module: Any, tell: Tell) -> None:
    result, began = module.JobReturn.return_value, 0.0

    def end_job(job: Any, value: object) -> None:
        nonlocal began
        if isinstance(value, BaseException):
            tell(value, began)
        began = time.time()
        result.fset(job, value)

    module.JobReturn.return_value = result.setter(end_job)


def _watch_threads(module: Any, tell: Tell) -> None:
    report = module.excepthook

    def excepthook(failure: threading.ExceptHookArgs) -> None:
        if failure.exc_value is not None:
            tell(failure.exc_value, 0)
        report(failure)

    module.excepthook = excepthook


_unwatched = {
    "optuna.study._optimize": _watch_optuna,
    "hydra.core.utils": _watch_hydra,
    "threading": _watch_threads,
}


def watch(tell: Tell) -> None:
    """Those that the job has imported by now."""
    for name in [*_unwatched]:
        if name in sys.modules and (begin := _unwatched.pop(name, None)):
            with contextlib.suppress(AttributeError):  # A release that has other names.
                begin(sys.modules[name], tell)
