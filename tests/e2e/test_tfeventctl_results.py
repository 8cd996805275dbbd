"""ls, tail, the kinds of export, and what compact keeps of results."""

import csv
import io
import math
import os
import random
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.tensorflow_stub.pywrap_tensorflow import masked_crc32c
from tensorboard.plugins.histogram.summary_v2 import histogram_pb
from tensorboard.plugins.scalar.summary_v2 import scalar_pb
from tensorboard.plugins.text.summary_v2 import text_pb
from torch.utils.tensorboard import SummaryWriter

from harness.build import program
from harness.events import event_files, read_scalars
from harness.tool import (
    exported,
    framed,
    json_lines,
    on_terminal,
    running,
    scalar_event,
    tfeventctl,
    write_event_file,
)

VERSION = Event(file_version="brain.Event:2").SerializeToString()


def job(steps, *tags, start=1.7e9):
    return framed(
        VERSION, *(scalar_event(step, dict.fromkeys(tags, step), start) for step in steps)
    )


def summary_event(summary, step=0):
    return Event(wall_time=1.7e9 + 1000, step=step, summary=summary).SerializeToString()


def data(path, what, *words):
    return json_lines("export", path, "--what", what, "--format", "jsonl", *words)


def test_ls_has_a_row_for_each_run(tmp_path):
    note = summary_event(text_pb("note", "at no step"))
    orderly = Event(session_log=SessionLog(status=SessionLog.STOP)).SerializeToString()
    first = write_event_file(tmp_path / "a", job(range(50), "loss", "top1"))
    resumed = write_event_file(
        tmp_path / "a", job([30, 31], "loss", "top1", start=1.7e9 + 100) + framed(note, orderly), 1
    )
    write_event_file(tmp_path / "b\u202e", b"")
    unknown = {"died": False, "state": "unknown", "cause": None, "first_nan": None}
    size = first.stat().st_size + resumed.stat().st_size
    assert json_lines("ls", tmp_path, "--json") == [
        {
            "run": "a",
            "last_step": 31,
            "last_time": 1.7e9 + 1000,
            "tags": ["loss", "top1", "note"],
            "bytes": size,
            **unknown,
        },
        {
            "run": "b\u202e",
            "last_step": None,
            "last_time": None,
            "tags": [],
            "bytes": 0,
            **unknown,
        },
    ]
    table = tfeventctl("ls", tmp_path).stdout
    assert re.search(r"(?m)^a +31 +\d+ d +3 +[\d.]+ KiB +unknown\nb\\xe2\\x80\\xae +- ", table)


def test_filters_skip_the_other_runs_and_name_a_typo(tmp_path):
    write_event_file(tmp_path / "lr/1", job([1], "val/loss", "t [s]", "other"))
    write_event_file(tmp_path / "lr/2", job([2], "other"))
    write_event_file(tmp_path / "broken", b"no records at all")
    chosen = ("--run", "lr*", "--tag", "val*", "--tag", "t [s]", tmp_path)
    assert [(r["run"], r["tags"]) for r in json_lines("ls", "--json", *chosen)] == [
        ("lr/1", ["val/loss", "t [s]"])
    ]
    for command in ("export", "tail"):
        result = tfeventctl(command, *chosen, "--tag", "typo")
        assert result.stderr == 'tfeventctl: warning: no tag matches --tag "typo"\n'
        assert len(result.stdout.splitlines()) == 3
        assert "other" not in result.stdout


def test_tail_has_sparklines_on_a_terminal_only(tmp_path):
    nan = framed(scalar_event(8, {"loss": math.nan}))
    write_event_file(tmp_path / "a", job(range(8), "loss", "top1") + nan)
    rows = [line.split()[:4] for line in tfeventctl("tail", tmp_path).stdout.splitlines()]
    assert rows[1:] == [["a", "loss", "8", "nan"], ["a", "top1", "7", "7"]]
    assert "▁" not in tfeventctl("tail", tmp_path).stdout
    assert "▁▂▃▄▅▆▇█!" in on_terminal("stdout", "tail", tmp_path).decode()


