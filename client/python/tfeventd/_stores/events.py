"""How an event file becomes objects, each of which is put whole, and holds whole records.

The latest object is put again as the file grows, and ends once that no longer pays. The next is
named after the offset in the file at which it begins, so the names sort in the order in which
TensorBoard has to read them. It starts with a version record that names the object before it.
"""

from __future__ import annotations

import abc
import dataclasses
import os
import posixpath
from collections.abc import Callable

from .._native import continuation, continued_file, whole_records
from .bucket import MIB, Body, Bucket, Source, Stored

FIRST_RECORD_BYTES = 8 << 10
"""More than any version record has."""

_RECORD_OVERHEAD = 16
_LARGEST_PUT = 256 * MIB  # But for one record. A failure costs no more.
# A bucket that keeps versions keeps each put. Steady logging gets there with 53 of them.
_MOST_TIMES_SENT = 27


def first_record(read: Callable[[int, int], bytes], size: int) -> bytes:
    """Empty if it is cut short, or too large for a version record."""
    data = read(0, min(size, FIRST_RECORD_BYTES)) if size else b""
    end = int.from_bytes(data[:8], "little") + _RECORD_OVERHEAD
    return data[:end] if end <= len(data) else b""


@dataclasses.dataclass
class Position:
    """Of the object that is next put. A ledger stores this."""

    number: str = ""
    """What the names of the file's objects have after its own, to tell them from a namesake's."""
    start: int = 0
    end: int = 0
    """The stretch of the file that the store is known to have in it."""
    follows: str = ""
    """The object that its version record names. A file's first one needs that record replaced if
    it goes on with a file that ends in an object of another name."""
    sent: int = 0
    """The sizes of its puts."""
    tried: int = 0
    """The end of its last put."""
    is_unsure: bool = False
    """That put got no answer."""


class EventObjects(abc.ABC):
    """Those of one event file. For one thread at a time."""

    def __init__(self, key: str, neighbour: Callable[[str], EventObjects | None]) -> None:
        """`neighbour` gives those of another file in the folder."""
        self._file_key, self._neighbour = key, neighbour
        self.at = Position()
        self.gained = 0
        """How many of the file's bytes this process has added to the store."""
        self.damage: int | None = None
        """Where the file has bytes that are no record, with records after them."""

    @abc.abstractmethod
    def update(self, bucket: Bucket, source: Source) -> None: ...

    def is_pressing(self, size: int) -> bool:
        """Whether a file of this size should not wait for its interval."""
        return False

    def finish(self) -> str:
        """Another file goes on with this one. Returns the name of the last object."""
        at = self.at
        return at.follows if at.end == at.start > 0 else posixpath.basename(self._key(at.start))

    def _key(self, start: int) -> str:
        return self._file_key + self.at.number + (f"-{start:015}" if start else "")

    def _size_limit(self) -> int:
        """It grows with the log, so that a large one has few objects."""
        return min(max(4_000_000, self.at.start // 25), _LARGEST_PUT)

    def _is_over(self) -> bool:
        size = self.at.end - self.at.start
        return size > 0 and (size >= self._size_limit() or self.at.sent >= _MOST_TIMES_SENT * size)

    def _begin_next(self, start: int) -> None:
        at = self.at
        follows = posixpath.basename(self._key(at.start))
        self.at = Position(at.number, start, start, follows, tried=start)

    def _begin_first(self, source: Source, number: str) -> None:
        named = os.fsdecode(continued_file(first_record(source.read, source.size)) or b"")
        before = self._neighbour(named) if named else None
        follows = before.finish() if before else named
        self.at = Position(number, follows="" if follows == named else follows)

    def _next_end(self, source: Source, size: int) -> int:
        """How far a put can go, within the first `size` bytes."""
        at = self.at
        enough = max(at.start + _LARGEST_PUT, at.end + 1)
        end, damage, _ = whole_records(source.descriptor, at.end, min(size, source.size), enough)
        self.damage = self.damage if damage is None else damage
        return end

    def _body(self, source: Source, end: int, follows: str) -> Body:
        if not follows:
            return source.body(self.at.start, end)
        first = first_record(source.read, source.size)
        head = continuation(first, os.fsencode(follows))
        return source.body(self.at.start or len(first), end, head)

    def _put(
        self, bucket: Bucket, source: Source, end: int, instead_of: Stored | None = None
    ) -> Stored:
        """Whoever finds the object learns from its note what it has cost so far."""
        at = self.at
        body = self._body(source, end, at.follows)
        note = str(at.sent + body.size) if instead_of else ""
        stored = bucket.write(self._key(at.start), body, note, instead_of)
        self.gained += end - at.end
        at.end, at.sent = end, at.sent + body.size
        return stored
