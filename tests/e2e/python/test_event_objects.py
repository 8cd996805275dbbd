"""How an event file becomes several objects."""

import os
import shutil
import struct
from pathlib import Path

import pytest
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.tensorflow_stub.pywrap_tensorflow import masked_crc32c
from tensorboard.summary.writer.record_writer import RecordWriter

from harness.build import run
from harness.events import event_files, story
from tfeventd import SummaryWriter
from tfeventd._stores.bucket import Source
from tfeventd._stores.ledger import Ledgers, SpooledObjects

LOGS, BUCKET = Path("logs"), Path("bucket")
pytestmark = pytest.mark.usefixtures("daemon")


def upload():
    """Each time by a new uploader, which knows only what the store tells it."""
    run("tfeventd-upload", LOGS, f"file://{BUCKET.absolute()}")


def log(writer, step, mebibytes=0):
    writer.file_writer.add_event(Event(graph_def=bytes(mebibytes << 20)), step)
    writer.flush(wait=True)


def test_each_object_names_the_one_before_it():
    with SummaryWriter(LOGS) as writer:
        log(writer, 1, 4)
        upload()
    with SummaryWriter(LOGS) as writer:
        log(writer, 2)
        upload()
        log(writer, 3, 4)
        upload()
        log(writer, 4)
        SummaryWriter(LOGS, filename_suffix=".b").close()
        for step in (5, 6):
            log(writer, step)
            upload()
    assert story(LOGS) == "job 1 job 2 3 4 | 0> 5 6"
    assert story(BUCKET) == "job 1 | 0> job 2 3 | 1> 4 | 2> 5 6"

    event_files(LOGS)[0].unlink()
    upload()
    assert story(BUCKET) == "job 1 | 0> job 2 3 | 1> 4 | 2> 5 6"


def test_later_object_of_a_sub_run_names_its_parent():
    with SummaryWriter(LOGS) as writer:
        writer.add_scalars("m", {"a": 1}, 1)
        writer.all_writers["logs/m_a"].add_event(Event(graph_def=bytes(4 << 20)), 2)
        writer.flush(wait=True)
        upload()
        writer.add_scalars("m", {"a": 1}, 3)
    upload()
    assert story(BUCKET / "m_a") == "job^.. 1 2 | 0>^.. 3"


def test_object_that_the_first_release_began_is_finished_as_it_is():
    with SummaryWriter(LOGS) as writer:
        log(writer, 1, 4)
        [file] = event_files(LOGS)
        shutil.copytree(LOGS, BUCKET)
        cut = file.stat().st_size
        log(writer, 2)
        (BUCKET / f"{file.name}-{cut:015}").write_bytes(file.read_bytes()[cut:])
        log(writer, 3, 4)
        upload()
        log(writer, 4)
    upload()
    assert story(BUCKET) == "job 1 | 2 3 | 1> 4"


def test_file_continues_the_object_that_got_a_number_and_not_its_namesake():
    with SummaryWriter("other") as writer:
        log(writer, 9)
    with SummaryWriter(LOGS) as writer:
        log(writer, 1)
        BUCKET.mkdir()
        shutil.copy(event_files(Path("other"))[0], BUCKET / event_files(LOGS)[0].name)
        SummaryWriter(LOGS, filename_suffix=".b").close()
        log(writer, 2)
    upload()
    assert story(BUCKET) == "job 9 | job 1 | 1> 2"


class Tally:
    """A bucket that only counts."""

    keeps_notes = True

    def __init__(self):
        self.kept, self.sizes = 0, {}

    def write(self, key, body, note, instead_of):
        self.kept += body.size
        self.sizes[key] = body.size


@pytest.mark.parametrize("size", [10**7, 10**9, 10**10])
def test_week_of_steady_logging_has_few_objects_and_few_versions(size):
    uploads, bucket, ledgers = 7 * 24 * 120, Tally(), Ledgers(".")
    ledgers.prepare()
    objects = SpooledObjects("events", lambda name: None, ledgers)
    with open("events", "w+b", buffering=0) as file:
        RecordWriter(file).write(Event(file_version="brain.Event:2").SerializeToString())
        length = struct.pack("<Q", size // uploads - 16)
        header = length + struct.pack("<I", masked_crc32c(length))
        for end in range(file.tell(), size, size // uploads):
            os.pwrite(file.fileno(), header, end)  # Only the header is looked at.
            file.truncate(end := end + size // uploads)
            objects.update(bucket, Source("events", file.fileno(), end, print))
    print(f"{len(bucket.sizes)} objects, whose versions have {bucket.kept / end:.1f} times the log")
    assert end <= sum(bucket.sizes.values()) < 1.01 * end
    assert len(bucket.sizes) <= 500 and bucket.kept <= 30 * end
