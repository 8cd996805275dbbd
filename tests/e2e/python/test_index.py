"""The board's index, as Python sees it. tests/reading/index_test.cc has the rest."""

import csv
import io
import json
import math
import os
import random
from pathlib import Path

import numpy
import pytest
from histories.drawn import History
from histories.stages import Files
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.util.tensor_util import make_tensor_proto

import tfeventd
from harness.tool import framed, json_lines
from tfeventd import _native

SCALARS = {"plugin_data": {"plugin_name": "scalars"}}


def index_of(logdir, prefix="", detail=1000):
    index = _native.Index([(prefix, os.fsencode(logdir))], b"cache", detail, False)
    index.refresh()
    return index


def write(folder, *events):
    Path(folder).mkdir(parents=True, exist_ok=True)
    with Path(folder, "events.out.tfevents.1").open("ab") as file:
        for event in events:
            file.write(framed(event if isinstance(event, bytes) else event.SerializeToString()))


def event(step, *values):
    return Event(wall_time=1e9 + step, step=step, summary={"value": values})


def test_it_follows_a_history_to_what_the_jobs_meant_to_leave():
    for seed in range(60):
        history, logdir = History(seed), Path(f"seed{seed}")
        live = index_of(logdir)
        stage = Files(logdir, random.Random(seed), live.refresh)
        for job, action, arguments in history.actions:
            getattr(stage, action)(job, *arguments)
        live.refresh()
        live.close()
        for index in (live, index_of(logdir)):
            tags = index.run(".").tags("scalars")
            curves = {tag.name: index.curve(".", tag.name, 0).points() for tag in tags}
            found = {tag: [point[::2] for point in points] for tag, points in curves.items()}
            assert found == history.curves, seed
            assert {tag.name: tag.last[::2] for tag in tags} == history.last, seed
            assert (index.run(".").state in ("failed", "killed")) == history.has_died, seed


def test_numbers_of_any_type_are_written_as_python_does():
    numbers = [0.1, -0.0, 1e-5, 1e16, 123456789.0, 5e-324, math.inf, -math.inf, math.nan]
    tensors = [make_tensor_proto(numpy.float64(number)) for number in numbers]
    tensors.append(make_tensor_proto(numpy.int64(2**40 + 1)))
    values = [{"tag": "x", "tensor": tensor, "metadata": SCALARS} for tensor in tensors]
    write("logs", *(event(step, value) for step, value in enumerate(values)))
    index = index_of("logs")
    curve = index.curve(".", "x", 0)
    rows = [(1e9 + step, step, number) for step, number in enumerate([*numbers, 2.0**40 + 1])]
    csv.writer(table := io.StringIO()).writerows(rows)
    assert curve.csv().decode() == table.getvalue()
    rows = [(*row[:2], row[2] if math.isfinite(row[2]) else json.dumps(row[2])) for row in rows]
    assert curve.json(False).decode() == json.dumps(rows, separators=(",", ":"))
    names = ("wallTime", "step", "value")
    assert json.loads(curve.json(True)) == [dict(zip(names, row, strict=True)) for row in rows]
    assert _native.sampled_curve(*curve.columns(), 0).csv() == curve.csv()
    assert index.run(".").first_nans == [("x", 6)]


def test_a_key_gives_only_its_own_value_while_that_is_stored():
    images = [{"tag": tag, "image": {"encoded_image_string": tag.encode()}} for tag in "ab"]
    trace = Event(wall_time=5, tagged_run_metadata={"tag": "trace", "run_metadata": b"x"})
    graph = Event(wall_time=4, graph_def=b"\x0a\x00")
    write("logs", graph, trace, *(event(step, *images) for step in range(50)))
    index = index_of("logs")
    assert index.run(".").plugins == ["graph_tagged_run_metadata", "graphs", "images"]
    for tag, stored in (("__run_graph__", graph), ("trace", trace)):
        ((_, _, key),) = index.records(".", tag, 0)
        assert index.events(".", tag, [key]) == [stored.SerializeToString()]
    steps, _, keys = zip(*index.records(".", "b", 10), strict=True)
    assert (len(steps), steps[0], steps[-1]) == (10, 0, 49)
    found = index.events(".", "b", list(keys))
    assert list(map(Event.FromString, found)) == [event(step, images[1]) for step in steps]
    assert index.events(".", "a", [keys[0], -1, 2**70]) == [None] * 3
    Path("logs/events.out.tfevents.1").unlink()
    write("logs", graph, trace, *(event(step + 1, *images) for step in range(50)))
    assert index.events(".", "b", list(keys)) == [None] * 10


def test_names_that_are_no_text_are_escaped_and_found_again():
    points = (event(step, {"tag": "[?]", "simple_value": step}) for step in range(400))
    write(
        os.fsdecode(b"logs/\xff"),
        *(p.SerializeToString().replace(b"[?]", b"[\xfe]") for p in points),
    )
    index = index_of("logs", prefix="a/", detail=10)
    (run,) = index.runs()
    assert (run.name, run.tag_names("scalars")) == (r"a/\xff", [r"[\xfe]"])
    assert len(index.curve(run.name, r"[\xfe]", 0)) == 10
    assert len(index.whole_curve(run.name, r"[\xfe]")) == 400


def test_a_card_gives_the_selected_runs_the_detail():
    for run in "abc":
        values = ({"tag": "x", "simple_value": 9 if step == 77 else 1} for step in range(200))
        write(f"logs/{run}", *(event(step, value) for step, value in enumerate(values)))
    card = dict(index_of("logs").card("x", None, ["b"], 116))
    assert {run: len(curve) for run, curve in card.items()} == {"a": 8, "b": 100, "c": 8}
    assert all((77, 1e9 + 77, 9) in curve.points() for curve in card.values())


def test_each_run_has_the_state_that_ls_gives():
    with pytest.raises(ValueError, match="bad shape"), tfeventd.SummaryWriter("logs/a") as writer:
        writer.add_scalars("loss", {"train": 1}, 0)
        raise ValueError("bad shape")
    with tfeventd.SummaryWriter("logs/b") as writer:
        writer.add_scalar("loss", 1, 0)
    found = {run.name: (run.state, run.cause) for run in index_of("logs").runs()}
    rows = json_lines("ls", "logs", "--json")
    assert found == {row["run"]: (row["state"], row["cause"] or "") for row in rows}
    assert found["a"][0] == "failed"
