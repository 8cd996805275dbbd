"""Whose flush() waits for the file."""

from pathlib import Path

import pytest
from flushes import assert_only_the_first_waits, waits
from jobs import points
from lightning.fabric.loggers import TensorBoardLogger

import tfeventd.tensorboardx
from harness.build import BUILD
from harness.events import read_scalars
from tfeventd import SummaryWriter

each_front = pytest.mark.parametrize("cls", [SummaryWriter, tfeventd.tensorboardx.SummaryWriter])


def lightning_step(writer):
    logger = TensorBoardLogger("unused")
    logger._experiment = writer
    return lambda: (logger.log_metrics({"a": 1}, 0), logger.save())


@each_front
@pytest.mark.parametrize("subclassed", [False, True])
def test_framework_waits_only_the_first_time(daemon, cls, subclassed):
    class Relaying(cls):
        def flush(self, **options):
            super().flush(**options)

    with (Relaying if subclassed else cls)("run") as writer:
        assert_only_the_first_waits(daemon, writer, lightning_step(writer))


def test_framework_is_known_whatever_its_modules_are_called(daemon):
    names = {"__name__": "keras.moved.since"}
    exec("def log(writer): writer.add_scalar('a', 1); writer.flush()", names)
    with SummaryWriter("run") as writer:
        assert_only_the_first_waits(daemon, writer, lambda: names["log"](writer))


@each_front
@pytest.mark.parametrize(("choice", "expected"), [("", True), ("1", True), ("0", False)])
def test_anyone_else_waits_unless_the_user_says_no(daemon, monkeypatch, cls, choice, expected):
    monkeypatch.setenv("TFEVENTD_FLUSH_WAITS", choice)
    with cls("run") as writer:

        def after_a_scalar(call):
            return waits(daemon, writer, lambda: (writer.add_scalar("a", 1), call()))

        for flush in (writer.flush, writer.flush, writer.file_writer.flush):
            assert after_a_scalar(flush) == expected
        for always in (lambda: writer.flush(wait=True), writer.sync, writer.close):
            assert after_a_scalar(always)


def test_user_can_make_a_framework_wait(daemon, monkeypatch):
    monkeypatch.setenv("TFEVENTD_FLUSH_WAITS", "1")
    with SummaryWriter("run") as writer:
        assert all(waits(daemon, writer, lightning_step(writer)) for _ in range(3))


def test_wrong_choice_is_named(daemon, monkeypatch):
    monkeypatch.setenv("TFEVENTD_FLUSH_WAITS", "never")
    with pytest.raises(ValueError, match="TFEVENTD_FLUSH_WAITS must be 1 or 0, got 'never'"):
        SummaryWriter("run")


@pytest.mark.parametrize("write_ms", [20, 150])
@pytest.mark.filterwarnings("ignore::tfeventd.TfeventdWarning")
def test_on_a_slow_disk_the_first_flush_waits_and_most_do_not(start_daemon, write_ms):
    slow = {"LD_PRELOAD": str(BUILD / "lib/libbad_disk.so"), "SLOW_WRITE_MS": str(write_ms)}
    in_file = []
    with SummaryWriter("slow", socket=start_daemon(env=slow).socket) as writer:
        for step in range(100):
            writer.add_scalar("a", step, step)
            writer.flush()
            in_file.append(read_scalars(Path("slow")) == {"a": points(step + 1)})
    assert in_file[0] and sum(in_file) < 50
    assert read_scalars(Path("slow")) == {"a": points(100)}