def test_tail_follows_torn_records_new_files_new_runs_and_a_fresh_start(tmp_path):
    def append(file, part):
        with file.open("ab") as out:
            out.write(part)

    with running("tail", "--follow", tmp_path) as tail:

        def next_row():
            return tail.stdout.readline().split()[:4]

        assert next_row()[0] == "RUN"
        second = framed(scalar_event(2, {"loss": 2}))
        file = write_event_file(tmp_path / "a", job([1], "loss") + second[:20])
        assert next_row() == ["a", "loss", "1", "1"]
        append(file, second[20:])
        assert next_row() == ["a", "loss", "2", "2"]
        newer = write_event_file(tmp_path / "a", job([3], "loss"), 1)
        assert next_row() == ["a", "loss", "3", "3"]
        write_event_file(tmp_path / "deep/b", job([4], "top1"))
        assert next_row() == ["deep/b", "top1", "4", "4"]
        newer.unlink()
        assert next_row() == ["a", "loss", "2", "2"]
        tail.kill()
        assert tail.stderr.read() == ""


def test_text_stays_text(tmp_path):
    texts = ["=1+1", 'two\n"lines", é', np.array([["a", "b"], ["c", "d"]])]
    events = (summary_event(text_pb("note/text_summary", text), i) for i, text in enumerate(texts))
    write_event_file(tmp_path, framed(*events) + job([1], "loss"))
    assert [row["text"] for row in data(tmp_path, "text", "--tag", "note")] == [
        *texts[:2],
        "a\tb\nc\td",
    ]
    table = io.StringIO(tfeventctl("export", tmp_path, "--what", "text").stdout)
    assert [row["text"] for row in csv.DictReader(table)][:2] == ["'=1+1", texts[1]]


def test_histograms_images_and_audio_are_what_tensorboard_serves(tmp_path, start_tensorboard):
    random = np.random.default_rng(1)
    with SummaryWriter(tmp_path / "logs/a") as writer:
        writer.add_histogram("old", random.normal(size=100), 3)
        writer.add_image("photo", random.random((3, 8, 8)), 3)
        writer.add_audio("voice", torch.zeros(100), 3)
    write_event_file(tmp_path / "logs/b", framed(summary_event(histogram_pb("new", [1, 2, 9], 4))))
    board = start_tensorboard(tmp_path / "logs", "py")  # The Rust loader keeps empty end buckets.

    for run, tag in (("a", "old"), ("b", "new")):
        ((_, _, buckets),) = board.wait_for("histograms/histograms", run=run, tag=tag)
        rows = data(tmp_path / "logs", "histograms", "--tag", tag)
        assert np.array([[row["low"], row["high"], row["count"]] for row in rows]) == pytest.approx(
            np.array(buckets)
        )
    for what, tag, name, route in (
        ("images", "photo", "photo_00000003.png", "images/individualImage"),
        ("audio", "voice", "voice_00000003.wav", "audio/individualAudio"),
    ):
        (shown,) = board.wait_for(f"{what}/{what}", run="a", tag=tag, sample=0)
        (row,) = data(tmp_path / "logs", what, "--into", tmp_path / "out")
        assert row["file"] == str(tmp_path / "out/a" / name)
        assert Path(row["file"]).read_bytes() == board.get_bytes(f"{route}?{shown['query']}")


