"""export, verify and compact, which need no daemon."""

import contextlib
import functools
import json
import math
import os
import select
import subprocess

import numpy as np
import pytest
from google.protobuf.message import DecodeError
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef
from tensorboard.plugins.scalar.summary_v2 import scalar_pb
from torch.utils.tensorboard import SummaryWriter

from harness.build import program
from harness.events import event_files, read_events, read_records, read_scalars
from harness.tool import (
    exported,
    framed,
    length_delimited,
    on_terminal,
    scalar_event,
    tfeventctl,
    write_event_file,
)
from harness.waiting import wait_until

VERSION = Event(file_version="brain.Event:2").SerializeToString()
LOSSES = [scalar_event(step, {"loss": step / 4}) for step in range(4)]


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture(scope="module")
def logdir(tmp_path_factory):
    """PyTorch's runs: one in three files, the last of which resumes at an earlier step."""
    folder = tmp_path_factory.mktemp("logdir")
    random = np.random.default_rng(1)
    for part, steps in enumerate((range(10), range(10, 20), range(15, 30))):
        with SummaryWriter(folder / "resumed", purge_step=steps[0] or None) as writer:
            for step in steps:
                writer.add_scalar("loss", random.random(), step)
                writer.add_scalar("准确率 / top 1", random.random(), step, new_style=True)
                writer.add_histogram("weights/0", random.random(10), step, bins=3)
        event_files(folder / "resumed")[-1].rename(folder / f"resumed/events.out.tfevents.0{part}")
    with SummaryWriter(folder / "deep/plain") as writer:
        for step in range(5):
            writer.add_scalar("loss", random.random() * 1e-9, step)
            writer.add_scalar("tensor", random.random(), step, new_style=True)
            writer.add_text("note", "no scalar", step)
        writer.add_embedding(random.random((3, 2)), metadata=["a", "b", "c"])
    return folder


def test_export_and_compact_give_what_tensorboard_shows(
    logdir, loader, start_tensorboard, tmp_path
):
    before = contents(logdir)
    (tmp_path / "old").symlink_to(logdir)
    tfeventctl("compact", logdir, tmp_path / "new")
    assert contents(logdir) == before
    assert len(event_files(tmp_path / "new/resumed")) == 1
    assert contents(tmp_path / "new/deep") == contents(logdir / "deep")

    board = start_tensorboard(tmp_path, loader)

    def shown(run, tag, last_step):
        def whole():
            points = board.get("scalars/scalars", run=run, tag=tag)
            return points if points and points[-1][1] == last_step else None

        return wait_until(whole, f"{tag} of {run}")

    for tag in ("loss", "准确率 / top 1"):
        assert shown("new/resumed", tag, 29) == shown("old/resumed", tag, 29)
    expected = [
        ("deep/plain", tag, step, time, value)
        for tag in ("loss", "tensor")
        for time, step, value in shown("old/deep/plain", tag, 4)
    ]
    rows = sorted(row for row in exported(logdir) if row[0] == "deep/plain")
    assert [row[:3] for row in rows] == [row[:3] for row in expected]
    assert [row[3] for row in rows] == pytest.approx([row[3] for row in expected], abs=1e-6, rel=0)
    assert [row[4] for row in rows] == [float(np.float32(row[4])) for row in expected]


def test_jsonl_is_strict_json_with_the_same_rows(tmp_path):
    values = {'a"\n': 0.1, "b": math.inf, "c": math.nan}
    file = write_event_file(tmp_path, framed(scalar_event(7, values)))
    lines = tfeventctl("export", file, "--format", "jsonl").stdout.splitlines()
    row = {"run": ".", "step": 7, "wall_time": 1.7e9 + 7}
    assert [json.loads(line, parse_constant=pytest.fail) for line in lines] == [
        {**row, "tag": 'a"\n', "value": float(np.float32(0.1))},
        {**row, "tag": "b", "value": "Infinity"},
        {**row, "tag": "c", "value": "NaN"},
    ]


