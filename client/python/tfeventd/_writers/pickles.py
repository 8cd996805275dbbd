"""A pickled writer is stored data. This opens those of 323b298 and 1efba53.

Today's hold their public class and plain values. Theirs name modules that are gone.
"""

from __future__ import annotations

import sys
from types import ModuleType

from .._run.location import Location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Settings(tuple["Any", ...]):
    FIELDS = ("filename_suffix", "socket", "lazy", "drop_when_full", "timeout_ms", "write_to_disk")

    def __new__(cls, *values: Any) -> _Settings:
        return super().__new__(cls, values)


# By the name of a module in a pickle: the one that now has its classes.
_MOVED = {
    "tfeventd._column": "tfeventd._results.column",
    "tfeventd._file_writer": __name__,
    "tfeventd._location": __name__,
    "tfeventd._pytorch": "tfeventd",
    "tfeventd._runs": __name__,
    "tfeventd._settings": __name__,
}


def _state(home: Location, settings: _Settings, dropped: int = 0) -> dict[str, Any]:
    return {
        **home._asdict(),
        **dict(zip(settings.FIELDS, settings, strict=True)),
        "dropped": dropped,
    }


Settings, Runs = _Settings, _state


def upgrade(members: dict[str, Any]) -> None:
    """Brings the members of an unpickled writer into today's form."""
    if "_tfe_location" in members:  # Of 323b298.
        settings, dropped = members.pop("_tfe_settings"), "_tfe_dropped_before_close"
        state = _state(members.pop("_tfe_location"), settings, members.pop(dropped, 0))
        members["_tfeventd"] = state
        if "logdir" in members:
            members["_filename_suffix"] = state["filename_suffix"]
            members["_write_to_disk"] = state["write_to_disk"]


class _Moved(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(__import__(_MOVED[self.__name__], fromlist=[name]), name)


sys.modules.update({name: _Moved(name) for name in _MOVED})
