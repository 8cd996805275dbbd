"""The folder in which runs wait for their upload, and the locks that say who needs it.

    ROOT/s3-BUCKET-DIGEST/files/PATH/events.out.tfevents.…  for s3://BUCKET/PATH
                          place.json                        its URL, endpoint and identity
                          ledgers/, lock, socket, log

The locks are bytes of `lock`, so they end with their processes, and pass to forked children. The
uploader holds the first. A job shares one for each run that it has open, and nothing at or below
that run is removed meanwhile. A spool of the first release has no place.json and no ledgers.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
import posixpath
import shutil
import stat
import struct
from collections.abc import Callable, Iterator

from .bucket import SCRATCH, Bucket, scratch_name
from .ledger import Ledgers

# A Python that was built for an old glibc, as many of conda's are, lacks these names.
_F_OFD_GETLK, _F_OFD_SETLK, _F_OFD_SETLKW = 36, 37, 38

_LOCK = struct.Struct("hhqqi4x")  # struct flock
_UPLOADER = (0, 1)
_ALL_RUNS = (1, 0)
_FORMAT = 2


def _byte_of(path: str) -> tuple[int, int]:
    return 1 + int(hashlib.sha256(ascii((path,)).encode()).hexdigest()[:15], 16), 1


def is_own_folder(path: str) -> bool:
    status = os.lstat(path)
    is_own = status.st_uid == os.geteuid() and not status.st_mode & 0o022
    return stat.S_ISDIR(status.st_mode) and is_own


def place_of(bucket: Bucket) -> dict[str, object]:
    endpoint = bucket.url.safe(bucket.endpoint)
    return {"format": _FORMAT, "url": str(bucket.url), "endpoint": endpoint, "who": bucket.identity}


def place_in(folder: str) -> dict[str, object]:
    """Empty if it is no spool, or one that does not say."""
    with contextlib.suppress(OSError, TypeError, ValueError), open(f"{folder}/place.json") as file:
        return dict(json.load(file))
    return {}


class Spool:
    """One view of the locks: it is not stopped by its own, only by those of other views."""

    def __init__(self, folder: str, descriptor: int | None = None, flags: int = 0) -> None:
        self.folder, self.files, self.log = folder, f"{folder}/files", f"{folder}/log"
        self.ledgers = Ledgers(folder)
        with contextlib.ExitStack() as undo:
            self._directory = os.open(folder, os.O_RDONLY)
            undo.callback(os.close, self._directory)
            if descriptor is None:
                descriptor = os.open("lock", os.O_RDWR | flags, 0o600, dir_fd=self._directory)
            undo.pop_all()
        self.descriptor = descriptor
        # Short enough for a socket, however long the folder's path is.
        self.address = f"/proc/self/fd/{self._directory}/socket"
        # systemd-tmpfiles removes old files from temporary folders, unless those are locked.
        with contextlib.suppress(OSError):
            fcntl.flock(self._directory, fcntl.LOCK_SH | fcntl.LOCK_NB)

    @classmethod
    def holding(cls, folder: str, bucket: Bucket, path: str) -> Spool:
        """Makes the spool if need be, while an uploader may be removing it."""
        while True:
            os.makedirs(folder, 0o700, exist_ok=True)
            with contextlib.suppress(FileNotFoundError), contextlib.ExitStack() as undo:
                if not is_own_folder(folder):
                    raise PermissionError(f"{folder!r} is not a folder that only you can write to")
                spool = cls(folder, flags=os.O_CREAT)
                undo.callback(spool.close)
                spool.hold(path)
                if not spool.is_deleted():
                    spool._prepare(bucket)
                    undo.pop_all()
                    return spool

    def _prepare(self, bucket: Bucket) -> None:
        if not place_in(self.folder):
            with open(scratch := f"{self.folder}/{scratch_name()}", "w") as file:
                print(json.dumps(place_of(bucket)), file=file, flush=True)
                os.fsync(file)
            os.rename(scratch, f"{self.folder}/place.json")
        self.ledgers.prepare()

    def close(self) -> None:
        os.close(self._directory)
        os.close(self.descriptor)
        self.descriptor = -1  # For a thread that is still at work.

    def is_deleted(self) -> bool:
        return os.fstat(self.descriptor).st_nlink == 0

    def _lock(self, kind: int, where: tuple[int, int], command: int = _F_OFD_SETLK) -> bool:
        try:
            fcntl.fcntl(self.descriptor, command, _LOCK.pack(kind, os.SEEK_SET, *where, 0))
        except BlockingIOError:
            return False
        return True

    def _take(self, where: tuple[int, int]) -> bool:
        return self._lock(fcntl.F_WRLCK, where) and not self.is_deleted()

    def _is_locked(self, where: tuple[int, int]) -> bool:
        asked = _LOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, *where, 0)
        answer = fcntl.fcntl(self.descriptor, _F_OFD_GETLK, asked)
        return bool(_LOCK.unpack(answer)[0] != fcntl.F_UNLCK)

    def hold(self, path: str) -> None:
        self._lock(fcntl.F_RDLCK, _byte_of(path), _F_OFD_SETLKW)

    def make_folder(self, path: str) -> None:
        while True:
            with contextlib.suppress(FileNotFoundError):  # An empty folder above it was removed.
                return os.makedirs(os.path.join(self.files, path), exist_ok=True)

    def release(self, path: str) -> None:
        self._lock(fcntl.F_UNLCK, _byte_of(path))

    def become_uploader(self) -> bool:
        return self._take(_UPLOADER)

    def has_uploader(self) -> bool:
        return self._is_locked(_UPLOADER)

    def has_jobs(self) -> bool:
        return self._is_locked(_ALL_RUNS)

    def closed_folders(self) -> list[str]:
        """Those that no open run covers, but for the ones that only lead to others."""
        closed = []
        for folder, subfolders, names in os.walk(self.files):
            path = folder[len(self.files) + 1 :]
            if self._is_locked(_byte_of(path)):
                subfolders.clear()
            elif names or not subfolders:
                closed.append(path)
        return closed

    def remove_folder(
        self, path: str, is_uploaded: Callable[[str, os.stat_result], bool]
    ) -> list[str]:
        """Its files, if all are uploaded, and the folders that this empties. Returns the files."""
        chain = [path]
        while chain[-1]:
            chain.append(posixpath.dirname(chain[-1]))
        removed = []
        with contextlib.ExitStack() as locked, contextlib.suppress(OSError):
            locked.callback(self._lock, fcntl.F_UNLCK, _ALL_RUNS)
            if not all(self._take(_byte_of(each)) for each in chain):
                return []
            entries = os.scandir(os.path.join(self.files, path))
            files = {posixpath.join(path, each.name): each for each in entries if each.is_file()}
            for name, file in files.items():
                if not file.name.startswith(SCRATCH) and not is_uploaded(name, file.stat()):
                    return []
            for name, file in files.items():
                os.unlink(file)
                removed.append(name)
            for each in chain:
                os.rmdir(os.path.join(self.files, each))
        return removed

    def remove(self) -> bool:
        """The spool itself, if it has no files and no jobs. A job that comes now makes another."""
        if not self._take(_ALL_RUNS):
            return False
        if os.path.exists(self.files):
            self._lock(fcntl.F_UNLCK, _ALL_RUNS)
            return False
        shutil.rmtree(self.ledgers.folder, ignore_errors=True)
        with contextlib.suppress(OSError):
            for name in sorted(os.listdir(self.folder), key="lock".__eq__):
                os.unlink(os.path.join(self.folder, name))
            os.rmdir(self.folder)
        return True

    def others(self) -> Iterator[Spool]:
        """The user's spools beside this one that have no jobs. The caller closes each."""
        for entry in os.scandir(os.path.dirname(self.folder)):
            with contextlib.suppress(OSError):
                if entry.path != self.folder and is_own_folder(entry.path):
                    if (other := Spool(entry.path)).has_jobs():
                        other.close()
                    else:
                        yield other