def test_names_stay_text_in_a_spreadsheet_and_on_a_terminal(tmp_path):
    write_event_file(tmp_path / "@run", framed(scalar_event(1, {"=1+1": -1, "\x1b[2J": 2})))
    assert exported(tmp_path)[0] == ("'@run", "'=1+1", 1, 1.7e9 + 1, -1)
    assert b"\\x1b[2J" in on_terminal("stdout", "export", tmp_path)


@pytest.mark.parametrize(
    ("damage", "tail", "cause"),
    [
        (bytes(5000), LOSSES[2:], "corrupt"),
        (framed(LOSSES[0])[:-1] + b"?", LOSSES[2:], "data fails its checksum"),
        (framed(LOSSES[0])[:-9], LOSSES[2:], "corrupt"),
        (framed(LOSSES[0])[:-9], [], "torn tail"),
    ],
    ids=["zeros", "flipped", "torn-then-appended", "torn"],
)
def test_damage_is_located_and_the_rest_recovered(tmp_path, damage, tail, cause):
    head = framed(VERSION, *LOSSES[:2])
    file = write_event_file(tmp_path / "src", head + damage + framed(*tail))
    source, copy = file.parent, tmp_path / "dst"
    for words, status in (
        (("verify", file), 1),
        (("export", file), 0),
        (("compact", source, copy), 0),
    ):
        result = tfeventctl(*words, check=False)
        assert result.returncode == status
        for part in (f"{file}: offset {len(head)}: ", cause, f"skipped {len(damage)} bytes"):
            assert part in result.stderr
    assert [row[2] for row in exported(file)] == list(range(2 + len(tail)))
    assert read_records(copy) == [VERSION, *LOSSES[:2], *tail]


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b"\xff\xff", "no Event"),
        (b"\x08\x01", "wrong type"),
        (LOSSES[0].replace(b"loss", b"lo\xffs"), "not UTF-8"),
        (Event(wall_time=math.nan).SerializeToString(), "not finite"),
        (Event(summary={"value": [{"histo": {"bucket": [1]}}]}).SerializeToString(), "histogram"),
        (Event(meta_graph_def=b"\x12\x01\xff").SerializeToString(), "meta_graph_def"),
    ],
    ids=["garbage", "mistyped", "tag", "time", "histogram", "meta graph"],
)
def test_an_event_that_stops_tensorboard_is_found_and_left_out(tmp_path, payload, cause):
    write_event_file(tmp_path / "src", framed(payload, *LOSSES))
    for words in (("verify", tmp_path / "src"), ("compact", tmp_path / "src", tmp_path / "dst")):
        result = tfeventctl(*words, check=False)
        assert result.returncode == 1
        assert "offset 0" in result.stderr
        assert cause in result.stderr
    assert read_records(tmp_path / "dst") == LOSSES


def test_a_meta_graph_is_left_out_exactly_if_tensorboard_cannot_parse_it(tmp_path):
    """Each of its fields, by way of each field that leads there, gets bytes that may be bad."""
    events, good, seen, paths = [], [], set(), [(MetaGraphDef.DESCRIPTOR, ())]
    for message, path in paths:
        for field in message.fields:
            for contents in (b"\xff", b"\x01", b"\x08\x01\x08\x01"):
                numbers = reversed([outer.number for outer in (*path, field)])
                graph = functools.reduce(lambda b, n: length_delimited(n, b), numbers, contents)
                events.append(Event(meta_graph_def=graph).SerializeToString())
                with contextlib.suppress(DecodeError):
                    MetaGraphDef.FromString(graph)
                    good.append(events[-1])
            if field.message_type and (path[-1:], field) not in seen:
                seen.add((path[-1:], field))
                paths.append((field.message_type, (*path, field)))
    assert 1000 < len(good) < len(events) - 1000

    write_event_file(tmp_path / "src", framed(*events))
    tfeventctl("compact", tmp_path / "src", tmp_path / "dst", check=False)
    assert set(read_records(tmp_path / "dst")) ^ set(good) == set()


