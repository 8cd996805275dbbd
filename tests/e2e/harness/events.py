"""Event files as TensorBoard's own reader sees them. A path is a file or one run's folder."""

import os
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from google.protobuf.unknown_fields import UnknownFieldSet
from tensorboard.backend.event_processing.event_file_loader import RawEventFileLoader
from tensorboard.compat.proto.event_pb2 import Event, SessionLog

FINISHED = "tfeventd: the job finished"


def event_files(folder: Path) -> list[Path]:
    """In the order in which TensorBoard reads them; none if the folder is missing."""
    return sorted(path for path in folder.glob("*tfevents*") if path.is_file())


def is_finish_mark(record: bytes) -> bool:
    return record.endswith(FINISHED.encode()) and Event.FromString(
        record
    ).session_log == SessionLog(status=SessionLog.STOP, msg=FINISHED)


def read_records(path: Path) -> list[bytes]:
    """All but the marks that a job has finished, which no other writer has."""
    return [record for record in all_records(path) if not is_finish_mark(record)]


def all_records(path: Path) -> list[bytes]:
    """Every record's payload, version records included."""
    files = [path] if path.is_file() else event_files(path)
    return [record for file in files for record in RawEventFileLoader(str(file)).Load()]


def read_events(path: Path) -> list[Any]:
    """Every Event but the version records and the marks that a job has finished."""
    events = map(Event.FromString, read_records(path))
    return [event for event in events if not event.HasField("file_version")]


def read_scalars(path: Path) -> dict[str, list[tuple[int, float]]]:
    """The (step, value) of every simple value, by tag."""
    points = defaultdict(list)
    for event in read_events(path):
        for value in event.summary.value:
            if value.HasField("simple_value"):
                points[value.tag].append((event.step, value.simple_value))
    return dict(points)


def death_marks(path: Path) -> list[str]:
    """The message of each SessionLog STOP."""
    logs = (event.session_log for event in read_events(path))
    return [log.msg for log in logs if log.status == log.STOP]


def endings(path: Path) -> list[tuple[str, str]]:
    """The state and the cause of each mark of an end."""
    logs = (Event.FromString(record).session_log for record in all_records(path))
    marks = [log.msg.partition("\n") for log in logs if log.status == log.STOP]
    return [(re.findall("finished|failed|killed", line)[0], cause) for line, _, cause in marks]


def writer_of(file: Path) -> str:
    """The program that the file's version record names."""
    return str(Event.FromString(read_records(file)[0]).source_metadata.writer)


def read_steps(path: Path) -> list[int]:
    """Of every Event but the version records and the marks of a job's death, whatever its tag."""
    events = read_events(path)
    return [event.step for event in events if event.session_log.status != event.session_log.STOP]


def story(folder: Path) -> str:
    """What a run's files say, in the words of tests/store/story.h, and "died" and "purge"."""
    files = event_files(folder)
    numbers = {b"": "", **{os.fsencode(file.name): str(at) for at, file in enumerate(files)}}

    def word(event: Any) -> str:
        if event.HasField("session_log"):
            return "died" if event.session_log.status == event.session_log.STOP else "purge"
        if not event.HasField("file_version"):
            return str(event.step)
        marks = {mark.field_number: mark.data for mark in UnknownFieldSet(event.source_metadata)}
        start = numbers.get(marks[1000], "?") + ">" if 1000 in marks else "job"
        return start + ("^" + marks[1001].decode() if 1001 in marks else "")

    return " | ".join(" ".join(word(Event.FromString(r)) for r in read_records(f)) for f in files)
