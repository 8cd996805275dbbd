"""The same calls on our writers and on the installed PyTorch and tensorboardX."""

import inspect
import json
import re
from pathlib import Path
from unittest import mock

import calls
import decoded
import numpy as np
import pytest
import tensorboardX
import torch.utils.tensorboard
from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary

import tfeventd
import tfeventd.tensorboardx
from harness.events import event_files, read_events, read_scalars

FRONTS = {
    "torch": (tfeventd.SummaryWriter, torch.utils.tensorboard.SummaryWriter),
    "tensorboardx": (tfeventd.tensorboardx.SummaryWriter, tensorboardX.SummaryWriter),
}
CALLS = [("torch", call) for call in calls.TORCH]
CALLS += [("tensorboardx", call) for call in calls.TENSORBOARDX]

each_front = pytest.mark.parametrize("front", FRONTS)
pytestmark = [
    pytest.mark.usefixtures("daemon"),
    pytest.mark.filterwarnings("error::tfeventd.TfeventdWarning"),
]


def public_methods(cls):
    return {name for name in dir(cls) if name[0] != "_" and callable(getattr(cls, name))}


def on_both(front, act, **arguments):
    """Returns what `act` returned for our writer and for the original."""
    results = []
    for cls, name in zip(FRONTS[front], ("ours", "theirs"), strict=True):
        with cls(name, **arguments) as writer:
            results.append(act(writer))
    return results


def assert_same_folders(sample_tolerance=0):
    theirs = decoded.folder(Path("theirs"), True, sample_tolerance)
    assert any(theirs.values()) or len(theirs) > 1, "the original logged nothing"
    assert decoded.folder(Path("ours")) == theirs


@pytest.mark.parametrize(("front", "call"), CALLS, ids=lambda item: getattr(item, "__name__", item))
@pytest.mark.parametrize("seed", range(3))
def test_calls_give_the_same_events_and_files(front, call, seed):
    x = front == "tensorboardx"
    on_both(front, lambda writer: call(writer, np.random.default_rng(seed), x))
    # tensorboardX leaves samples to libsndfile, which scales by 32768 and rounds down.
    assert_same_folders(sample_tolerance=2 if x else 0)


@each_front
def test_every_method_is_compared(front):
    writer = mock.MagicMock()
    for call in (call for name, call in CALLS if name == front):
        call(writer, np.random.default_rng(0), front == "tensorboardx")
    tested_below = {"add_video", "close", "export_scalars_to_json", "get_logdir"}
    called = {name for name, _, _ in writer.method_calls}
    assert public_methods(FRONTS[front][1]) - called <= tested_below


@each_front
def test_signatures_are_the_same_but_for_added_keywords(front):
    ours, theirs = FRONTS[front]
    added = {"run", "socket", "lazy", "when_full", "timeout", "wait", "same_run"}

    def parameters(cls, method):
        return [
            (parameter.name, parameter.kind, parameter.default)
            for parameter in inspect.signature(getattr(cls, method)).parameters.values()
            if not (parameter.kind == parameter.KEYWORD_ONLY and parameter.name in added)
        ]

    for method in {"__init__", "__enter__", "__exit__", *public_methods(theirs)}:
        is_older = (front, method) == ("torch", "add_hparams") and calls.HPARAMS_LACK_A_STEP
        expected = parameters(theirs, method)
        assert parameters(ours, method)[: -1 if is_older else None] == expected, method
    assert public_methods(ours) - public_methods(theirs) == {"sync"}


@each_front
def test_public_attributes_are_the_same(front):
    with FRONTS[front][0]("run") as ours, FRONTS[front][1]("run") as theirs:
        for name, value in vars(theirs).items():
            if name[0] != "_" and name not in ("file_writer", "all_writers", "kwargs"):
                assert getattr(ours, name) == value, name
        assert list(ours.all_writers) == list(theirs.all_writers)
        assert public_methods(theirs.file_writer) <= set(dir(ours.file_writer))
        event_writers = ours.file_writer.event_writer, theirs.file_writer.event_writer
        assert public_methods(event_writers[1]) <= public_methods(event_writers[0])
        assert event_writers[0].get_logdir() == event_writers[1].get_logdir()
    assert (ours.file_writer, ours.all_writers) == (theirs.file_writer, theirs.all_writers)


@each_front
@pytest.mark.parametrize("clips", [1, 2, 3, 5, 8])
def test_video_has_the_frames_that_the_original_gives_to_moviepy(front, clips):
    # Few colours, so that a GIF holds them all.
    video = np.random.default_rng(clips).integers(0, 5, (clips, 4, 3, 6, 5)) / 4
    library = tensorboardX if front == "tensorboardx" else torch.utils.tensorboard
    with mock.patch.object(library.summary, "make_video") as encoder:
        encoder.return_value = library.summary.Summary.Image()
        on_both(front, lambda writer: writer.add_video(calls.TAGS[2], video, 3, 5, 7.0))
    [ours], [theirs] = read_events(Path("ours")), read_events(Path("theirs"))
    [value] = ours.summary.value
    assert (value.tag, ours.step, ours.wall_time) == (theirs.summary.value[0].tag, 3, 7.0)
    expected = encoder.call_args.args[0]
    assert np.array_equal(decoded.frames(value.image.encoded_image_string), expected)
    assert (value.image.height, value.image.width) == expected.shape[1:3]
    assert b"\x21\xf9\x04" in (gif := value.image.encoded_image_string)
    assert gif[gif.index(b"\x21\xf9\x04") + 4] == 20  # Hundredths of a second for each frame.