def test_no_tag_chooses_a_path_and_no_file_is_overwritten(tmp_path):
    tags = [
        "../../x",
        f"{tmp_path}/x",
        "..",
        "",
        "a/b",
        "a_b",
        "a_b",
        "-rf",
        "x\0\n",
        "é" * 500,
        "tfevents",
        "link",
    ]
    images = [b"\x89PNG" + bytes([number]) for number in range(len(tags))]
    values = [
        {"tag": tag, "image": {"encoded_image_string": image}}
        for tag, image in zip(tags, images, strict=True)
    ]
    write_event_file(
        tmp_path / "logs", framed(Event(summary={"value": values}).SerializeToString())
    )
    out = tmp_path / "out"
    out.mkdir()
    (out / "link_00000000.png").symlink_to("../elsewhere")
    for _ in range(2):
        files = [Path(row["file"]) for row in data(tmp_path / "logs", "images", "--into", out)]
        assert [file.read_bytes() for file in files] == images
        assert {file.parent for file in files} == {out}
    assert len(list(out.iterdir())) == len(tags) + 1
    assert sorted(os.listdir(tmp_path)) == ["logs", "out"]
    assert not [file for file in files if file.name[0] in ".-" or "tfevents" in file.name]


@pytest.mark.parametrize("nans", [[777, 778, 5000], range(9000, 10_000)], ids=["few", "diverged"])
def test_compact_keeps_spikes(tmp_path, nans):
    values = {step: 1 + step % 7 / 100 for step in range(10_000)} | {1234: 50, 4321: -50}
    values |= dict.fromkeys(nans, math.nan)
    events = [scalar_event(step, {"loss": value}) for step, value in values.items()]
    events += [summary_event(scalar_pb("tensor", 9 * (step == 77)), step) for step in range(1000)]
    write_event_file(tmp_path / "src", framed(*events))
    tfeventctl("compact", tmp_path / "src", tmp_path / "dst", "--max-points", 100, "--keep-spikes")
    kept = dict(read_scalars(tmp_path / "dst")["loss"])
    assert 60 <= len(kept) <= 100
    assert {0, 1234, 4321, 9999, *nans[: 3 if len(nans) == 3 else 1]} <= set(kept)
    assert (77, 9) in [(row[2], row[4]) for row in exported(tmp_path / "dst") if row[1] == "tensor"]


def test_a_compacted_run_has_the_same_results_and_keeps_the_profilers_marker(tmp_path):
    write_event_file(tmp_path / "src/a", job(range(50), "loss"))
    write_event_file(tmp_path / "src/a", job(range(30, 40), "loss", start=1.7e9 + 100), 1)
    marker = "events.out.tfevents.1800000000.host.profile-empty"
    for folder in ("a", "only"):
        (tmp_path / "src" / folder).mkdir(exist_ok=True)
        (tmp_path / "src" / folder / marker).write_bytes(framed(VERSION))
    tfeventctl("compact", tmp_path / "src", tmp_path / "dst")
    assert data(tmp_path / "dst", "runs", "--min-max") == [
        {"run": "a", "loss": 39, "loss (min)": 0, "loss (max)": 39, "state": "unknown"}
    ]
    assert [file.name.endswith("-empty") for file in event_files(tmp_path / "dst/a")] == [
        False,
        True,
    ]
    tfeventctl("compact", tmp_path / "src/only", tmp_path / "alone")
    assert os.listdir(tmp_path / "alone") == [marker]


def capped(*words):
    """Under 512 MB of address space and 20 s of processor time."""
    command = ["prlimit", "--as=512000000", "--cpu=20", program("tfeventctl"), *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True)


def header_that_claims(length):
    claim = length.to_bytes(8, "little")
    return claim + masked_crc32c(claim).to_bytes(4, "little")


