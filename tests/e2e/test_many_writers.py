"""Processes and threads that share a run."""

import itertools
import struct
import subprocess
from collections import Counter
from contextlib import ExitStack

from tensorboard.compat.proto.event_pb2 import Event

from harness.build import program, run
from harness.events import FINISHED, event_files


def events_in(data):
    """Skips the CRCs, for which TensorBoard's reader would take minutes here."""
    offset = 0
    while offset < len(data):
        (length,) = struct.unpack_from("<Q", data, offset)
        yield Event.FromString(data[offset + 12 : offset + 12 + length])
        offset += length + 16


def test_four_processes_of_four_threads_leave_one_file_in_order(daemon):
    with ExitStack() as stack:
        jobs = [
            stack.enter_context(
                subprocess.Popen(
                    [program("threaded_job"), "shared", name, "4", "100000"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                )
            )
            for name in "abcd"
        ]
        assert [job.stdout.readline() for job in jobs] == [b"open\n"] * 4
        for job in jobs:
            job.stdin.close()
        assert [job.wait() for job in jobs] == [0] * 4

    (file,) = event_files(daemon.logdir / "shared")
    run(program("tfeventctl"), "verify", file)
    events = events_in(file.read_bytes())
    assert next(events).file_version == "brain.Event:2"
    seen = Counter()
    for event in itertools.islice(events, 1_600_000):
        (value,) = event.summary.value
        assert event.step == -value.simple_value == seen[value.tag]
        seen[value.tag] += 1
    assert seen == {f"{name}/{thread}": 100_000 for name in "abcd" for thread in range(4)}
    assert [event.session_log.msg for event in events] == [FINISHED]
