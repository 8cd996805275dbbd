"""A real FUSE file system that keeps its files as a bucket does. It needs root.

`python -m harness.bucket_mount MOUNT STORE [TRAIT...]` serves one. A file reaches the folder STORE
only at a sync or a close, all of it each time. There is no rename and there are no sockets. Traits:

  write-once   Mountpoint for S3's rules: one pass of writes, which a sync or a close ends; no
               reading meanwhile, and no replacing or deleting afterwards.
  overwrite    With that, a file may be replaced or deleted.
  new-inodes   Each look-up gives another inode number.
  at-close     gcsfuse 3's and rclone's rule: a sync succeeds, and stores nothing.
  write-back   With that, the rule of rclone's cache: the upload comes a moment after the last
               close, unless the file has been opened for writing again.
  parallel     It answers several calls at once, and has no page cache that would order them.
  NAME=VALUE   An option of the mount, such as subtype=s3fs.

While STORE holds a file called "quota", a close after a write fails, and stores nothing. While it
holds one called "frozen", a write makes one called "stuck" and waits, and no signal ends that.
"""

import contextlib
import errno
import itertools
import os
import stat
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import mfusepy

from harness.build import ROOT, run
from harness.waiting import wait_until


def _fail(code: int) -> NoReturn:
    raise OSError(code, os.strerror(code))


@dataclass
class _Writing:
    path: str
    data: bytearray
    changed: bool = True
    ended: bool = False


class _Bucket(mfusepy.Operations):  # type: ignore[misc]
    use_ns = True

    def __init__(self, store: Path, traits: list[str]) -> None:
        self._store, self._traits = store, traits
        self._write_once = "write-once" in traits
        self._writing: dict[int, _Writing] = {}
        self._numbers = itertools.count(1)

    def init_with_config(self, connection: object, config: Any) -> None:
        config.direct_io = "parallel" in self._traits

    def _object(self, path: str) -> Path:
        return self._store / path.lstrip("/")

    def _pending(self, path: str) -> _Writing | None:
        return next(
            (w for w in list(self._writing.values()) if w.path == path and not w.ended), None
        )

    def _begin(self, writing: _Writing) -> int:
        self._writing[handle := next(self._numbers)] = writing
        return handle

    def _upload(self, writing: _Writing) -> None:
        if writing.changed:
            self._object(writing.path).write_bytes(writing.data)
            with self._store.with_suffix(".uploads").open("a") as log:
                print(len(writing.data), file=log)
        writing.changed, writing.ended = False, self._write_once

    def _write_back(self, handle: int) -> None:
        if writing := self._writing.get(handle):
            self._upload(writing)
            self._writing.pop(handle, None)

    def _check_may_replace(self) -> None:
        if self._write_once and "overwrite" not in self._traits:
            _fail(errno.EPERM)

    def getattr(self, path: str, fh: int | None = None) -> dict[str, Any]:
        pending, place = self._pending(path), self._object(path)
        return {
            "st_mode": stat.S_IFDIR | 0o700 if place.is_dir() else stat.S_IFREG | 0o600,
            "st_size": len(pending.data) if pending else place.stat().st_size,
            "st_ino": next(self._numbers) if "new-inodes" in self._traits else abs(hash(path)),
            "st_nlink": 1,
        }

    def readdir(self, path: str, fh: int) -> list[tuple[str, dict[str, Any], int]]:
        pending = [Path(each.path) for each in list(self._writing.values())]
        names = {each.name for each in pending if each.parent == Path(path)}
        names.update(os.listdir(self._object(path)))
        # Without its inode number, the C library would skip an entry.
        return [(name, self.getattr(os.path.join(path, name)), 0) for name in names]

    def mkdir(self, path: str, mode: int) -> None:
        self._object(path).mkdir()

    def create(self, path: str, mode: int, flags: int) -> int:
        return self._begin(_Writing(path, bytearray()))

    def open(self, path: str, flags: int) -> int:
        if self._write_once and self._pending(path):
            _fail(errno.EPERM)
        if flags & os.O_TRUNC:
            self._check_may_replace()
            return self._begin(_Writing(path, bytearray()))
        access = flags & os.O_ACCMODE
        if access == os.O_RDONLY or (self._write_once and access == os.O_RDWR):
            return 0
        if self._write_once:
            _fail(errno.EPERM)
        for handle, cached in list(self._writing.items()):
            if cached.path == path and "write-back" in self._traits:
                return self._begin(self._writing.pop(handle))
        return self._begin(_Writing(path, bytearray(self._object(path).read_bytes()), False))

    def read(self, path: str, size: int, offset: int, fh: int) -> bytes:
        pending = self._pending(path)
        return bytes((pending.data if pending else self._object(path).read_bytes())[offset:][:size])

    def write(self, path: str, data: bytes, offset: int, fh: int) -> int:
        while (self._store / "frozen").exists():
            (self._store / "stuck").touch()
            time.sleep(0.005)
        writing = self._writing.get(fh) or _fail(errno.EBADF)
        if writing.ended:
            _fail(errno.EIO)
        if self._write_once and offset != len(writing.data):
            _fail(errno.EINVAL)
        writing.data[offset : offset + len(data)] = data
        writing.changed = True
        return len(data)

    def fsync(self, path: str, datasync: int, fh: int) -> None:
        if "at-close" in self._traits:
            return
        if fh in self._writing and not (self._store / "quota").exists():
            self._upload(self._writing[fh])

    def flush(self, path: str, fh: int) -> None:
        if (writing := self._writing.get(fh)) and "write-back" not in self._traits:
            if writing.changed and (self._store / "quota").exists():
                _fail(errno.EDQUOT)
            self._upload(writing)

    def release(self, path: str, fh: int) -> None:
        if "write-back" in self._traits:
            threading.Timer(0.3, self._write_back, [fh]).start()
        else:
            self._writing.pop(fh, None)

    def unlink(self, path: str) -> None:
        self._check_may_replace()
        self._object(path).unlink(missing_ok=True)

    def rename(self, old: str, new: str) -> None:
        _fail(errno.ENOSYS)

    def mknod(self, path: str, mode: int, dev: int) -> None:
        _fail(errno.EPERM)


