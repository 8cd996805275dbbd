"""A folder and its objects: which files have changed, and when each is uploaded."""

from __future__ import annotations

import os
import posixpath
import random
import stat
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from .._run.location import is_event_file_name
from .events import EventObject
from .side_files import PROJECTOR_CONFIG, update_projector_config, update_side_file
from .source import Source
from .store import MIB, SCRATCH, Conflict, Failure, Store, kind_of_store
from .url import Url, is_within

_TRIES_IN_A_CONFLICT = 10
# Trouble that returns within this time is the same trouble, and gets no second warning.
_CALM_SECONDS = 60


class State(NamedTuple):
    size: int
    modified: int
    inode: int

    @classmethod
    def of(cls, status: os.stat_result) -> State:
        return cls(status.st_size, status.st_mtime_ns, status.st_ino)


class File:
    def __init__(self, events: EventObject | None) -> None:
        self.lock = threading.Lock()
        self.events = events
        self.size = 0
        self.uploaded: State | None = None
        self.due = 0.0
        self.reached = 0
        """How far the upload that is under way has got."""
        self.progress = 0
        """Changes while that gets on, and not while the same bytes are sent over and over."""
        self.gained = 0
        self._credit = 0

    def moved(self, offset: int, count: int) -> None:
        # A library reads a body up to three times: for its checksum, its signature and the wire.
        if offset + count > self.reached:
            self.reached = offset + count
            self._credit += 3 * count
        self._credit -= count
        self.progress += count > 0 and self._credit >= 0

    def finish(self, state: State) -> None:
        self.uploaded, self.reached, self._credit = state, 0, 0
        self.progress += 1


def interval_after(interval: float, size: int, seconds: float) -> float:
    """The store copies the whole object at each upload, and a bucket with versions keeps each."""
    return min(max(interval, interval * size / (64 * MIB), 10 * seconds), 20 * interval)


def pauses(longest: float) -> Iterator[float]:
    """Between tries. They vary, so that throttled nodes do not all return at once."""
    pause = 0.25
    while True:
        yield random.uniform(pause / 2, pause)
        pause = min(2 * pause, longest)


