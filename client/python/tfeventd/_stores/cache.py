"""Copies of objects, which grow as those do. Any number of processes may use it at once.

    $XDG_CACHE_HOME/tfeventd/buckets/DIGEST          of the store, the identity and the key
                                     DIGEST.version  what it is a copy of; its time is the last use
                                     view-…/         one reader's links to them, locked by it

No key becomes a path here, and a file that is deleted is only fetched again.
"""

from __future__ import annotations

import contextlib
import fcntl
import functools
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import BinaryIO

from .bucket import MIB, Bucket, Stored
from .cache_home import cache_folder

MOST_BYTES = 10_000_000_000

_RANGE = 4 * MIB
_OVERLAP = 256  # A record ends with its checksum, so this shows whether an object has only grown.


class Cache:
    def __init__(self, bucket: Bucket) -> None:
        self._bucket = bucket
        self._folder = cache_folder("buckets")

    @contextlib.contextmanager
    def view(self) -> Iterator[str]:
        """An empty folder, which goes with the block."""
        with contextlib.ExitStack() as undo:
            try:
                self.make_folder()
                folder = tempfile.mkdtemp(prefix="view-", dir=self._folder)
            except OSError:  # Containers often have no home to write to.
                self._folder = undo.enter_context(tempfile.TemporaryDirectory())
                folder = tempfile.mkdtemp(prefix="view-", dir=self._folder)
            undo.callback(self._trim)
            undo.callback(shutil.rmtree, folder, ignore_errors=True)
            descriptor = os.open(folder, os.O_RDONLY)
            undo.callback(os.close, descriptor)
            with contextlib.suppress(OSError):
                fcntl.flock(descriptor, fcntl.LOCK_SH)
            yield folder

    def make_folder(self) -> None:
        for folder in (os.path.dirname(self._folder), self._folder):
            os.makedirs(folder, 0o700, exist_ok=True)

    def _path(self, key: str) -> str:
        bucket = self._bucket
        what = ascii((bucket.url.scheme, bucket.url.host, bucket.endpoint, bucket.identity, key))
        return os.path.join(self._folder, hashlib.sha256(what.encode()).hexdigest()[:40])

    def missing_bytes(self, key: str, stored: Stored) -> int:
        with contextlib.suppress(OSError):
            return max(stored.size - os.path.getsize(self._path(key)), 0)
        return stored.size

    @contextlib.contextmanager
    def copy_of(self, key: str, stored: Stored, fetched: Callable[[int], None]) -> Iterator[str]:
        """Its path. A file only ever grows: another object under the key gets a new one."""
        path, wanted = self._path(key), f"{stored.size} {stored.version}".encode()
        with open(path + ".version", "a+b", buffering=0) as version:
            with contextlib.suppress(OSError):  # The file system has no locks.
                fcntl.flock(version, fcntl.LOCK_EX)
            version.seek(0)
            is_same = version.read() == wanted
            if not (is_same and os.path.exists(path) and os.path.getsize(path) == stored.size):
                version.truncate(0)
                with open(path, "a+b") as file:
                    has_grown = self._fetch_rest(file, key, stored.size, fetched)
                if not has_grown:
                    os.unlink(path)
                    with open(path, "a+b") as file:
                        self._fetch_rest(file, key, stored.size, fetched)
                version.write(wanted)
            os.utime(version.fileno())
            yield path

    def _fetch_rest(
        self, file: BinaryIO, key: str, size: int, fetched: Callable[[int], None]
    ) -> bool:
        """False if the file is not how the object begins."""
        had = file.tell()
        if had and had >= size:
            return False
        file.seek(at := max(had - _OVERLAP, 0))
        known = file.read()
        while at < size:
            end = min(at + _RANGE, size)
            data = self._bucket.patiently(functools.partial(self._bucket.read, key, at, end))
            if not data.startswith(known):
                return False
            if not data:  # It was replaced by a shorter one just now.
                break
            fetched(file.write(data[len(known) :]))
            at, known = at + len(data), b""
        return True

    def _trim(self) -> None:
        """Removes the copies that were used longest ago, and the views of killed readers."""
        copies = []
        with contextlib.suppress(OSError):
            most = min(MOST_BYTES, shutil.disk_usage(self._folder).total // 10)
            for entry in os.scandir(self._folder):
                with contextlib.suppress(OSError):
                    if entry.name.startswith("view-"):
                        _remove_unless_used(entry)
                    elif entry.name.endswith(".version"):
                        size = 8192
                        with contextlib.suppress(OSError):
                            size += os.path.getsize(entry.path.removesuffix(".version"))
                        copies.append((entry.stat().st_mtime, size, entry.path))
            for _, size, version in sorted(copies, reverse=True):
                if (most := most - size) < 0:
                    for path in (version.removesuffix(".version"), version):
                        with contextlib.suppress(OSError):
                            os.unlink(path)


def _remove_unless_used(view: os.DirEntry[str]) -> None:
    descriptor = os.open(view, os.O_RDONLY)
    try:
        if view.stat().st_mtime < time.time() - 60:  # Else its reader may be about to lock it.
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(view)
    finally:
        os.close(descriptor)
