"""TensorBoard's interface to data, on the index."""

from __future__ import annotations

import base64
import functools
import json
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from tensorboard import errors
from tensorboard.compat.proto import summary_pb2
from tensorboard.data import provider

from ..._native import Curve, Index, IndexedRun, IndexedTag
from . import hparams
from .curves import PLUGIN as SCALARS
from .curves import Curves
from .log import say
from .values import array_of, metadata_of

_T = TypeVar("_T")
_ByRunAndTag = dict[str, dict[str, _T]]
_Record = tuple[int, float, int]

_SCALAR = summary_pb2.DATA_CLASS_SCALAR
_TENSOR = summary_pb2.DATA_CLASS_TENSOR
_BLOBS = summary_pb2.DATA_CLASS_BLOB_SEQUENCE

_BLOBS_OF_FORMS = {"image": 3, "audio": 1, "graph": 1, "run_metadata": 1}
_BLANK = {"max_step": 0, "max_wall_time": 0.0, "description": "", "display_name": ""}


class Provider(provider.DataProvider):  # type: ignore[misc]
    """Each method also takes the context and the experiment, which mean nothing here."""

    def __init__(self, index: Index, curves: Curves, location: str) -> None:
        self._index, self._curves, self._location = index, curves, location
        self._unreadable: set[tuple[str, str]] = set()
        self._blob_count = functools.lru_cache(maxsize=16384)(self._count_blobs)

    def __str__(self) -> str:
        return "tfeventd-board"

    def experiment_metadata(self, *_: Any, **__: Any) -> Any:
        return provider.ExperimentMetadata(data_location=self._location)

    def list_plugins(self, *_: Any, **__: Any) -> list[str]:
        return list({plugin for run in self._index.runs() for plugin in run.plugins})

    def list_runs(self, *_: Any, **__: Any) -> list[Any]:
        times: dict[str, float | None] = {run.name: run.start_time for run in self._index.runs()}
        times.update(dict.fromkeys(self._curves.groups()))
        return [provider.Run(run_id=run, run_name=run, start_time=at) for run, at in times.items()]

    def list_scalars(self, *_: Any, **asked: Any) -> _ByRunAndTag[Any]:
        listed = self._each(_SCALAR, asked, lambda _, tag: provider.ScalarTimeSeries(**_facts(tag)))
        of_mean = provider.ScalarTimeSeries(plugin_content=b"", **_BLANK)
        for mean, tag in self._tags_of_means(asked):
            listed.setdefault(mean, {})[tag] = of_mean
        return listed

    def read_scalars(self, *_: Any, **asked: Any) -> _ByRunAndTag[list[Any]]:
        most = asked.get("downsample") or 0
        read = self._each(
            _SCALAR, asked, lambda run, tag: _data(self._index.curve(run.name, tag.name, most))
        )
        for mean, tag in self._tags_of_means(asked):
            read.setdefault(mean, {})[tag] = _data(self._curves.curve(mean, tag))
        return read

    def read_last_scalars(self, *_: Any, **asked: Any) -> _ByRunAndTag[Any]:
        return self._each(_SCALAR, asked, lambda _, tag: provider.ScalarDatum(*tag.last))

    def list_tensors(self, *_: Any, **asked: Any) -> _ByRunAndTag[Any]:
        listed = self._each(_TENSOR, asked, lambda _, tag: provider.TensorTimeSeries(**_facts(tag)))
        if asked["plugin_name"] == hparams.PLUGIN:
            for name, tags in listed.items():
                run = self._index.run(name) if hparams.START in tags else None
                if run and (content := hparams.true_ending(self._index, run)):
                    tags[hparams.END] = provider.TensorTimeSeries(plugin_content=content, **_BLANK)
        return listed

    def read_tensors(self, *_: Any, **asked: Any) -> _ByRunAndTag[list[Any]]:
        def read(run: IndexedRun, tag: IndexedTag) -> list[Any]:
            records = self._index.records(run.name, tag.name, asked.get("downsample") or 0)
            arrays = self._arrays(run.name, tag, [key for _, _, key in records])
            return [
                provider.TensorDatum(step=step, wall_time=wall_time, numpy=array)
                for (step, wall_time, _), array in zip(records, arrays, strict=True)
                if array is not None
            ]

        return self._each(_TENSOR, asked, read)

    def list_blob_sequences(self, *_: Any, **asked: Any) -> _ByRunAndTag[Any]:
        def listed(run: IndexedRun, tag: IndexedTag) -> Any:
            length = _BLOBS_OF_FORMS.get(tag.form, tag.max_length)
            if tag.form == "tensor" and tag.plugin == "audio":  # Its strings may include labels.
                records = self._index.records(run.name, tag.name, 10)
                length = max((self._blob_count(run.name, tag.name, r) for r in records), default=0)
            return provider.BlobSequenceTimeSeries(max_length=length, **_facts(tag))

        return self._each(_BLOBS, asked, listed)

    def read_blob_sequences(self, *_: Any, **asked: Any) -> _ByRunAndTag[list[Any]]:
        def read(run: IndexedRun, tag: IndexedTag) -> list[Any]:
            data = []
            for record in self._index.records(run.name, tag.name, asked.get("downsample") or 0):
                step, wall_time, _ = record
                count = self._blob_count(run.name, tag.name, record)
                blobs = tuple(_reference(run.name, tag.name, record, at) for at in range(count))
                data.append(provider.BlobSequenceDatum(step, wall_time, blobs))
            return data

        return self._each(_BLOBS, asked, read)

    def read_blob(self, *_: Any, blob_key: str, **__: Any) -> bytes:
        try:
            run, tag, (_, _, key), at = json.loads(base64.urlsafe_b64decode(blob_key + "=="))
            return bytes(self._blobs(run, tag, key)[at])
        except (IndexError, TypeError, ValueError):
            raise errors.NotFoundError("there is no such value in the log") from None

    def _each(
        self, data_class: int, asked: dict[str, Any], made: Callable[[IndexedRun, IndexedTag], _T]
    ) -> _ByRunAndTag[_T]:
        """What is `made` of each tag that was asked for."""
        plugin, (names, tags) = asked["plugin_name"], _wanted(asked)
        found = {}
        for run in self._index.runs() if names is None else map(self._index.run, sorted(names)):
            if run is None:
                continue
            of_run = {
                tag.name: made(run, tag)
                for tag in (run.tags(plugin) if tags is None else map(run.tag, tags))
                if tag and tag.plugin == plugin and _data_class(tag) == data_class
            }
            if of_run:
                found[run.name] = of_run
        return found

    def _tags_of_means(self, asked: dict[str, Any]) -> Iterator[tuple[str, str]]:
        names, tags = _wanted(asked)
        for mean in self._curves.groups() if asked["plugin_name"] == SCALARS else ():
            if names is None or mean in names:
                of_mean = self._curves.tags_of_mean(mean)
                yield from ((mean, tag) for tag in of_mean if tags is None or tag in tags)

    def _arrays(self, run: str, tag: IndexedTag, keys: list[int]) -> Iterator[Any]:
        """None for a value that is gone, or makes no sense."""
        for event in self._index.events(run, tag.name, keys):
            try:
                yield event and array_of(tag, event)
            except Exception as error:
                if (run, tag.name) not in self._unreadable:
                    self._unreadable.add((run, tag.name))
                    say(f"leaving out a value of {tag.name!r} in the run {run!r}: {error!r}")
                yield None

    def _blobs(self, name: str, tag_name: str, key: int) -> list[bytes]:
        run = self._index.run(name)
        tag = run.tag(tag_name) if run else None
        if tag is None or _data_class(tag) != _BLOBS:
            return []
        (array,) = self._arrays(name, tag, [key])
        return [] if array is None or array.dtype != object else list(array.flat)

    def _count_blobs(self, run: str, tag: str, record: _Record) -> int:
        return len(self._blobs(run, tag, record[2]))


def _wanted(asked: dict[str, Any]) -> tuple[frozenset[str] | None, frozenset[str] | None]:
    chosen = asked.get("run_tag_filter")
    return (chosen.runs, chosen.tags) if chosen else (None, None)


def _data_class(tag: IndexedTag) -> int:
    return int(_SCALAR if tag.is_scalar else metadata_of(tag).data_class)


def _facts(tag: IndexedTag) -> dict[str, Any]:
    metadata = metadata_of(tag)
    return {
        "max_step": tag.max_step,
        "max_wall_time": tag.max_wall_time,
        "plugin_content": metadata.plugin_data.content,
        "description": metadata.summary_description,
        "display_name": metadata.display_name,
    }


def _data(curve: Curve | None) -> list[Any]:
    return [provider.ScalarDatum(*point) for point in curve.points()] if curve else []


def _reference(run: str, tag: str, record: _Record, at: int) -> Any:
    """Browsers keep an image by its key, so that has the time too: a file may be replaced."""
    text = json.dumps([run, tag, record, at], separators=(",", ":"))
    return provider.BlobReference(base64.urlsafe_b64encode(text.encode()).decode().rstrip("="))
