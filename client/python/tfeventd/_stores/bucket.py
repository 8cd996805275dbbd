"""What we ask of a store: to put an object whole, and for readers to list and to read."""

from __future__ import annotations

import abc
import hashlib
import io
import os
import pickle
import random
import secrets
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from .url import Url

MIB = 2**20

# Begins the name of whatever is not yet a part of the log, here and in the daemon.
SCRATCH = ".tfeventd-"

_Result = TypeVar("_Result")
_PROCESS = secrets.token_hex(8)


class Stored(NamedTuple):
    size: int
    version: str
    note: str = ""
    """What it was put with. A listing has none."""


ABSENT = Stored(0, "absent")


class Conflict(Exception):
    """The object is no longer as it was, and has to be looked at again."""


class Failure(NamedTuple):
    cause: str
    lasting: bool
    """Trying again will not help until someone changes something."""


class Source(NamedTuple):
    """A local file on its way to a bucket."""

    path: str
    descriptor: int
    size: int
    """When it was last looked at. What has come since is for the next upload."""
    moved: Callable[[int, int], None]
    """Is told the offset and the count of the bytes that are sent."""

    def read(self, offset: int, count: int) -> bytes:
        return os.pread(self.descriptor, count, offset)

    def body(self, start: int, end: int, head: bytes = b"") -> Body:
        return Body(head, self, start, end)


class Body(io.RawIOBase):
    """Some bytes and then a stretch of a file, which the libraries read as a file of its own."""

    def __init__(self, head: bytes, source: Source, start: int, end: int) -> None:
        self._head, self._source, self._origin = head, source, start - len(head)
        self._position = 0
        self.size = end - self._origin

    def read_at(self, offset: int, count: int) -> bytes:
        data = self._head[offset : offset + count]
        return data + self._source.read(self._origin + offset + len(data), count - len(data))

    def read(self, size: int | None = -1) -> bytes:
        left = max(self.size - self._position, 0)
        count = left if size is None or size < 0 else min(size, left)
        data = self.read_at(self._position, count) if count else b""
        if len(data) < count:
            raise EOFError("the file shrank while it was read")
        self._source.moved(self._origin + self._position, count)
        self._position += count
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def readable(self) -> bool:
        return True

    seekable = readable


class Bucket(abc.ABC):
    """The store and the credentials that a URL meant when this was made. Any thread may call it.

    A copy that is unpickled in another process means the same, whatever was edited since.
    """

    writers = 8
    readers = 16
    """How many threads may do that at once."""
    keeps_notes = True

    url: Url
    endpoint: str
    identity: str
    """Of whoever signs the requests; see fingerprint()."""
    is_bound = False
    """To code or state that only this process has."""

    @abc.abstractmethod
    def write(
        self, key: str, body: Body, note: str = "", instead_of: Stored | None = None
    ) -> Stored:
        """Returns once the store has all of it, and does not try again.

        A store that can do so raises Conflict unless the object still is `instead_of`.
        """

    @abc.abstractmethod
    def stat(self, key: str) -> Stored: ...

    @abc.abstractmethod
    def read(self, key: str, start: int, end: int) -> bytes: ...

    @abc.abstractmethod
    def listing(self, prefix: str) -> Iterator[tuple[str, Stored]]:
        """All objects below a folder, or those in it whose names begin alike."""

    @abc.abstractmethod
    def hang_up(self) -> None:
        """Ends the idle connections, which a forked child must not share."""

    @staticmethod
    @abc.abstractmethod
    def status_of(error: Exception) -> int:
        """As in HTTP, with 503 for a store that was not reached, and 0 for no answer."""

    def failure(self, error: Exception, name: str = "") -> Failure:
        cause = " ".join(str(error).split()) or type(error).__name__
        cause = cause.replace(" (reached max retries: 0)", "")  # boto3's, which does not see ours.
        status = self.status_of(error)
        lasting = 300 <= status < 500 and status not in (408, 409, 429)
        return Failure(self.url.safe(f"{name!r}: {cause}" if name else cause), lasting)

    def has_declined(self, error: Exception) -> bool:
        """Whether the request is over. Else it may yet take effect, at any time."""
        return 300 <= (status := self.status_of(error)) < 500 or status == 503

    def patiently(self, work: Callable[[], _Result]) -> _Result:
        """A lost connection or a moment's throttling is no failure."""
        for pause, _ in zip(pauses(1), range(2), strict=False):
            try:
                return work()
            except Exception as error:
                if self.failure(error).lasting:
                    raise
            time.sleep(pause)
        return work()

    def try_listing(self, prefix: str) -> None:
        self.patiently(lambda: list(self.listing(prefix + scratch_name())))

    def pickled(self) -> bytes | None:
        """None if only this process can use it."""
        return None if self.is_bound else portable(self)


def portable(value: object) -> bytes | None:
    try:
        pickled = pickle.dumps(value)
    except Exception:
        return None
    return None if b"__main__" in pickled else pickled


def fingerprint(*parts: object) -> str:
    """It is stored, and a part may be a password, so it is made as a password's hash is."""
    return hashlib.pbkdf2_hmac("sha256", ascii(parts).encode(), b"tfeventd", 10_000).hex()[:32]


def only_here(value: object) -> str:
    """Stands for an object that says nothing of who it is, so that no other process has it."""
    return f"{_PROCESS} {id(value)}"


def pauses(longest: float) -> Iterator[float]:
    """Between tries. They vary, so that throttled nodes do not all return at once."""
    pause = 0.25
    while True:
        yield _chance.uniform(pause / 2, pause)
        pause = min(2 * pause, longest)


_chance = random.SystemRandom()  # The job's own sequence is not ours to draw from.


def scratch_name() -> str:
    return f"{SCRATCH}{secrets.token_hex(8)}"