class Mirror:
    """Any thread may call it. While no file changes, it makes no request."""

    def __init__(
        self,
        folder: str,
        url: Url,
        interval: float,
        warn: Callable[[Failure], object],
        wanted: Callable[[str], bool] = lambda name: True,
    ) -> None:
        self.folder, self.url, self.interval = folder, url, interval
        self._warn, self._wanted = warn, wanted
        self._kind = kind_of_store(url)
        self._store: Store | None = None
        self._connecting = threading.Lock()
        self._threads = threading.Semaphore(self._kind.threads)
        self.files: dict[str, File] = {}
        self.failure: Failure | None = None
        """The latest, until an upload of the whole folder has none."""
        self._failed_at = float("-inf")
        self._scan_seconds = 0.0

    @property
    def scan_pause(self) -> float:
        """Looking for changes takes at most 2% of a core, unless the interval is too short."""
        return min(max(1, 50 * self._scan_seconds), self.interval)

    def progress(self, below: str = "") -> int:
        files = self.files.copy().items()
        return sum(file.progress for name, file in files if is_within(name, below))

    def attempt(self, work: Callable[[Store], object], name: str = "") -> Failure | None:
        """Whatever a library raises is a failure of this piece of work alone."""
        try:
            with self._connecting:
                store = self._store = self._store or self._kind(self.url)
            with self._threads:
                work(store)
        except Exception as error:
            cause = " ".join(str(error).split()) or type(error).__name__
            unreadable = isinstance(error, OSError) and str(error.filename).startswith(self.folder)
            lasting = unreadable or self._kind.is_refusal(error)
            return Failure(self.url.safe(f"{name!r}: {cause}" if name else cause), lasting)
        return None

    def note(self, failure: Failure) -> None:
        now = time.monotonic()
        is_new = self.failure is None and now > self._failed_at + _CALM_SECONDS
        self.failure, self._failed_at = failure, now
        if is_new:
            self._warn(failure)

    def reconnect(self) -> None:
        """Reads the credentials again, which someone may have renewed."""
        self._store = None

    def upload(
        self, below: str = "", urgent: Callable[[str], bool] = lambda name: True
    ) -> list[Failure]:
        """Each changed file below a folder, if it is urgent or its interval is over."""
        failures: list[Failure] = []
        start = time.monotonic()
        changed = [
            (name, file, state)
            for name, state in self._scan(below, failures)
            if (file := self._file(name, state)).uploaded != state
        ]
        # A new event file may go on with the last object of an earlier one, which must be there.
        moved_on = {
            posixpath.dirname(name)
            for name, file, _ in changed
            if file.events and not file.uploaded
        }
        changed = [
            (name, file, state)
            for name, file, state in changed
            if file.due <= start
            or urgent(name)
            or (file.events and posixpath.dirname(name) in moved_on)
        ]
        if not below:
            self._scan_seconds = time.monotonic() - start
        # TensorBoard never returns to a run's earlier file, so a folder's files go in their order.
        # The projector's config comes last, and only as far as it was scanned, since it names the
        # files of other folders.
        folders: dict[str, list[tuple[str, File, State]]] = {}
        configs: list[tuple[str, File, State]] = []
        for each in changed:
            folder = posixpath.dirname(each[0])
            (configs if _is_config(each[0]) else folders.setdefault(folder, [])).append(each)

        def in_order(files: list[tuple[str, File, State]]) -> None:
            for name, file, state in files:
                if failure := self._upload(name, file, state):
                    failures.append(failure)
                    self.note(failure)
                    if not failure.lasting:
                        return

        with ThreadPoolExecutor(self._kind.threads) as pool:
            list(pool.map(in_order, folders.values()))
            if all(failure.lasting for failure in failures):
                list(pool.map(in_order, ([each] for each in configs)))
        if failures:
            self.reconnect()
        elif not below:
            self.failure = None
        return failures

    def is_uploaded(self, name: str, status: os.stat_result) -> bool:
        return name in self.files and self.files[name].uploaded == State.of(status)

    def _file(self, name: str, state: State) -> File:
        if (file := self.files.get(name)) is None:
            has_events = is_event_file_name(posixpath.basename(name))
            file = File(EventObject(self.url.key(name)) if has_events else None)
            file = self.files.setdefault(name, file)
        file.size = state.size
        return file

    def _scan(self, below: str, failures: list[Failure]) -> Iterator[tuple[str, State]]:
        """A folder's files come before those below it, so a config names none that is missed."""
        top = os.path.join(self.folder, "")

        def skipped(error: OSError) -> None:
            name = str(error.filename)[len(top) :]
            if not isinstance(error, FileNotFoundError) and self._wanted(name):
                cause = f"{error.filename!r} cannot be read: {error.strerror}"
                failures.append(Failure(self.url.safe(cause), True))
                self.note(failures[-1])

        followed = [os.path.join(os.path.realpath(self.folder), "")]

        def leads_somewhere_new(path: str) -> bool:
            """A link such as `latest` would upload its run twice."""
            if not os.path.islink(path):
                return True
            real = os.path.join(os.path.realpath(path), "")
            if any(real.startswith(top) or top.startswith(real) for top in followed):
                return False
            followed.append(real)
            return True

        for folder, subfolders, names in os.walk(top + below, onerror=skipped, followlinks=True):
            subfolders[:] = [
                each for each in sorted(subfolders) if leads_somewhere_new(f"{folder}/{each}")
            ]
            for base in sorted(names):
                name = posixpath.join(folder[len(top) :], base)
                if not base.startswith((SCRATCH, ".nfs")) and self._wanted(name):
                    try:
                        if stat.S_ISREG((status := os.stat(top + name)).st_mode):
                            yield name, State.of(status)
                    except OSError as error:
                        skipped(error)

    def _upload(self, name: str, file: File, scanned: State) -> Failure | None:
        path = os.path.join(self.folder, name)

        def work(store: Store) -> None:
            start = time.monotonic()
            with open(path, "rb", buffering=0) as opened:
                state = State.of(os.fstat(opened.fileno()))
                if _is_config(name) and state.inode == scanned.inode:
                    state = scanned
                source = Source(path, opened.fileno(), state.size, file.moved)
                for tries_left in reversed(range(_TRIES_IN_A_CONFLICT)):
                    try:
                        file.gained += self._update(store, name, source, state)
                        break
                    except Conflict:
                        if not tries_left:
                            raise
            now = time.monotonic()
            file.finish(state)
            file.due = now + interval_after(self.interval, state.size, now - start)

        with file.lock:
            if file.uploaded == scanned:
                return None
            file.due = 0  # Until it succeeds.
            failure = self.attempt(work, name)
        return failure if failure and os.path.exists(path) else None

    def _last_object(self, neighbour: str, base: str) -> str:
        """The name of the object that ends an event file, given by its name beside another's."""
        file = self.files.get(posixpath.join(posixpath.dirname(neighbour), base))
        return (file.events.last_name if file and file.events else None) or base

    def _update(self, store: Store, name: str, source: Source, state: State) -> int:
        if events := self.files[name].events:
            return events.update(store, source, lambda base: self._last_object(name, base))
        if _is_config(name):
            return update_projector_config(store, self.url.key(name), source)
        return update_side_file(store, self.url.key(name), source, f"{state.size}-{state.modified}")


def _is_config(name: str) -> bool:
    return posixpath.basename(name) == PROJECTOR_CONFIG