def test_video_of_many_colours_is_as_true_as_pillows():
    steps = np.random.default_rng(0).normal(size=(3, 48, 48, 3))
    frames = (128 + 2 * steps.cumsum(1).cumsum(2)).clip(0, 255).astype(np.uint8)
    frames[2] = np.arange(48 * 48).reshape(48, 48, 1) % 256  # Every gray.
    with tfeventd.SummaryWriter("ours") as writer:
        writer.add_video("clip", frames.transpose(0, 3, 1, 2)[np.newaxis])
    [value] = decoded.values(Path("ours"))
    ours = decoded.frames(value.image.encoded_image_string)
    pillows = [np.asarray(Image.fromarray(frame).quantize().convert("RGB")) for frame in frames]
    errors = [np.square(shown - frames.astype(float)).mean((1, 2, 3)) for shown in (ours, pillows)]
    assert (errors[0] <= errors[1]).all()
    assert errors[0][2] == 0 < errors[0][0]


@each_front
def test_rescaled_boxes_have_the_same_pixels(front):
    picture, boxes = np.random.default_rng(0).random((3, 20, 30)), np.array([[2, 3, 15, 12]])
    on_both(front, lambda writer: writer.add_image_with_boxes("b", picture, boxes, rescale=1.5))
    [ours], [theirs] = decoded.values(Path("ours")), decoded.values(Path("theirs"))
    pixels = [decoded.pixels(value.image.encoded_image_string) for value in (ours, theirs)]
    assert np.array_equal(*pixels)
    assert (ours.image.height, ours.image.width) == (30, 45)


@each_front
def test_messages_given_to_the_file_writer_are_logged(front):
    protos = tensorboardX.writer if front == "tensorboardx" else None
    event_type = protos.Event if protos else Event
    summary_type = protos.summary_pb2.Summary if protos else Summary

    def act(writer):
        summary = summary_type(value=[{"tag": "a", "simple_value": 2}])
        writer.file_writer.add_summary(summary)
        writer._get_file_writer().add_summary(summary, 3, 4.0)
        writer.file_writer.add_event(event_type(step=5, summary=summary))
        writer.file_writer.add_event(event_type(step=5, summary=summary), 6, 0)
        writer.file_writer.event_writer.add_event(event_type(step=7, wall_time=8, summary=summary))
        writer.file_writer.event_writer.flush()
        return [event.wall_time for event in read_events(Path(writer.file_writer.get_logdir()))]

    flushed, _ = on_both(front, act)  # tensorboardX's flush leaves its queue unwritten.
    assert flushed[-1] == 8
    assert_same_folders()


@each_front
def test_purge_step_writes_the_same_start_twice(front):
    on_both(front, lambda writer: writer.add_scalar("a", 1, 9), purge_step=9)
    ours, theirs = decoded.folder(Path("ours"))["."], decoded.folder(Path("theirs"))["."]
    assert read_events(Path("theirs"))[0].session_log.status == SessionLog.START
    assert ours == [theirs[0], *theirs]


@each_front
def test_suffix_ends_the_same_files(front):
    def act(writer):
        writer.add_scalars("m", {"c": 1})
        writer.add_hparams({"a": 1}, {})

    def suffixed(root):
        return sorted(str(file.parent.relative_to(root)) for file in Path(root).rglob("*.mine"))

    on_both(front, act, filename_suffix=".mine")
    is_older = front == "tensorboardx" and tensorboardX.__version__ == "2.6.4"
    forgotten = ["m/c"] if is_older else []  # That one gives a sub-run no suffix.
    assert suffixed("ours") == suffixed("theirs") + forgotten != forgotten


@each_front
def test_default_folder_has_the_same_name_and_exists_at_once(front):
    names = []
    for cls in FRONTS[front]:
        with cls(comment="-note") as writer:
            folder = writer.get_logdir() if front == "torch" else writer.logdir
            assert event_files(Path(folder))
            names.append(re.sub(r"\d\d_\d\d-\d\d-\d\d", "TIME", folder))
    assert names[0] == names[1]


def test_exported_scalars_are_the_same():
    def act(writer):
        writer.add_scalars("m/n", {"c": 1.5, "d": torch.tensor(2)}, 3, 4.0)
        writer.add_scalars("m/n", {"c": 2.5}, walltime=5.0)
        writer.export_scalars_to_json("scalars.json")
        assert writer.scalar_dict == {}
        return json.loads(Path("scalars.json").read_text().replace(writer.logdir, "RUN"))

    ours, theirs = on_both("tensorboardx", act)
    assert ours == theirs != {}


def test_tensorboardx_takes_log_dir_and_write_to_disk():
    with tfeventd.tensorboardx.SummaryWriter(log_dir="named") as writer:
        writer.add_scalar("a", 1)
    assert read_scalars(Path("named")) == {"a": [(0, 1)]}
    with tfeventd.tensorboardx.SummaryWriter("nowhere", write_to_disk=False) as writer:
        for call in (calls.scalars, calls.scalars_in_sub_runs, calls.embeddings, calls.hparams):
            call(writer, np.random.default_rng(0), True)
        assert len(writer.scalar_dict) == 3
    assert not Path("nowhere").exists()
