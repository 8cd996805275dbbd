"""A local file on its way to a store."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import NamedTuple

from .store import Body


class Source(NamedTuple):
    path: str
    descriptor: int
    size: int
    """When it was last looked at. What has come since is for the next upload."""
    moved: Callable[[int, int], None]
    """Is told the offset and the count of the bytes that are sent."""

    def read(self, offset: int, count: int) -> bytes:
        return os.pread(self.descriptor, count, offset)

    def body(self, start: int, end: int) -> Body:
        return Body(self.read, start, end, self.moved)
