"""A folder and its objects: which files have changed, and when each is uploaded."""

from __future__ import annotations

import contextlib
import os
import posixpath
import stat
import threading
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .._native import has_only_marks, whole_records
from .._run.location import is_event_file_name
from .bucket import SCRATCH, Bucket, Conflict, Failure, Source
from .events import FIRST_RECORD_BYTES, EventObjects
from .found import FoundObjects
from .ledger import Ledgers, SpooledObjects
from .side_files import PROJECTOR_CONFIG, update_projector_config, update_side_file
from .threads import in_parallel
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
    def __init__(self, name: str, events: EventObjects | None) -> None:
        self.name, self.events = name, events
        self.lock = threading.Lock()
        self.size = 0
        self.uploaded: State | None = None
        self.due = 0.0
        self.reached = 0
        """How far the upload that is under way has got."""
        self.progress = 0
        """Changes while that gets on, and not while the same bytes are sent over and over."""
        self.sent = 0
        """Of a side file."""
        self._credit = 0

    @property
    def is_config(self) -> bool:
        return posixpath.basename(self.name) == PROJECTOR_CONFIG

    def moved(self, offset: int, count: int) -> None:
        # A library reads a body up to three times: for its checksum, its signature and the wire.
        if offset + count > self.reached:
            self.reached = offset + count
            self._credit += 3 * count
        self._credit -= count
        self.progress += count > 0 and self._credit >= 0

    def finish(self, state: State) -> None:
        self.progress += state != self.uploaded
        self.uploaded, self.reached, self._credit = state, 0, 0


