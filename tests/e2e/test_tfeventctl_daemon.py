"""import, send and status, against a running daemon."""

import json
import math
import re
import subprocess

import numpy as np
import pytest
from tensorboard.compat.proto.event_pb2 import Event
from tensorboardX import SummaryWriter

from harness.build import program
from harness.events import event_files, read_records, read_scalars
from harness.private_daemons import PrivateDaemons
from harness.tool import (
    exported,
    framed,
    on_terminal,
    running,
    scalar_event,
    tfeventctl,
    write_event_file,
)
from harness.waiting import wait_until

LOSSES = [scalar_event(step, {"loss": step / 4}) for step in range(4)]


def feed(process, text):
    process.stdin.write(text)
    process.stdin.flush()


def test_import_keeps_every_event_byte_for_byte(daemon, tmp_path):
    with SummaryWriter(tmp_path / "old") as writer:
        writer.add_scalar("loss", 0.5, 1)
        writer.add_image("photo", np.random.default_rng(1).random((3, 64, 64)), 1)
        writer.add_histogram("weights", np.arange(10), 1)
    (first,) = event_files(tmp_path / "old")
    odd = [b"", LOSSES[0] + b"\xf8\x7f\x01", Event(graph_def=bytes(100_000)).SerializeToString()]
    second = write_event_file(tmp_path, framed(*odd))

    assert tfeventctl("import", first, second, "--run", "copy").stderr == ""
    (copy,) = event_files(daemon.logdir / "copy")
    version, *events = read_records(copy)
    assert Event.FromString(version).file_version == "brain.Event:2"
    assert events == [r for r in read_records(first) if not Event.FromString(r).file_version] + odd


def test_import_of_a_log_directory_nests_its_runs_and_gets_past_damage(daemon, tmp_path):
    head = framed(*LOSSES[:2])
    write_event_file(tmp_path / "old/a", head + bytes(100) + framed(*LOSSES[2:]))
    write_event_file(tmp_path / "old/b/c", framed(*LOSSES) + head[:20])
    result = tfeventctl("import", tmp_path / "old", "--run", "copy")
    assert f"offset {len(head)}: corrupt" in result.stderr
    assert f"offset {len(framed(*LOSSES))}: torn tail" in result.stderr
    for run in ("copy/a", "copy/b/c"):
        assert read_records(daemon.logdir / run)[1:] == LOSSES
    assert event_files(daemon.logdir / "copy") == []


def test_import_fails_for_a_bad_event_or_run_but_keeps_the_rest(daemon, tmp_path):
    write_event_file(tmp_path / "old/a.tfevents", framed(*LOSSES))
    write_event_file(tmp_path / "old/b", framed(b"\xff", *LOSSES))
    result = tfeventctl("import", tmp_path / "old", "--run", "copy", check=False)
    assert result.returncode == 1
    assert "copy/a.tfevents" in result.stderr
    assert "offset 0: the record is no Event" in result.stderr
    assert read_records(daemon.logdir / "copy/b")[1:] == LOSSES


def test_import_shows_progress_and_ends_when_it_reads_the_file_that_it_writes(daemon, tmp_path):
    file = write_event_file(tmp_path, framed(*LOSSES) * 5000)
    assert b"importing" in on_terminal("stderr", "import", file, "--run", "a")
    result = tfeventctl("import", daemon.logdir / "a", "--run", "a", timeout=60)
    assert result.stdout == "sent 20000 events to 1 run\n"


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_export_then_send_gives_the_same_scalars(daemon, tmp_path, form):
    tags = ["=cmd|' /C calc'!A0", "'=x", "-", ' a,"b";\r\n', "step", "NA", "准确率"]
    values = [0.1, -1e-45, 3e38, math.inf, math.nan, -0.0, 1.234]
    for run in (".", "+a/b, c"):
        events = [scalar_event(s, dict(zip(tags, values, strict=True))) for s in (-1, 2**62)]
        events[1] += Event(wall_time=1.8e9 + 0.1).SerializeToString()  # It would follow the step.
        write_event_file(tmp_path / "old" / run, framed(*events))
    with (tmp_path / "saved").open("wb") as saved:
        command = [program("tfeventctl"), "export", tmp_path / "old", "--format", form]
        subprocess.run(command, stdout=saved, check=True)
    tfeventctl("send", "--run", "copy", tmp_path / "saved")
    rows = exported(daemon.logdir / "copy")
    assert len(rows) == 4 * len(tags)
    assert repr(rows) == repr(exported(tmp_path / "old"))


