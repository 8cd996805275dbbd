"""Modules that come later: the job's, which are waited for, and our own that need NumPy.

No module that a first writer needs imports `typing` or `re`: they take longer than all the rest.
"""

from __future__ import annotations

import atexit
import sys
from collections.abc import Callable
from types import ModuleType

from .._launch.startup._tfeventd_import_hook import ImportWatch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_watch = ImportWatch()
sys.meta_path.insert(0, _watch)
_kept_at_exit: dict[str, Any] = {}


def when_imported(name: str, callback: Callable[[ModuleType], object]) -> None:
    """Calls back now if the module is loaded, and whenever it is imported or reloaded later."""
    _watch.callbacks.setdefault(name, []).append(callback)
    if (module := sys.modules.get(name)) is not None:
        callback(module)


def loaded(name: str) -> Any:
    """A library that the job has imported, or None."""
    return sys.modules.get(name) or _kept_at_exit.get(name)


class _Lazy:
    """One of our modules, imported on first use."""

    def __init__(self, name: str) -> None:
        self._name = f"{__package__}.{name}"

    def __getattr__(self, member: str) -> Any:
        self.load()
        return object.__getattribute__(self, member)

    def load(self) -> None:
        __import__(self._name)
        vars(self).update(vars(sys.modules[self._name]))


if TYPE_CHECKING:
    from . import arrays, images, summaries
else:
    arrays, images, summaries = _Lazy("arrays"), _Lazy("images"), _Lazy("summaries")

__all__ = ["arrays", "images", "loaded", "summaries", "when_imported"]


@atexit.register
def _prepare_for_last_calls() -> None:
    """A `__del__` may log after this, when sys.modules is empty and nothing can be imported.

    A job that has not loaded NumPy has no arrays to log, and is spared the time.
    """
    _kept_at_exit.update((name, sys.modules.get(name)) for name in ("torch", "matplotlib.pyplot"))
    if "numpy" in sys.modules:
        modules: list[Any] = [arrays, images, summaries]
        for module in modules:
            module.load()
