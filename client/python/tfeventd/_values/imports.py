"""The job's own libraries, which we use where it has them and never import for ourselves."""

from __future__ import annotations

import atexit
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_kept_at_exit: dict[str, Any] = {}


def loaded(name: str) -> Any:
    """A library that the job has imported, or None."""
    return sys.modules.get(name) or _kept_at_exit.get(name)


@atexit.register
def _keep_for_last_calls() -> None:
    """A `__del__` may log after this, when sys.modules is empty."""
    _kept_at_exit.update((name, sys.modules.get(name)) for name in ("torch", "matplotlib.pyplot"))
