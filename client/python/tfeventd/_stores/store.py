"""What the uploader needs of an object store."""

from __future__ import annotations

import abc
import io
import secrets
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .url import Url

MIB = 2**20

# Begins the name of whatever is not yet a part of the log, here and in the daemon.
SCRATCH = ".tfeventd-"


class Stored(NamedTuple):
    size: int
    version: str
    stamp: str = ""
    """Stands for the side file that it was made from."""


class Conflict(Exception):
    """The object is no longer as it was, and has to be looked at again."""


class Failure(NamedTuple):
    cause: str
    lasting: bool
    """Trying again will not help until someone changes something."""


class Body(io.RawIOBase):
    """A stretch of a file, which the libraries read as a file of its own."""

    def __init__(
        self,
        read_at: Callable[[int, int], bytes],
        start: int,
        end: int,
        moved: Callable[[int, int], None] = lambda offset, count: None,
    ) -> None:
        self._read_at, self._start, self._moved = read_at, start, moved
        self._position = 0
        self.size = end - start

    def part(self, start: int, end: int) -> Body:
        return Body(self._read_at, self._start + start, self._start + end, self._moved)

    def count_as_copied(self) -> None:
        self._moved(self._start, self.size)

    def read(self, size: int | None = -1) -> bytes:
        left = max(self.size - self._position, 0)
        count = left if size is None or size < 0 else min(size, left)
        data = self._read_at(self._start + self._position, count)
        if len(data) < count:
            raise EOFError("the file shrank while it was read")
        self._moved(self._start + self._position, count)
        self._position += count
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def readable(self) -> bool:
        return True

    seekable = readable


class Store(abc.ABC):
    """One bucket. As many as `threads` may call it at once, each for another key."""

    threads = 8

    piece_bytes: int | None = None
    """If objects cannot grow in place: the size at which an event file goes on in another."""

    @abc.abstractmethod
    def __init__(self, url: Url) -> None: ...

    @abc.abstractmethod
    def stat(self, key: str) -> Stored | None: ...

    @abc.abstractmethod
    def read(self, key: str, start: int, end: int) -> bytes: ...

    @abc.abstractmethod
    def write(self, key: str, body: Body, old: Stored | None, same: int, stamp: str = "") -> Stored:
        """Puts `body` in the place of `old` in one step, or raises Conflict if that has changed.

        The first `same` bytes of the two are equal, and need not be sent.
        """

    @abc.abstractmethod
    def listing(self, prefix: str) -> Iterator[tuple[str, int]]:
        """The key and the size of all objects below a folder, however many pages they fill."""

    @abc.abstractmethod
    def try_reading(self, prefix: str) -> None: ...

    @abc.abstractmethod
    def try_writing(self, prefix: str) -> None:
        """Leaves nothing behind."""

    @staticmethod
    @abc.abstractmethod
    def is_refusal(error: Exception) -> bool:
        """Whether the bucket is missing, or the credentials are missing or denied."""


def scratch_name() -> str:
    return f"{SCRATCH}{secrets.token_hex(8)}"


def kind_of_store(url: Url) -> type[Store]:
    if url.scheme == "s3":
        from .s3 import S3

        return S3
    if url.scheme == "gs":
        from .gcs import Gcs

        return Gcs
    from .other import Other

    return Other
