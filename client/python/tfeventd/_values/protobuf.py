"""The few protobuf messages that are put together in Python, so that no protobuf is imported."""

from __future__ import annotations

import struct
from collections.abc import Iterable

# TensorProto's numbers for types, and for the fields that hold elements.
DT_FLOAT, DT_DOUBLE, DT_STRING = 1, 2, 7
TENSOR_CONTENT, FLOAT_VAL, DOUBLE_VAL, STRING_VAL = 4, 5, 6, 8


def _varint(number: int) -> bytes:
    number &= 2**64 - 1
    if number < 0x80:
        return bytes((number,))
    return bytes((number & 0x7F | 0x80,)) + _varint(number >> 7)


def _start(number: int, head: bytes, more: int) -> bytes:
    """A field that holds `head`, and then `more` bytes that are still to come."""
    return _varint(number << 3 | 2) + _varint(len(head) + more) + head


def field(number: int, value: int | float | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    if isinstance(value, float):
        return _varint(number << 3 | 1) + struct.pack("<d", value)
    return _start(number, value.encode() if isinstance(value, str) else value, 0)


def float32(value: float) -> bytes:
    """Too large a value becomes infinite, as in protobuf."""
    try:
        return struct.pack("<f", value)
    except OverflowError:
        return struct.pack("<f", value * float("inf"))


class Split:
    """A serialized Summary whose large end stays in the caller's memory. A str must be ASCII."""

    def __init__(self, head: bytes, body: str | bytes | memoryview) -> None:
        self.head = head
        self.body = body

    def SerializeToString(self) -> bytes:
        return self.head + (self.body.encode() if isinstance(self.body, str) else self.body)


def scalar_summary(tag: str, value: float) -> bytes:
    return field(1, field(1, tag) + b"\x15" + float32(value))


def plugin_metadata(plugin: str) -> bytes:
    return field(1, field(1, plugin))


def tensor_head(
    tag: str, metadata: bytes, dtype: int, shape: Iterable[int], elements: int | None, size: int
) -> bytes:
    """A Summary of one tensor, but for its last `size` bytes.

    Those are the contents of the field `elements` or, if that is None, whole fields.
    """
    dimensions = b"".join(field(2, field(1, length) if length else b"") for length in shape)
    tensor = field(1, dtype) + field(2, dimensions)
    if elements is not None:
        tensor += _start(elements, b"", size)
    described = field(9, metadata) if metadata else b""
    return _start(1, field(1, tag) + described + _start(8, tensor, size), size)


class Serialized:
    """Stands in for a message where the original's library, and so its classes, are missing."""

    def __init__(self, serialized: bytes) -> None:
        self._serialized = serialized
        self.wall_time = 0.0
        self.step = 0

    def SerializeToString(self) -> bytes:
        time = field(1, self.wall_time) if self.wall_time else b""
        return self._serialized + time + (field(2, self.step) if self.step else b"")
