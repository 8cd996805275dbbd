"""The C++ reader against TensorBoard's.

TFEVENTD_EVENT_FILES may name a folder of further event files to compare on.
"""

import io
import os
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import tensorboardX
import torch
from PIL import Image
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.audio import metadata as audio_metadata
from tensorboard.plugins.histogram.summary_v2 import histogram_pb
from tensorboard.plugins.image import metadata as image_metadata
from tensorboard.plugins.scalar.summary_v2 import scalar_pb
from tensorboard.util.tensor_util import make_ndarray, make_tensor_proto
from torch.utils.tensorboard import SummaryWriter

from harness.events import event_files
from summary_probe import probe

KINDS = {
    "scalars": "scalar",
    "images": "image",
    "audio": "audio",
    "text": "text",
    "pr_curves": "PR curve",
    "histograms": "histogram",
    "graphs": "graph",
}


def held(kind, array):
    """What the probe prints for a value that TensorBoard holds as `array`."""
    if kind == "image":
        return [part for file in array[2:] for part in (int(array[0]), int(array[1]), file)]
    if kind == "histogram":
        return [count for count in array[:, 2] if count]
    if kind == "graph":
        return [len(GraphDef.FromString(array[0]).node)]
    return array.reshape(-1).tolist()


def by_tensorboard(file):
    values, plugins = defaultdict(list), {}
    for event in EventFileLoader(str(file)).Load():
        for value in event.summary.value:
            plugin = plugins.setdefault(value.tag, value.metadata.plugin_data.plugin_name)
            if kind := KINDS.get(plugin):
                data = held(kind, make_ndarray(value.tensor))
                values[kind].append([value.tag.encode(), event.step, event.wall_time, *data])
    return values


def by_reader(path):
    values = defaultdict(list)
    for line in probe("read", path=path).stdout.decode().splitlines():
        kind, words = line.split(":")
        row = [bytes.fromhex(w[1:]) if w[0] == "x" else float(w) for w in words.split()]
        if kind == "histogram":
            row[3:] = [count for count in row[3:] if count]
        if kind in KINDS.values():
            values[kind].append(row)
    return values


def assert_same_values(file):
    ours = by_reader(file)
    np.testing.assert_equal(dict(ours), dict(by_tensorboard(file)))
    return ours


@pytest.mark.parametrize("writer_class", [SummaryWriter, tensorboardX.SummaryWriter])
def test_the_old_forms_read_as_in_tensorboard(writer_class, tmp_path):
    random = np.random.default_rng(1)
    with writer_class(str(tmp_path)) as writer:
        for step in range(3):
            writer.add_scalar("准确率", [0.1, np.nan, -np.inf][step], step)
            writer.add_image("image", random.random((3, 4, 5)), step)
            writer.add_audio("audio", random.random(9), step)
            writer.add_text("text", "a\nb", step)
            writer.add_histogram("histogram", random.normal(size=99), step)
            writer.add_pr_curve("curve", random.random(9) < 0.5, random.random(9), step)
        writer.add_graph(torch.nn.Linear(2, 2), torch.ones(2))
    (file,) = event_files(tmp_path)
    assert set(assert_same_values(file)) == set(KINDS.values())
    np.testing.assert_equal(dict(by_reader(tmp_path)), dict(by_reader(file)))


def test_the_tensor_forms_read_as_in_tensorboard(tmp_path):
    png = io.BytesIO()
    Image.new("RGB", (3, 2)).save(png, "png")
    images = image_metadata.create_summary_metadata(None, None)
    clips = audio_metadata.create_summary_metadata(None, None, audio_metadata.Encoding.Value("WAV"))

    def summary(tag, data, metadata=None):
        tensor = make_tensor_proto(data)
        return Summary(value=[Summary.Value(tag=tag, tensor=tensor, metadata=metadata)])

    with SummaryWriter(tmp_path) as writer:
        writer.add_scalar("wide", 0.1, new_style=True, double_precision=True)
        for step, each in enumerate(
            [
                scalar_pb("scalar", 0.25),
                # Only a tag's first value needs metadata.
                summary("scalar", np.int64(-7)),
                summary("scalar", np.float16(0.1)),
                histogram_pb("histogram", [1.0, 2.0, 2.0, 9.0]),
                summary("images", [b"3", b"2", png.getvalue(), png.getvalue()], images),
                summary("clips", [[b"RIFF one", b"label"], [b"RIFF two", b""]], clips),
            ]
        ):
            writer.file_writer.add_summary(each, step)
    values = assert_same_values(*event_files(tmp_path))
    counts = {kind: len(rows) for kind, rows in values.items()}
    assert counts == {"scalar": 4, "histogram": 1, "image": 1, "audio": 1}


if folder := os.environ.get("TFEVENTD_EVENT_FILES"):

    @pytest.mark.parametrize("file", sorted(Path(folder).rglob("*tfevents*")), ids=str)
    def test_given_files_read_as_in_tensorboard(file):
        print({kind: len(rows) for kind, rows in assert_same_values(file).items()})