def has_no_events(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return has_only_marks(file.read(FIRST_RECORD_BYTES)) and not file.read(1)
    except OSError as error:
        return isinstance(error, FileNotFoundError)


class Mirror:
    """Any thread may call it. While no file changes, it makes no request."""

    def __init__(
        self,
        folder: str,
        url: Url,
        bucket: Bucket,
        interval: float,
        warn: Callable[[Mirror, Failure], object],
        ledgers: Ledgers | None = None,
        wanted: Callable[[str], bool] = lambda name: True,
    ) -> None:
        """With `ledgers` the folder is in a spool, and what is uploaded may be freed."""
        self.folder, self.url, self.bucket, self.interval = folder, url, bucket, interval
        self._warn, self._ledgers, self._wanted = warn, ledgers, wanted
        self._threads = threading.Semaphore(bucket.writers)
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

    def note(self, failure: Failure) -> None:
        now = time.monotonic()
        is_new = self.failure is None and now > self._failed_at + _CALM_SECONDS
        self.failure, self._failed_at = failure, now
        if is_new:
            self._warn(self, failure)

    def upload(self, below: str = "", urgent: Callable[[str], bool] | None = None) -> list[Failure]:
        """Each changed file below a folder; or those that are urgent or whose interval is over."""
        failures: list[Failure] = []
        start = time.monotonic()
        if self._ledgers:
            self._ledgers.measure_room()
        changed = [
            (file, state)
            for name, state in self._scan(below, failures)
            if self._is_pressing(file := self._file(name, state)) or file.uploaded != state
        ]
        if not below:
            self._scan_seconds = time.monotonic() - start
        # A new event file may go on with the last object of an earlier one, which must be there.
        moved_on = {
            posixpath.dirname(file.name) for file, _ in changed if file.events and not file.uploaded
        }
        # TensorBoard never returns to a run's earlier file, so a folder's files go in their order.
        # The projector's config comes last, and only as far as it was scanned, since it names the
        # files of other folders.
        folders: dict[str, list[tuple[File, State]]] = {}
        configs: list[list[tuple[File, State]]] = []
        for file, state in changed:
            folder = posixpath.dirname(file.name)
            is_due = not urgent or urgent(file.name) or file.due <= start or self._is_pressing(file)
            if is_due and file.is_config:
                configs.append([(file, state)])
            elif is_due or (file.events and folder in moved_on):
                folders.setdefault(folder, []).append((file, state))

        def in_order(files: list[tuple[File, State]]) -> None:
            for file, state in files:
                if failure := self._upload(file, state):
                    failures.append(failure)
                    path = os.path.join(self.folder, file.name)
                    # A writer that is refused at its opening says so itself.
                    if not (self._ledgers and failure.lasting and has_no_events(path)):
                        self.note(failure)
                    if not failure.lasting or (file.events and os.access(path, os.R_OK)):
                        return

        in_parallel(in_order, folders.values(), self.bucket.writers)
        if all(failure.lasting for failure in failures):
            in_parallel(in_order, configs, self.bucket.writers)
        if not failures and not below:
            self.failure = None
        return failures

    def is_uploaded(self, name: str, status: os.stat_result) -> bool:
        return name in self.files and self.files[name].uploaded == State.of(status)

    def waiting_events(self) -> int:
        """Those in the folder that the store has not confirmed."""
        count = 0
        for name, state in self._scan("", []):
            with contextlib.suppress(OSError), open(f"{self.folder}/{name}", "rb") as opened:
                if events := self._file(name, state).events:
                    end = events.at.end
                    records = whole_records(opened.fileno(), end, state.size, state.size)[2]
                    count += max(records - (end == 0), 0)  # The first is no event.
        return count

    def forget(self, name: str) -> None:
        """A file that was removed from the spool."""
        if self.files.pop(name, None) and self._ledgers:
            self._ledgers.remove(self.url.key(name))

    def _file(self, name: str, state: State) -> File:
        if (file := self.files.get(name)) is None:
            file = self.files.setdefault(name, File(name, self._objects_of(name)))
        file.size = state.size
        return file

    def _objects_of(self, name: str) -> EventObjects | None:
        folder, base = posixpath.split(name)

        def neighbour(other: str) -> EventObjects | None:
            file = self.files.get(posixpath.join(folder, other))
            return file.events if file and file.uploaded and other != base else None

        if not is_event_file_name(base):
            return None
        if self._ledgers:
            return SpooledObjects(self.url.key(name), neighbour, self._ledgers)
        return FoundObjects(self.url.key(name), neighbour)

    def _is_pressing(self, file: File) -> bool:
        if file.events:
            return file.events.is_pressing(file.size)
        return self._ledgers is not None and file.size >= self._ledgers.room and not file.is_config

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

    def _upload(self, file: File, scanned: State) -> Failure | None:
        """Whatever a library raises is a failure of this file alone."""
        path = os.path.join(self.folder, file.name)
        with file.lock, self._threads:
            if file.uploaded == scanned and not self._is_pressing(file):
                return None
            file.due, start = 0, time.monotonic()  # Until it succeeds.
            try:
                opened = open(path, "rb", buffering=0)  # noqa: SIM115
            except OSError as error:
                cause = self.url.safe(f"{path!r} cannot be read: {error.strerror}")
                return None if isinstance(error, FileNotFoundError) else Failure(cause, True)
            with opened:
                state = State.of(os.fstat(opened.fileno()))
                if file.is_config and state.inode == scanned.inode:
                    state = scanned
                source = Source(path, opened.fileno(), state.size, file.moved)
                try:
                    self.bucket.patiently(lambda: self._update(file, source, state))
                except Exception as error:
                    # The daemon's names for its files would tell a user nothing.
                    name = "" if self._ledgers and file.events else file.name
                    return self.bucket.failure(error, name)
            file.finish(state)
            now = time.monotonic()
            file.due = now + min(max(self.interval, 10 * (now - start)), 20 * self.interval)
            if not file.events and self._is_pressing(file):
                with contextlib.suppress(OSError):
                    if State.of(os.stat(path)) == state:
                        os.unlink(path)
        return None

    def _update(self, file: File, source: Source, state: State) -> None:
        key, stamp = self.url.key(file.name), f"{state.size}-{state.modified}"
        for tries_left in reversed(range(_TRIES_IN_A_CONFLICT)):
            try:
                if file.events:
                    file.events.update(self.bucket, source)
                elif file.is_config:
                    file.sent += update_projector_config(self.bucket, key, source)
                elif file.uploaded != state:
                    file.sent += update_side_file(self.bucket, key, source, stamp)
                return
            except Conflict:
                if not tries_left:
                    raise
