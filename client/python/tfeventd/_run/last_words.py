"""Extends the library's last words to os._exit(), and to signals that a job hands back."""

from __future__ import annotations

import functools
import os
import sys

from .._native import catch_fatal_signals_again, say_last_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any, NoReturn

_is_extended = False


def extend() -> None:
    """Once a run is open. It changes nothing in a process that has no last words."""
    global _is_extended
    if _is_extended or not catch_fatal_signals_again():
        return
    _is_extended = True
    exit_at_once = os._exit

    # With these names, pickle finds it.
    @functools.wraps(exit_at_once, assigned=("__name__", "__qualname__", "__doc__"))
    def exit_after_last_words(status: int) -> NoReturn:
        try:
            say_last_words(status & 0xFF)
        finally:
            exit_at_once(status)

    exit_after_last_words.__module__ = "os"
    os._exit = exit_after_last_words

    import faulthandler

    # They put back the default that Python saw before our handlers came.
    _catch_again_after(sys.modules["_signal"], "signal")
    _catch_again_after(faulthandler, "disable")


def _catch_again_after(module: ModuleType, name: str) -> None:
    original = getattr(module, name)

    @functools.wraps(original)
    def call(*arguments: Any) -> Any:
        result = original(*arguments)
        catch_fatal_signals_again()
        return result

    setattr(module, name, call)
