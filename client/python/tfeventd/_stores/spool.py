"""The folder in which runs wait for their upload, and the locks that say who needs it.

    ROOT/s3-BUCKET-PLACE-JOBS/files/PATH/events.out.tfevents.…  for s3://BUCKET/PATH
                              lock, socket, log

The locks are bytes of `lock`, so they end with their processes, and pass to forked children. The
uploader holds the first. A job shares one for each run that it has open, and nothing at or below
that run is removed meanwhile.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import posixpath
import re
import stat
import struct
from collections.abc import Callable, Iterator

from .._run.errors import Error
from .store import SCRATCH
from .url import Url

# A Python that was built for an old glibc, as many of conda's are, lacks these names.
_F_OFD_GETLK, _F_OFD_SETLK, _F_OFD_SETLKW = 36, 37, 38

# These decide which store a URL means, so only an uploader that agrees may finish a spool.
_PLACE = (
    "AWS_CONFIG_FILE",
    "AWS_DEFAULT_PROFILE",
    "AWS_ENDPOINT_URL",
    "AWS_PROFILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AZURE_STORAGE_ACCOUNT_NAME",
    "AZURE_STORAGE_CONNECTION_STRING",
    "FSSPEC_",
    "S3_ENDPOINT",
    "STORAGE_EMULATOR_HOST",
)
# Jobs share an uploader if they agree on these too, and so on their credentials and their daemon.
_JOBS = (
    "AWS_",
    "AZURE_",
    "FSSPEC_",
    "GOOGLE_",
    "HOME",
    "S3_",
    "TFEVENTD_",
    "TMPDIR",
    "XDG_RUNTIME",
    "_TFEVENTD_JOB",  # tfeventd-run waits for the uploaders of its own job.
)

_LOCK = struct.Struct("hhqqi4x")  # struct flock
_UPLOADER = (0, 1)
_ALL_RUNS = (1, 0)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _byte_of(path: str) -> tuple[int, int]:
    return 1 + int(_digest(path)[:15], 16), 1


def _root() -> str:
    if chosen := os.environ.get("TFEVENTD_SPOOL"):
        os.makedirs(chosen := os.path.abspath(os.path.expanduser(chosen)), exist_ok=True)
        return chosen
    # /var/tmp is on a disk where /tmp is memory, and outlasts a reboot.
    bases = (os.environ.get("TMPDIR", ""), "/var/tmp")
    base = next((b for b in bases if b.startswith("/") and os.access(b, os.W_OK)), "/tmp")
    return _own_folder(os.path.join(base, f"tfeventd-spool-{os.geteuid()}"))


def _own_folder(path: str) -> str:
    with contextlib.suppress(FileExistsError):
        os.mkdir(path, 0o700)
    status = os.lstat(path)
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise PermissionError(f"{path!r} is not a folder that only you can write to")
    return path


def _circumstances() -> list[object]:
    """Whatever ends a container or a Slurm step ends its uploader, so those share none."""
    found: list[object] = [os.uname().nodename]
    with contextlib.suppress(OSError), open("/proc/self/cgroup", "rb") as cgroup:
        found += [
            cgroup.read(),
            *(os.readlink(f"/proc/self/ns/{n}") for n in ("mnt", "net", "pid")),
        ]
    return found


def spool_folder(url: Url, variables: dict[str, str]) -> str:
    """For a job with these environment variables."""
    label = re.sub(r"[^\w.]+", "-", f"{url.scheme}-{url.host.rpartition('@')[2]}")[:80]

    def settings(prefixes: tuple[str, ...]) -> list[tuple[str, str]]:
        return sorted(item for item in variables.items() if item[0].startswith(prefixes))

    place = _digest(str(url.top), os.geteuid(), settings(_PLACE))
    jobs = _digest(url.top.with_secrets(), settings(_JOBS), _circumstances())
    try:
        return os.path.join(_root(), f"{label}-{place[:12]}-{jobs[:8]}")
    except OSError as error:
        raise cannot_spool(error) from None


def cannot_spool(error: OSError) -> Error:
    return Error(f"cannot make a spool ({error}): set TFEVENTD_SPOOL to a folder on a local disk")


class Spool:
    """One view of the locks: it is not stopped by its own, only by those of other views."""

    def __init__(self, folder: str, descriptor: int | None = None) -> None:
        self.folder = folder
        self.files = os.path.join(folder, "files")
        self.log = os.path.join(folder, "log")
        if descriptor is None:
            descriptor = os.open(os.path.join(folder, "lock"), os.O_RDWR | os.O_CREAT, 0o600)
        self.descriptor = descriptor

    @classmethod
    def holding(cls, folder: str, path: str) -> Spool:
        """Makes the spool if need be, while an uploader may be removing it."""
        while True:
            with contextlib.suppress(FileNotFoundError), contextlib.ExitStack() as undo:
                os.makedirs(os.path.dirname(folder), exist_ok=True)
                spool = cls(_own_folder(folder))
                undo.callback(spool.close)
                spool.hold(path)
                if not spool.is_deleted():
                    undo.pop_all()
                    return spool

    def close(self) -> None:
        os.close(self.descriptor)

    def is_deleted(self) -> bool:
        return os.fstat(self.descriptor).st_nlink == 0

    def keep_from_cleaners(self) -> None:
        """systemd-tmpfiles removes old files from temporary folders, unless those are locked."""
        with contextlib.suppress(OSError):
            fcntl.flock(os.open(self.folder, os.O_RDONLY), fcntl.LOCK_SH | fcntl.LOCK_NB)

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

    @contextlib.contextmanager
    def socket_address(self) -> Iterator[str]:
        """Short enough for a socket, however long the folder's path is."""
        folder = os.open(self.folder, os.O_RDONLY)
        try:
            yield f"/proc/self/fd/{folder}/socket"
        finally:
            os.close(folder)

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
        with contextlib.suppress(OSError):
            for name in sorted(os.listdir(self.folder), key="lock".__eq__):
                os.unlink(os.path.join(self.folder, name))
            os.rmdir(self.folder)
        return True

    def left_over(self) -> Iterator[Spool]:
        """The other spools for this store that have neither jobs nor an uploader."""
        root, own = os.path.split(self.folder)
        for name in os.listdir(root):
            if name != own and name.rpartition("-")[0] == own.rpartition("-")[0]:
                try:
                    other = Spool(_own_folder(os.path.join(root, name)))
                except OSError:
                    continue
                with contextlib.closing(other):
                    if not other.has_jobs() and not other.has_uploader():
                        yield other
