"""Stored values in the form that TensorBoard's plugins expect, by its own conversions."""

from __future__ import annotations

import functools
from typing import Any

from google.protobuf.message import DecodeError
from tensorboard import data_compat, dataclass_compat
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import SummaryMetadata
from tensorboard.util import tensor_util

from ..._native import IndexedTag

_FIELDS = {"histogram": "histo", "image": "image", "audio": "audio", "tensor": "tensor"}


def metadata_of(tag: IndexedTag) -> Any:
    """A SummaryMetadata with the plugin and the data class."""
    return _metadata(tag.name, tag.form, tag.metadata)


@functools.lru_cache(maxsize=8192)
def _metadata(name: str, form: str, stored: bytes) -> Any:
    event = Event()
    if form == "graph":
        event.graph_def = b""
    elif form == "run_metadata":
        event.tagged_run_metadata.tag = name
    else:
        value = event.summary.value.add(tag=name)
        try:
            value.metadata.MergeFromString(stored)
        except DecodeError:
            value.metadata.Clear()
        if form == "simple":
            value.simple_value = 0
        elif form in _FIELDS:
            getattr(value, _FIELDS[form]).SetInParent()
    # A copy, which does not keep the whole event's memory.
    return SummaryMetadata.FromString(_converted(event, {}).metadata.SerializeToString())


def _converted(event: Any, first_metadata: dict[str, Any]) -> Any:
    events = dataclass_compat.migrate_event(data_compat.migrate_event(event), first_metadata)
    return events[-1].summary.value[0]


def array_of(tag: IndexedTag, stored_event: bytes) -> Any:
    """The NumPy array of an event's one value."""
    first = SummaryMetadata()
    first.CopyFrom(metadata_of(tag))
    first.ClearField("data_class")  # Else it would count as converted.
    value = _converted(Event.FromString(stored_event), {tag.name: first})
    return tensor_util.make_ndarray(value.tensor)