def test_links_are_followed_but_loops_and_pipes_are_not(tmp_path):
    write_event_file(tmp_path / "elsewhere", framed(*LOSSES))
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/linked").symlink_to("../elsewhere")
    (tmp_path / "logs/loop").symlink_to(".")
    os.mkfifo(tmp_path / "logs/pipe.tfevents")
    result = tfeventctl("verify", tmp_path / "logs", timeout=60)
    assert result.stdout == "ok: 4 good records in 1 file\n"
    assert result.stderr.count("warning: skipped") == 2


def test_compact_drops_and_thins_tags(tmp_path):
    events = [Event(step=0, session_log=SessionLog(status=SessionLog.START))]
    for step in range(101):
        event = Event.FromString(scalar_event(step, {"weights/a": 0, "loss": step, "t [s]": 0}))
        if step < 3:
            event.summary.value.add(tag="rare", simple_value=1)
        event.summary.value.extend(scalar_pb("tensor", step).value)
        if step > 0:  # As TensorFlow 1 does.
            event.summary.value[-1].ClearField("metadata")
        events.append(event)
    for number, part in enumerate((events[:40], events[40:])):
        records = framed(VERSION, *(event.SerializeToString() for event in part))
        write_event_file(tmp_path / "src", records, number)

    drops = ("--drop", "weights/*", "--drop", "t [s]", "--drop", "typo")
    result = tfeventctl("compact", *drops, tmp_path / "src", tmp_path / "dst", "--max-points", 5)
    assert result.stderr == 'tfeventctl: warning: no tag matches --drop "typo"\n'
    steps = [0, 25, 50, 75, 100]
    assert read_scalars(tmp_path / "dst") == {
        "loss": [(step, step) for step in steps],
        "rare": [(0, 1), (1, 1), (2, 1)],
    }
    assert [row[2] for row in exported(tmp_path / "dst") if row[1] == "tensor"] == steps
    assert read_events(tmp_path / "dst")[0] == events[0]
    assert read_records(tmp_path / "dst").count(VERSION) == 1


@pytest.mark.parametrize(
    ("destination", "cause"),
    [
        ("src", "never changes"),
        ("src/new/", "never changes"),
        ("alias/new", "never changes"),
        ("linked/new", "never changes"),
        ("full", "not an empty folder"),
    ],
)
def test_compact_overwrites_nothing(tmp_path, destination, cause):
    for folder in ("src", "linked", "full"):
        write_event_file(tmp_path / folder, framed(*LOSSES))
    (tmp_path / "alias").symlink_to("src")
    (tmp_path / "src/link").symlink_to("../linked")
    before = sorted(tmp_path.rglob("*")), contents(tmp_path)
    result = tfeventctl("compact", "src/", destination, cwd=tmp_path, check=False)
    assert result.returncode == 1
    assert cause in result.stderr
    assert (sorted(tmp_path.rglob("*")), contents(tmp_path)) == before


def test_compact_keeps_a_private_run_private(tmp_path):
    write_event_file(tmp_path / "src/run", framed(*LOSSES)).chmod(0o600)
    (tmp_path / "src/run").chmod(0o700)
    tfeventctl("compact", tmp_path / "src", f"{tmp_path}/new/dst/")
    run = tmp_path / "new/dst/run"
    assert [path.stat().st_mode & 0o777 for path in (run, *run.iterdir())] == [0o700, 0o600]


