"""Puts tfeventd's classes into PyTorch's or tensorboardX's writer module, for tfeventd-run."""

from __future__ import annotations

import functools
import inspect
import os
from types import ModuleType
from typing import Any

from . import _pytorch, tensorboardx
from ._errors import warn
from ._file_writer import EventWriter, FileWriter, Settings
from ._location import Location, is_url

_NOTICES = {
    "url": "a log folder that is a URL goes to the original writer, not through tfeventd",
    "name": 'a log folder with "tfevents" in its name goes to the original writer, since tfeventd '
    "refuses a name that freezes TensorBoard's old loaders: use another name",
    "comet": "a writer with comet_config is the original one, and does not go through tfeventd",
}


@functools.cache
def _notice_once(reason: str) -> None:
    warn(_NOTICES[reason])


def _why_not_ours(folder: object) -> str | None:
    """A key of _NOTICES, for a folder that our writers refuse and the originals take."""
    if not folder:
        return None
    if is_url(folder):
        return "url"
    location = Location.of_folder(folder)
    name = location.run or os.path.basename(os.path.abspath(location.shown))
    return "name" if "tfevents" in name else None


def replace_writer(module: Any) -> None:
    front = tensorboardx if module.__name__.startswith("tensorboardX") else _pytorch
    module.SummaryWriter = _summary_writer(module, front.SummaryWriter, module.SummaryWriter)
    module.EventFileWriter = _event_file_writer(module.EventFileWriter)


def _summary_writer(module: ModuleType, ours: Any, original: Any) -> type:
    signature = inspect.signature(ours.__init__)
    # Lookups find the original's methods before ours, and isinstance() holds for both.
    kept = type("SummaryWriter", (original, ours), {})

    def initialise(self: Any, *args: Any, **kwargs: Any) -> None:
        given = signature.bind(self, *args, **kwargs).arguments
        if reason := _why_not_ours(given.get("logdir") or given.get("log_dir")):
            _notice_once(reason)
        elif tensorboardx.uses_comet(given.get("comet_config")):
            _notice_once("comet")
        else:
            ours.__init__(self, *args, **kwargs)
            return
        # The script's own subclass stays in front, and its super() calls reach the original.
        self.__class__ = type(type(self).__name__, (type(self), kept), {})
        original.__init__(self, *args, **kwargs)

    members = {"__init__": functools.wraps(ours.__init__)(initialise)}
    return type("SummaryWriter", (ours,), {**members, "__module__": module.__name__})


def _event_file_writer(original: Any) -> type:
    """For code that makes a FileWriter itself: the one name by which that reaches the disk."""

    class EventFileWriter(EventWriter):
        def __new__(cls, logdir: str, *args: Any, **kwargs: Any) -> Any:
            reason = _why_not_ours(logdir)
            if reason is None:
                return super().__new__(cls)
            _notice_once(reason)
            return original(logdir, *args, **kwargs)

        def __init__(
            self,
            logdir: str,
            max_queue_size: int = 10,
            flush_secs: float = 120,
            filename_suffix: str = "",
        ) -> None:
            super().__init__(FileWriter(Location.of_folder(logdir), Settings(filename_suffix)))

    return EventFileWriter
