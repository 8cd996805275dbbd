"""A log folder as plain values, so that two writers' folders can be compared with ==.

Encodings that may differ (PNG, WAV, TSV, the order of a map) are decoded. The time of a call
becomes "now"; tests give explicit times below 1e9.
"""

import io
import re
import wave

import numpy as np
import pytest
from google.protobuf import json_format, text_format
from PIL import Image, ImageSequence
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.plugins.custom_scalar.layout_pb2 import Layout
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData
from tensorboard.plugins.mesh.plugin_data_pb2 import MeshPluginData
from tensorboard.plugins.projector.projector_config_pb2 import ProjectorConfig

from harness.events import event_files, read_events

_CONTENT = {"hparams": HParamsPluginData, "mesh": MeshPluginData}


def as_dict(message):
    return json_format.MessageToDict(message, preserving_proto_field_name=True)


def pixels(file):
    return np.asarray(Image.open(io.BytesIO(file)))


def frames(file):
    gif = Image.open(io.BytesIO(file))
    return np.stack([np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)])


def samples(file):
    with wave.open(io.BytesIO(file)) as sound:
        data = np.frombuffer(sound.readframes(sound.getnframes()), "<i2")
        return data.reshape(-1, sound.getnchannels())


def values(folder):
    return [value for event in read_events(folder) for value in event.summary.value]


def _picture(file):
    array = pixels(file)
    return array.shape, array.tobytes().hex()


def _value(value, sample_tolerance):
    result = as_dict(value)
    plugin = value.metadata.plugin_data
    if plugin.plugin_name in _CONTENT:
        content = _CONTENT[plugin.plugin_name].FromString(plugin.content)
        result["metadata"]["plugin_data"]["content"] = as_dict(content)
    if plugin.plugin_name == "custom_scalars":
        result["tensor"]["string_val"] = as_dict(Layout.FromString(value.tensor.string_val[0]))
    if value.HasField("tensor"):
        result["tensor"]["tensor_shape"] = [dim.size for dim in value.tensor.tensor_shape.dim]
    if value.HasField("image"):
        result["image"]["encoded_image_string"] = _picture(value.image.encoded_image_string)
    if value.HasField("audio"):
        sound = samples(value.audio.encoded_audio_string)
        result["audio"]["encoded_audio_string"] = (
            pytest.approx(sound, abs=sample_tolerance) if sample_tolerance else sound.tolist()
        )
    return result


def _event(event, oracle, sample_tolerance):
    result = as_dict(event)
    if event.wall_time > 1e9:
        result["wall_time"] = "now"
    if event.HasField("graph_def"):
        result["graph_def"] = as_dict(GraphDef.FromString(event.graph_def))
    if event.HasField("summary"):
        result["summary"] = [_value(value, sample_tolerance) for value in event.summary.value]
    for value, plain in zip(event.summary.value, result.get("summary", ()), strict=True):
        for name in ("sum", "sum_squares") if value.HasField("histo") else ():
            total = getattr(value.histo, name)
            # The order of the additions differs.
            plain["histo"][name] = pytest.approx(total, rel=1e-11, abs=1e-11) if oracle else total
    return result


def _side_file(path):
    if path.name == "tensors.tsv":
        return np.loadtxt(path, delimiter="\t", ndmin=2).astype(np.float32).tolist()
    if path.suffix == ".png":
        return _picture(path.read_bytes())
    if path.suffix == ".pbtxt":
        return as_dict(text_format.Parse(path.read_text(), ProjectorConfig()))
    return path.read_text()


def folder(root, oracle=False, sample_tolerance=0):
    """Every run's events and every other file, by relative path."""
    result = {}
    for path in [root, *sorted(root.rglob("*"))]:
        name = re.sub(r"^\d{10}\.\d+$", "TIME", str(path.relative_to(root)))
        if path.is_dir():
            events = [_event(event, oracle, sample_tolerance) for event in read_events(path)]
            result[name] = events if event_files(path) else None
        elif "tfevents" not in path.name:
            result[name] = _side_file(path)
    return result