def test_progress_shows_on_a_terminal_only(logdir, tmp_path):
    assert tfeventctl("verify", logdir).stderr == ""
    for words in (("verify", logdir), ("export", logdir), ("compact", logdir, tmp_path / "dst")):
        shown = on_terminal("stderr", *words)
        assert b"%)" in shown
        assert shown.endswith(b"\r\x1b[K")


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ((), 2, "Subcommands"),
        (("exprot", "x"), 2, "exprot"),
        (("export", ".", "--format", "xml"), 2, "csv"),
        (("compact", ".", "x", "--max-points", "1"), 2, "--max-points"),
        (("send", "--run", "a", "--decimal", "dot"), 2, "point or comma"),
        (("send", "table.csv"), 2, "--directory"),
        (("send", "--run", "a", "--directory", "b"), 2, "--directory"),
        (("export", ".", "--what", "images"), 2, "--into"),
        (("export", ".", "--min-max"), 2, "--what runs"),
        (("compact", ".", "x", "--keep-spikes"), 2, "--max-points 5"),
        (("tail", "missing", "--follow"), 1, '"missing": No such file'),
        (("verify", "missing"), 1, '"missing": No such file'),
        (("ls", "s3://bucket/runs"), 1, "in the Python package tfeventd"),
        (("verify", "."), 1, "no event files"),
        (("export", "table.csv"), 1, "no event file"),
    ],
)
def test_a_mistake_is_named(tmp_path, words, status, cause):
    (tmp_path / "table.csv").write_text("step,loss\n1,0.5\n2,0.25\n")
    result = tfeventctl(*words, cwd=tmp_path, check=False)
    assert result.returncode == status
    assert cause in result.stderr


def test_export_to_a_full_disk_fails(logdir):
    with open("/dev/full", "wb") as full:
        command = [program("tfeventctl"), "export", logdir]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1
    assert b"No space left" in result.stderr


def test_export_waits_for_a_pipe_that_does_not_block(tmp_path):
    file = write_event_file(tmp_path, framed(*LOSSES) * 5000)
    ours, theirs = os.pipe()
    os.set_blocking(theirs, False)
    with (
        subprocess.Popen([program("tfeventctl"), "export", file], stdout=theirs) as export,
        open(ours) as output,
    ):
        wait_until(lambda: not select.select([], [theirs], [], 0)[1], "a full pipe")
        os.close(theirs)
        assert output.read() == tfeventctl("export", file).stdout
    assert export.returncode == 0


@pytest.mark.parametrize(
    "words",
    [
        ("compact", "src", "s3://bucket/archive"),
        ("export", "src", "--what", "images", "--into", "gs://bucket/images"),
        ("import", "src", "--directory", "s3://bucket/run"),
    ],
    ids=lambda words: words[0],
)
def test_a_url_is_not_taken_for_a_folder(tmp_path, words):
    write_event_file(tmp_path / "src", framed(*LOSSES))
    result = tfeventctl(*words, cwd=tmp_path, check=False)
    assert result.returncode == 1
    assert "is a URL" in result.stderr
    assert os.listdir(tmp_path) == ["src"]


def test_compact_counts_the_other_files_and_leaves_out_the_excluded(tmp_path):
    write_event_file(tmp_path / "src/a", framed(*LOSSES))
    for name in ("a/last.ckpt", "a/wandb/run/log", "a/hparams.yaml", "notes"):
        (tmp_path / "src" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "src" / name).write_bytes(bytes(1024))
    assert tfeventctl("compact", "src", "all", cwd=tmp_path).stdout.endswith(
        "; copied 4 other files (4.0 KiB)\n"
    )
    patterns = ("*.ckpt", "wandb/", "notes", "events*")
    words = [word for pattern in patterns for word in ("--exclude", pattern)]
    result = tfeventctl("compact", "src", "some", *words, cwd=tmp_path)
    assert result.stdout.endswith("; copied 1 other file (1.0 KiB); excluded 3 files\n")
    assert result.stderr == 'tfeventctl: warning: no file matches --exclude "events*"\n'
    assert sorted(path.name[:7] for path in contents(tmp_path / "some")) == ["events.", "hparams"]


def test_a_thinned_tag_keeps_the_metadata_of_an_abandoned_first_value(tmp_path):
    events = []
    for number, steps in enumerate((range(5), range(3))):
        events.append(VERSION)
        for step in steps:
            summary = scalar_pb("loss", number)
            if len(events) > 1:  # As TensorFlow 1 does.
                summary.value[0].ClearField("metadata")
            event = Event(wall_time=len(events), step=step, summary=summary)
            events.append(event.SerializeToString())
    write_event_file(tmp_path / "src", framed(*events))
    tfeventctl("compact", tmp_path / "src", tmp_path / "dst", "--max-points", 2)
    assert [(row[2], row[4]) for row in exported(tmp_path / "dst")] == [(0, 1), (2, 1)]