@pytest.mark.parametrize("size", [5 << 20, 48 << 20])
def test_a_file_of_overlapping_claims_takes_time_in_proportion(tmp_path, size):
    file = write_event_file(
        tmp_path, header_that_claims(size // 2) * (size // 12) + job([1], "loss")
    )
    result = capped("verify", file)
    assert f"{file}: offset 0: corrupt" in result.stderr
    assert "2 good records" in result.stdout


def test_a_claim_of_more_than_the_memory_is_skipped(tmp_path):
    head = job([1], "loss")
    file = write_event_file(tmp_path, head + header_that_claims(900 << 20))
    with file.open("r+b") as out:
        out.seek(901 << 20)
        out.write(job([2], "loss"))
    result = capped("export", file)
    assert f"{file}: offset {len(head)}: corrupt" in result.stderr
    assert len(result.stdout.splitlines()) == 3


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("," * 15_000_000, "over 100000 columns"),
        ('{"a":' + "[" * 14_000_000, "nested"),
        (
            '{"step":2,"'
            + "k" * 1_000_000
            + '":{'
            + ",".join(f'"{i}":1' for i in range(600))
            + "}}",
            "longer than 4 KiB",
        ),
        (
            '{"step":2,"' + "k" * 4000 + '":{' + ",".join(f'"{i}":1' for i in range(90_000)) + "}}",
            "together",
        ),
        ('{"step":2,"a":[' + "{}," * 5_000_000 + "{}]}", "values"),
        ("2," + "\u00a0".join("1" * 4_000_000), "not a number"),
    ],
    ids=["commas", "brackets", "key", "keys", "list", "spaces"],
)
def test_an_oversized_line_costs_only_itself(daemon, tmp_path, line, cause):
    lines = (
        ['{"step":1,"a":1}', "", line, '{"step":3,"a":3}']
        if line[0] == "{"
        else ["step,a", "1,1", line, "3,3"]
    )
    (tmp_path / "input").write_text("\n".join(lines))
    result = capped("send", "--run", "a", tmp_path / "input")
    assert re.fullmatch(f".*input: line 3: .*{cause}.*\n", result.stderr)
    assert read_scalars(daemon.logdir / "a") == {"a": [(1, 1), (3, 3)]}


def test_export_spells_each_number_shortest_and_keeps_the_order_of_runs(tmp_path):
    draw = random.Random(0)
    times = [2**30 + draw.randrange(2**52) / 2**22 for _ in range(3000)]
    times += [
        2**30 + round(draw.random(), digits % 8) + 2**-22 * (digits % 2) for digits in range(999)
    ]
    times += [2**30 + part / 256 for part in range(1, 256)] + [2**31 - 2**-22, 2**31 + 0.1]
    times += [sign * 10 ** draw.uniform(-3, 14) for sign in (1, -1) * 500]
    point = {"value": [{"tag": "a", "simple_value": 1}]}
    events = [Event(wall_time=time, summary=point).SerializeToString() for time in times]
    for run in "abcde":
        write_event_file(tmp_path / run, framed(*events))
    rows = [f"{run},a,0,{repr(time).removesuffix('.0')},1" for run in "abcde" for time in times]
    assert tfeventctl("export", tmp_path).stdout.splitlines()[1:] == rows


def test_one_huge_tag_does_not_widen_every_row(tmp_path):
    tags = ["é" * 100_000 + "end", *(f"tag{number}" for number in range(10_000))]
    write_event_file(tmp_path, job([1], *tags))
    lines = capped("tail", tmp_path).stdout.splitlines()
    assert len(lines) == 1 + len(tags)
    assert re.fullmatch(r"é+\.\.\.é+end", lines[1].split()[1])
    assert max(map(len, lines)) < 300


def test_tail_follows_a_job_that_resumes(tmp_path):
    write_event_file(tmp_path / "a", job(range(50), "loss"))
    with running("tail", "--follow", tmp_path) as tail:
        tail.stdout.readline()
        assert tail.stdout.readline().split()[:3] == ["a", "loss", "49"]
        purge = Event(wall_time=1.7e9 + 100, step=30, session_log={"status": SessionLog.START})
        write_event_file(tmp_path / "a", framed(VERSION, purge.SerializeToString()), 1)
        assert tail.stdout.readline().split()[:3] == ["a", "loss", "29"]
