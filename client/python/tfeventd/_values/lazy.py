"""The modules of this package that need NumPy or that few jobs use, each imported on first use.

No module that a first writer needs imports `typing` or `re`: they take longer than all the rest.
"""

from __future__ import annotations

import atexit
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Lazy:
    def __init__(self, name: str) -> None:
        self._name = f"{__package__}.{name}"

    def __getattr__(self, member: str) -> Any:
        self.load()
        return object.__getattribute__(self, member)

    def load(self) -> None:
        __import__(self._name)
        vars(self).update(vars(sys.modules[self._name]))


if TYPE_CHECKING:
    from . import arrays, graphs, hparams, images, summaries
else:
    arrays, images, summaries = _Lazy("arrays"), _Lazy("images"), _Lazy("summaries")
    graphs, hparams = _Lazy("graphs"), _Lazy("hparams")

__all__ = ["arrays", "graphs", "hparams", "images", "summaries"]


@atexit.register
def _load_for_last_calls() -> None:
    """A `__del__` may log after this, when nothing can be imported.

    A job that has not loaded NumPy has no arrays to log, and is spared the time.
    """
    modules: list[Any] = [graphs, hparams]
    if "numpy" in sys.modules:
        modules += [arrays, images, summaries]
    for module in modules:
        module.load()