def test_tensorboard_shows_what_was_sent_and_its_download_can_be_sent(daemon, start_tensorboard):
    lightning = "epoch,step,train_loss,val_loss\r\n0,49,0.5,\r\n0,49,,0.75\r\n1,99,0.25,\r\n"
    assert tfeventctl("send", "--run", "a", stdin=lightning).stderr == ""
    board = start_tensorboard(daemon.logdir)
    assert board.scalars("a", "train_loss", 2) == [(49, 0.5), (99, 0.25)]
    assert board.scalars("a", "val_loss") == [(49, 0.75)]

    download = board.get_bytes("scalars/scalars", run="a", tag="train_loss", format="csv").decode()
    tfeventctl("send", "--run", "b", "--tag", "loss", stdin=download)
    assert board.scalars("b", "loss", 2) == [(49, 0.5), (99, 0.25)]


@pytest.mark.parametrize("text", ['{"step": 1, "loss": 0.5}\n', "step;loss\r1;0,5\r"])
def test_a_line_on_a_pipe_shows_up_at_once(daemon, text):
    with running("send", "--run", "live") as send:
        feed(send, text)
        wait_until(lambda: read_scalars(daemon.logdir / "live") == {"loss": [(1, 0.5)]}, "a point")
        send.stdin.close()
        assert send.wait(60) == 0


def test_send_reports_bad_lines_and_logs_the_rest(daemon):
    table = "run;epoch;loss\n.;1;1.000\n.;two;2\n../out;3;3\n.;4;4\n"
    options = ("--step-column", "epoch", "--decimal", "comma")
    result = tfeventctl("send", "--run", "a", *options, stdin=table, check=False)
    assert result.returncode == 1
    assert re.findall(r"error: stdin: line (\d+)", result.stderr) == ["3", "4"]
    assert read_scalars(daemon.logdir / "a") == {"loss": [(1, 1000), (4, 4)]}
    assert [path.name for path in daemon.logdir.iterdir()] == ["a"]


def test_status_shows_runs_and_clients(daemon):
    def status():
        return json.loads(tfeventctl("status", "--json").stdout)

    with running("send", "--run", "exp/准确") as send:
        feed(send, "step,a,b\n1,2,3\n")
        wait_until(lambda: status()["events"] == 2, "two events")
        now = status()
        assert (now["pid"], now["logdir"]) == (daemon.pid, str(daemon.logdir))
        assert [(run["name"], run["events"]) for run in now["runs"]] == [("exp/准确", 2)]
        assert [client["pid"] for client in now["clients"]] == [send.pid]
        table = tfeventctl("--socket", daemon.socket, "status", env={"TFEVENTD_SOCKET": ""}).stdout
        assert re.search(r"^exp/准确 +1 +2 ", table, re.MULTILINE)
        assert re.search(rf"^{send.pid} ", table, re.MULTILINE)


def test_watch_outlives_a_restart(daemon):
    with running("status", "--watch", "--json", "--interval", "0.05") as watch:
        assert json.loads(watch.stdout.readline())["pid"] == daemon.pid
        daemon.stop()
        assert "warning" in watch.stderr.readline()
        daemon.start()
        wait_until(lambda: json.loads(watch.stdout.readline())["pid"] == daemon.pid, "the new pid")


@pytest.mark.parametrize("command", ["status", "send", "import"])
def test_without_a_daemon_the_error_names_the_socket(tmp_path, command):
    file = write_event_file(tmp_path, framed(*LOSSES))
    words = () if command == "status" else (file, "--run", "a")
    result = tfeventctl(
        command,
        *words,
        "--socket",
        "none",
        cwd=tmp_path,
        env={"TFEVENTD_TIMEOUT": "1"},
        check=False,
    )
    assert result.returncode == 1
    assert re.search(r"no tfeventd answers at .*none.*tfeventd --logdir", result.stderr)


def test_send_and_import_into_a_directory_need_no_service(tmp_path):
    table = f"run,step,a\n.,0,0\nsub,1,1\n../out,2,2\n{tmp_path}/out,3,3\n"
    with PrivateDaemons() as daemons:
        where = {"cwd": tmp_path, "env": {"XDG_RUNTIME_DIR": str(daemons.folder)}}
        result = tfeventctl("send", "--directory", "logs", stdin=table, check=False, **where)
        tfeventctl("import", "logs", "--directory", "copy", **where)
    assert result.stderr.count("is no folder below") == 2
    assert [(row[0], row[4]) for row in exported(tmp_path / "logs")] == [(".", 0), ("sub", 1)]
    assert exported(tmp_path / "copy") == exported(tmp_path / "logs")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["copy", "logs"]
