"""The checks that the other tests lean on can fail."""

import pytest
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from harness.board import TensorBoard
from harness.waiting import wait_until


@pytest.mark.parametrize("loader", ["rust", "py"])
def test_a_loader_error_is_noticed(tmp_path, loader):
    (tmp_path / "run").mkdir()
    with (tmp_path / "run/events.out.tfevents.1.host").open("wb") as file:
        RecordWriter(file).write(Event(file_version="brain.Event:2").SerializeToString())
        RecordWriter(file).write(b"\xff is no event")

    board = TensorBoard(tmp_path, loader, tmp_path / "log")
    wait_until(board.loader_failed, "the error in TensorBoard's log")
    with pytest.raises(AssertionError, match="loader failed"):
        board.close()