@dataclass
class Mounted:
    path: Path
    store: Path
    server: int = 0  # Its process.

    def uploaded_bytes(self) -> int:
        return sum(map(int, self.store.with_suffix(".uploads").read_text().split()))


@contextlib.contextmanager
def fuse_mount(path: Path, *command: object) -> Iterator[int]:
    """`command`, whose process id this gives, serves a file system at `path` until it is unmounted."""
    path.mkdir()
    # Where libfuse 2 is installed too, mfusepy would take that, which truncates in another way.
    env = {**os.environ, "PYTHONPATH": str(ROOT / "tests/e2e"), "FUSE_LIBRARY_NAME": "fuse3"}
    with subprocess.Popen(list(map(str, command)), env=env) as server:
        try:
            wait_until(lambda: path.is_mount() or server.poll() is not None, "the mount")
            assert server.poll() is None, "this test needs root and /dev/fuse"
            yield server.pid
        finally:
            run("umount", "--lazy", path, check=False)
            server.kill()


@contextlib.contextmanager
def bucket_mount(folder: Path, *traits: str) -> Iterator[Mounted]:
    mounted = Mounted(folder / "mount", folder / "store")
    mounted.store.mkdir()
    program = (sys.executable, "-m", "harness.bucket_mount")
    with fuse_mount(mounted.path, *program, mounted.path, mounted.store, *traits) as mounted.server:
        yield mounted


if __name__ == "__main__":
    bucket = _Bucket(Path(sys.argv[2]), sys.argv[3:])
    uncached = {"attr_timeout": 0, "entry_timeout": 0, "use_ino": True, "hard_remove": True}
    options = dict(trait.split("=") for trait in sys.argv[3:] if "=" in trait)
    serial = "parallel" not in sys.argv[3:]
    mfusepy.FUSE(bucket, sys.argv[1], foreground=True, nothreads=serial, **uncached, **options)
