"""The index of the chosen folders and URLs, kept up to date, and what the terminal hears of it."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable

from ..._native import Index
from ..._stores.cache_home import cache_folder
from ..._stores.progress import ProgressLine, rounded_bytes
from .flags import Choice, is_url

_progress = ProgressLine()


def say(message: str) -> None:
    _progress.show("")
    with contextlib.suppress(OSError):
        print(f"tfeventd-board: {message}", file=sys.stderr, flush=True)


class Log:
    def __init__(self, choice: Choice, stack: contextlib.ExitStack) -> None:
        """It is open until the `stack` closes."""
        self.choice = choice
        self._began = time.monotonic()
        self._closed = threading.Event()
        self._stores: list[_Store] = []
        roots = []
        for name, place in choice.roots:
            if is_url(place):
                self._stores.append(_Store(place, stack))
                place = self._stores[-1].folder
            roots.append((name, os.fsencode(place)))
        # A URL's folder is another at each start, so an index of it would never be used again.
        cache = None if self._stores else os.fsencode(cache_folder("index"))
        self.index = Index(roots, cache, choice.detail, choice.interval is None)
        stack.callback(self.index.close)
        stack.callback(self._closed.set)

    def start(self) -> None:
        for store in self._stores:
            _in_background(self._follow, store)
        _in_background(self._report)
        if self.choice.interval:
            _in_background(self._look_regularly, self.choice.interval)

    def note_request(self) -> None:
        for store in self._stores:
            store.is_wanted.set()

    def wait_until_read(self) -> None:
        for store in self._stores:
            store.was_tried.wait()
        self.index.refresh()

    def progress(self) -> str:
        """Empty once all has been read."""
        if not all(store.was_tried.is_set() for store in self._stores):
            return "Fetching the log"
        if progress := self.index.progress():
            done, total = map(rounded_bytes, progress)
            return f"Reading the log: {done} of {total}"
        return ""

    def _look_regularly(self, interval: float) -> None:
        while not self._closed.wait(min(interval, threading.TIMEOUT_MAX)):
            self.index.refresh()

    def _follow(self, store: _Store) -> None:
        pause = store.download.follow()
        self.index.refresh()
        store.was_tried.set()
        while self.choice.interval != 0 and not self._closed.wait(self.choice.interval or pause):
            store.is_wanted.wait()
            store.is_wanted.clear()
            pause = store.download.follow()

    def _report(self) -> None:
        while progress := self.progress():
            if not self._stores:  # They have a line of their own.
                _progress.show(progress)
            self._pass_on_warnings()
            if self._closed.wait(0.05):
                return
        self._pass_on_warnings()
        seconds = time.monotonic() - self._began
        if count := len(self.index.runs()):
            say(f"read {count:,} run{'s' * (count != 1)} in {seconds:.1f} s")
        else:
            say("found no event file so far")
        while not self._closed.wait(1):
            self._pass_on_warnings()

    def _pass_on_warnings(self) -> None:
        for warning in self.index.take_warnings():
            for store in self._stores:
                warning = warning.replace(store.folder, str(store.download.url).rstrip("/"))
            say(warning)


class _Store:
    """A folder that stands for a URL."""

    def __init__(self, url: str, stack: contextlib.ExitStack) -> None:
        from ..._stores.download import Download

        self.download = Download(url, None, False, say)
        self.folder = stack.enter_context(self.download.empty_folder())
        self.was_tried = threading.Event()
        self.is_wanted = threading.Event()  # A store bills for listings, so none is made in vain.


def _in_background(job: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=job, args=arguments, daemon=True).start()
