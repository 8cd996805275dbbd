"""A pickled writer is stored data, so the names that released versions put into one stay."""

from __future__ import annotations

import sys
from types import ModuleType

# By the module that a release names: where its classes are now.
_MOVED = {
    "tfeventd._column": "tfeventd._results.column",
    "tfeventd._file_writer": "tfeventd._run.settings",
    "tfeventd._location": "tfeventd._run.location",
    "tfeventd._pytorch": "tfeventd._writers.pytorch",
    "tfeventd._runs": "tfeventd._writers.runs",
    "tfeventd._settings": "tfeventd._run.settings",
}


class _Moved(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(__import__(_MOVED[self.__name__], fromlist=[name]), name)


sys.modules.update({name: _Moved(name) for name in _MOVED})
