"""Makes an object grow with its event file, by whole records."""

from __future__ import annotations

import functools
import hashlib
import os
import posixpath
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .._native import continuation, continued_file, whole_records
from .._run.turns import turn
from .source import Source
from .store import MIB, Body, Store, Stored

FIRST_RECORD_BYTES = 8 << 10
"""More than any version record has."""

_RECORD_OVERHEAD = 16
_SAMPLE_BYTES = 1024
_FIRST_STEP = 256 * MIB


def _sample(read: Callable[[int, int], bytes], size: int) -> bytes:
    """Tells two files apart: a record begins with its time, and ends with its checksum."""
    if size <= 2 * _SAMPLE_BYTES:
        data = read(0, size) if size else b""
    else:
        data = read(0, _SAMPLE_BYTES) + read(size - _SAMPLE_BYTES, _SAMPLE_BYTES)
    return hashlib.sha256(data).digest()


def _first_record(read: Callable[[int, int], bytes], size: int) -> bytes:
    """Empty if it is cut short, or too large for a version record."""
    data = read(0, min(size, FIRST_RECORD_BYTES))
    end = int.from_bytes(data[:8], "little") + _RECORD_OVERHEAD
    return data[:end] if end <= len(data) else b""


class _Layout(NamedTuple):
    """An object is `head`, which may be empty, and then the file's bytes from `rest` on."""

    head: bytes
    rest: int

    @property
    def origin(self) -> int:
        """Where in the file the object would begin, if the file held the head too."""
        return self.rest - len(self.head)

    def read(self, source: Source, offset: int, count: int) -> bytes:
        """At an offset in the file."""
        own = self.head[offset - self.origin :][:count]
        return own + source.read(max(offset, self.rest), count - len(own))


class EventObject:
    """The object's length says where to go on, so all that this remembers only spares requests.

    An object that goes on with another names it in its first record. So each but a file's first has
    a version record added, and the first has its own replaced if the file that it names ends in an
    object of another name.
    """

    def __init__(self, key: str) -> None:
        self._first_key = key
        self._start_over(0)

    def _start_over(self, namesakes: int) -> None:
        self.namesakes = namesakes
        """How many objects of its name hold other events."""
        self._start = 0  # Where in the file the object begins; see Store.piece_bytes.
        self._layout = _Layout(b"", 0)
        self._stored: Stored | None = None
        self.last_name: str | None = None
        """Of the latest object that the store is known to have."""
        self._sample = b""
        self.end = 0
        """How much of the file is known to be uploaded."""
        self.damage: int | None = None
        """Where the file has bytes that are no record, with records after them."""

    @property
    def key(self) -> str:
        """The names sort in the order in which TensorBoard has to read them."""
        namesake = f".{self.namesakes:03}" if self.namesakes else ""
        return self._first_key + namesake + (f"-{self._start:015}" if self._start else "")

    def update(self, store: Store, source: Source, last_object: Callable[[str], str]) -> int:
        """Returns how many bytes the store has gained.

        `last_object` gives the name of the object in which another file of the folder ends.
        """
        if self.end and self._sample != _sample(source.read, self.end):
            self._start_over(0)  # The file was replaced.
        gained = 0
        while whole_records(source.descriptor, self.end, source.size, self.end + 1)[0] > self.end:
            # Some stores ignore conditions, so two uploaders of a folder are kept apart.
            with turn(os.path.dirname(source.path)):
                gained += self._step(store, source, last_object)
        return gained

    def _step(self, store: Store, source: Source, last_object: Callable[[str], str]) -> int:
        key, start = self.key, self._start
        stored = store.stat(key)
        same = stored.size if stored else 0
        if not same:
            self._layout = self._new_layout(source, last_object)
        elif stored != self._stored and not self._recognise(store, source, same):
            self._start_over(self.namesakes + 1)
            return 0
        layout = self._layout
        end = had = layout.origin + same if same else start
        if store.piece_bytes and same >= store.piece_bytes and had < source.size:
            self._start, stored = had, None
        elif had < source.size:
            # A kill loses one step. They double, since the store copies the object at each.
            enough = layout.origin + (store.piece_bytes or same + max(same, _FIRST_STEP))
            # Another tool may have cut the object inside a record.
            known = min(max(self.end, start), had)
            end, damage = whole_records(source.descriptor, known, source.size, enough)
            if end > had:
                body = Body(
                    functools.partial(layout.read, source), layout.origin, end, source.moved
                )
                stored = store.write(key, body, stored, same)
            self.damage = self.damage if damage is None else damage
        if same or end > had:
            self.last_name = posixpath.basename(key)
        self.end = min(end, source.size)
        self._stored = stored if end <= source.size else None
        self._sample = _sample(source.read, self.end)
        return max(end - had, 0)

    def _continuing(self, first: bytes, name: bytes) -> _Layout:
        """For an object that goes on with `name`, in a file whose first record is `first`."""
        return _Layout(continuation(first, name), self._start or len(first))

    def _new_layout(self, source: Source, last_object: Callable[[str], str]) -> _Layout:
        first = _first_record(source.read, source.size)
        if self._start:
            return self._continuing(first, os.fsencode(self.last_name or ""))
        named = continued_file(first)
        if named and (name := os.fsencode(last_object(os.fsdecode(named)))) != named:
            return self._continuing(first, name)
        return _Layout(b"", 0)

    def _recognise(self, store: Store, source: Source, size: int) -> bool:
        """Whether the stored object is of this file. If so, it goes on as it was begun."""

        def theirs(offset: int, count: int) -> bytes:
            return store.read(self.key, offset, offset + count)

        def layouts() -> Iterator[_Layout]:
            yield _Layout(b"", self._start)  # As the first release stored every object.
            if (name := continued_file(_first_record(theirs, size))) is not None:
                yield self._continuing(_first_record(source.read, source.size), name)

        def matches(layout: _Layout) -> bool:
            shared = min(size, source.size - layout.origin)
            return _sample(theirs, shared) == _sample(
                lambda offset, count: layout.read(source, layout.origin + offset, count), shared
            )

        found = next(filter(matches, layouts()), None)
        self._layout = found or self._layout
        return found is not None
