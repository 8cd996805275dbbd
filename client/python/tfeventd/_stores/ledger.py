"""The objects of an event file in a spool. They take one kind of request, and so one right.

A file's name has its microsecond, so nothing else can lie under it in the bucket. A ledger says how
far the upload is, and gets each put before the store does. A put that had no answer may still take
effect at any time, so exactly the same is put again, and the object ends with that. What has ended
is freed.
"""

from __future__ import annotations

import contextlib
import dataclasses
import fcntl
import hashlib
import json
import os
import re
import struct
from collections.abc import Callable, Iterator

from .._native import free_stretch
from .bucket import Bucket, Source
from .events import FIRST_RECORD_BYTES, EventObjects, Position, first_record

_LEDGER_BYTES = 2048  # It is written in place, so that a full disk can still be emptied.
_RESERVE = "reserve"
_NOT_WORTH_FREEING = 64 << 10


class Ledgers:
    """Those of one spool."""

    def __init__(self, spool: str) -> None:
        self.folder = f"{spool}/ledgers"
        self.room = 1 << 62
        """A file that takes up more than this of the disk has to make way."""

    def prepare(self) -> None:
        os.makedirs(self.folder, exist_ok=True)
        with contextlib.suppress(OSError), open(f"{self.folder}/{_RESERVE}", "xb") as reserve:
            reserve.write(bytes(256 << 10))

    def measure_room(self) -> None:
        with contextlib.suppress(OSError):
            if (disk := os.statvfs(self.folder)).f_blocks:
                self.room = max(disk.f_bavail * disk.f_frsize, _NOT_WORTH_FREEING)

    def _path(self, key: str) -> str:
        return os.path.join(self.folder, hashlib.sha256(os.fsencode(key)).hexdigest()[:32])

    @contextlib.contextmanager
    def locked(self, key: str) -> Iterator[int]:
        """Another job's uploader, or tfeventd-upload, may be at the same spool."""
        ledger = os.open(self._path(key), os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(ledger, fcntl.LOCK_EX)
            yield ledger
        finally:
            fcntl.flock(ledger, fcntl.LOCK_UN)  # A forked child may have it too.
            os.close(ledger)

    def write(self, ledger: int, at: Position) -> None:
        data = json.dumps(dataclasses.asdict(at)).encode().ljust(_LEDGER_BYTES)
        try:
            os.pwrite(ledger, data, 0)
        except OSError:
            reserve = f"{self.folder}/{_RESERVE}"
            os.truncate(reserve, max(os.path.getsize(reserve) - 4 * _LEDGER_BYTES, 0))
            os.pwrite(ledger, data, 0)

    def remove(self, key: str) -> None:
        """Only after its file."""
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._path(key))


class SpooledObjects(EventObjects):
    def __init__(
        self, key: str, neighbour: Callable[[str], EventObjects | None], ledgers: Ledgers
    ) -> None:
        super().__init__(key, neighbour)
        self._ledgers = ledgers
        self._path = ""

    def _size_limit(self) -> int:
        return min(super()._size_limit(), self._ledgers.room)

    def is_pressing(self, size: int) -> bool:
        return size - self.at.start >= self._size_limit()

    def finish(self) -> str:
        """The daemon has left the file, perhaps in mid-record because the disk was full."""
        with (
            contextlib.suppress(OSError),
            self._ledgers.locked(self._file_key) as ledger,
            open(self._path, "rb", buffering=0) as file,
        ):
            size = os.fstat(file.fileno()).st_size
            source = Source(self._path, file.fileno(), size, lambda offset, count: None)
            self._read_ledger(ledger, source)
            if self._next_end(source, size) == self.at.end == self.at.tried:
                self._end_object(ledger, size)
        return super().finish()

    def update(self, bucket: Bucket, source: Source) -> None:
        self._path = source.path
        if not first_record(source.read, source.size):
            return
        with self._ledgers.locked(self._file_key) as ledger:
            if os.fstat(source.descriptor).st_nlink == 0:
                return  # Another uploader has finished it, and removed its ledger.
            self._read_ledger(ledger, source)
            while self._step(bucket, source, ledger):
                pass

    def _read_ledger(self, ledger: int, source: Source) -> None:
        if stored := os.pread(ledger, _LEDGER_BYTES, 0).strip(b"\0"):
            self.at = Position(**json.loads(stored))
        elif re.search(r"\.0000\d\d", os.path.basename(source.path)):
            # The first release's daemon counts from 0, also on another node of the same name.
            [wall_time] = struct.unpack("<d", source.read(13, 8))
            self._begin_first(source, f".{int(wall_time % 1 * 1e6):06}")
        else:
            self._begin_first(source, "")

    def _step(self, bucket: Bucket, source: Source, ledger: int) -> bool:
        at, was_unsure = self.at, self.at.is_unsure
        if was_unsure:  # Whoever tried may have seen more of the file.
            source = source._replace(size=os.fstat(source.descriptor).st_size)
        end = self._next_end(source, at.tried if was_unsure else source.size)
        if is_more := end > at.end:
            at.tried, at.is_unsure = end, True
            self._ledgers.write(ledger, at)
            try:
                self._put(bucket, source, end)
                at.is_unsure = False
            except Exception as error:
                at.is_unsure = was_unsure or not bucket.has_declined(error)
                self._ledgers.write(ledger, at)
                raise
        if was_unsure or (at.tried == at.end and self._is_over()):
            self._end_object(ledger, at.end)
        elif is_more:
            self._ledgers.write(ledger, at)
        return is_more or was_unsure

    def _end_object(self, ledger: int, free_up_to: int) -> None:
        if self.at.end > self.at.start:
            self._begin_next(self.at.end)
        self.at.is_unsure = False
        self._ledgers.write(ledger, self.at)
        os.fsync(ledger)
        if free_up_to > FIRST_RECORD_BYTES:
            free_stretch(os.fsencode(self._path), FIRST_RECORD_BYTES, free_up_to)
