"""The objects of an event file in anybody's folder: the bucket itself says where to go on.

All that is remembered only spares requests. Whether an object has ended follows from its size and
its note, so several uploaders agree on it.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable

from .._native import continued_file, whole_records
from .._run.turns import turn
from .bucket import ABSENT, Bucket, Source, Stored
from .events import EventObjects, first_record

_SAMPLE_BYTES = 1024


def _sample(read: Callable[[int, int], bytes], size: int) -> bytes:
    """Tells two files apart: a record begins with its time, and ends with its checksum."""
    if size <= 2 * _SAMPLE_BYTES:
        data = read(0, size) if size else b""
    else:
        data = read(0, _SAMPLE_BYTES) + read(size - _SAMPLE_BYTES, _SAMPLE_BYTES)
    return hashlib.sha256(data).digest()


class FoundObjects(EventObjects):
    namesakes = 0
    """How many objects of the file's name hold other events."""
    _sample = b""  # Of what is uploaded.
    _stored: Stored | None = None  # The object, as it was last seen.
    _is_cut = False  # Within a record, by another tool or a write that broke off.
    _later: tuple[tuple[int, int], ...] = ()  # The start and the size of the objects after it.

    def update(self, bucket: Bucket, source: Source) -> None:
        if not self.at.end or self._sample != _sample(source.read, self.at.end):
            self._start_over(source, 0)
        try:
            while self._has_more(source):
                # Some stores ignore conditions, so two uploaders of a folder are kept apart.
                with turn(os.path.dirname(source.path)):
                    self._step(bucket, source)
        finally:
            self._sample = _sample(source.read, self.at.end)

    def _has_more(self, source: Source) -> bool:
        end = self.at.end
        return whole_records(source.descriptor, end, source.size, end + 1)[0] > end

    def _start_over(self, source: Source, namesakes: int) -> None:
        self.namesakes, self._stored, self.damage = namesakes, None, None
        self._begin_first(source, f".{namesakes:03}" if namesakes else "")

    def _step(self, bucket: Bucket, source: Source) -> None:
        at = self.at
        stored = bucket.stat(self._key(at.start))
        if stored != self._stored or self._has_unseen_successor(bucket):
            self._list_later(bucket)
            if not self._take_over(bucket, source, stored):
                return self._start_over(source, self.namesakes + 1)
        # One that does not reach the next, as after a late write of an older state, is mended.
        end = self._next_end(source, self._later[0][0] if self._later else source.size)
        if self._later and end == at.end:
            self._skip_to_later(source)
        elif end > at.end and not self._later and not self._is_cut and self._is_over():
            self._begin_next(at.end)
        elif end > at.end:
            self._stored, self._is_cut = self._put(bucket, source, end, stored), False

    def _begin_next(self, start: int) -> None:
        super()._begin_next(start)
        self._stored, self._is_cut = ABSENT, False

    def _has_unseen_successor(self, bucket: Bucket) -> bool:
        """Without notes, another uploader may have ended the object by its own count."""
        at = self.at
        if bucket.keeps_notes or self._later or at.end == at.start:
            return False
        return bucket.stat(self._key(at.end)) != ABSENT

    def _list_later(self, bucket: Bucket) -> None:
        prefix = self._key(0) + "-"
        found = (
            (int(key[len(prefix) :]), stored.size)
            for key, stored in bucket.listing(prefix)
            if re.fullmatch("[0-9]{15}", key[len(prefix) :])
        )
        self._later = tuple(sorted(each for each in found if each[0] > self.at.start))

    def _skip_to_later(self, source: Source) -> None:
        """To the last one, or to the first that is not as long as it should be."""
        while self._later:
            (start, size), self._later = self._later[0], self._later[1:]
            self._begin_next(start)
            end = self._later[0][0] if self._later else start
            if size not in (end - start, self._body(source, end, self.at.follows).size):
                return

    def _take_over(self, bucket: Bucket, source: Source, stored: Stored) -> bool:
        """Whether the object is of this file. If so, it goes on as it was begun."""
        at, key = self.at, self._key(self.at.start)

        def theirs(offset: int, count: int) -> bytes:
            return bucket.read(key, offset, offset + count)

        named = os.fsdecode(continued_file(first_record(theirs, stored.size)) or b"")
        # The first release gave an object no version record of its own.
        for follows in dict.fromkeys((at.follows, "", named)):
            ours = self._body(source, source.size, follows)
            shared = min(stored.size, ours.size)
            if _sample(theirs, shared) == _sample(ours.read_at, shared):
                break
        else:
            return False
        had = max(source.size - ours.size + stored.size, at.start)
        at.end, damage, _ = whole_records(source.descriptor, at.start, min(had, source.size), had)
        at.end = had if had > source.size else at.end
        self.damage = self.damage if damage is None else damage
        at.follows = follows
        at.sent = int(stored.note) if stored.note.isdecimal() else at.sent + stored.size
        self._stored, self._is_cut = stored, at.end < had
        return True
