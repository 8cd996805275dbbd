"""Every use of tf.summary, each in a folder of its own, beside what the calls returned."""

import contextlib
import enum
import functools
import gc
import os
import threading
from pathlib import Path
from unittest import mock

import numpy as np
import tensorflow as tf
from tensorboard.plugins.hparams import api as hparams
from tensorboard.summary import v2 as tensorboard_summary
from tensorflow.python.ops import gen_summary_ops, summary_ops_v2

summary = tf.summary


def case(function):
    """Runs it now with a default writer, and keeps what it yields."""
    folder = f"logs/{function.__name__}"
    writer = summary.create_file_writer(folder)
    with writer.as_default():
        results = "\n".join(map(repr, function(writer, folder)))
    writer.close()
    Path(folder, "results.txt").write_text(results)


def attempt(function, *args, **kwargs):
    try:
        return function(*args, **kwargs)
    except Exception as error:
        return type(error).__name__


def steps_in(folder):
    files = sorted(map(str, Path(folder).iterdir()))
    events = map(tf.compat.v1.Event.FromString, tf.data.TFRecordDataset(files).as_numpy_iterator())
    return sorted(event.step for event in events if event.HasField("summary"))


def raw(tag):
    return tf.compat.v1.Summary(value=[{"tag": tag, "simple_value": 1}]).SerializeToString()


class Name(str, enum.Enum):
    LOSS = "loss"


class Level(enum.IntEnum):
    HIGH = 3


@case
def values(*_):
    python = [0.1, -0.0, 7, True, Level.HIGH, 2**40, 2**60 + 2**36 + 1, -np.inf, np.nan]
    numpy = [kind(3) for kind in (np.float16, np.float64, np.uint8, np.int64, np.bool_, np.array)]
    kinds = (tf.float32, tf.float64, tf.bfloat16, tf.int32, tf.complex64)
    tensors = [tf.cast(2.7, kind) for kind in kinds]
    for step, value in enumerate([*python, *numpy, *tensors, tf.Variable(1.5), np.float64(1e300)]):
        yield summary.scalar("a", value, step)
    yield summary.scalar(name="b", data=1.0, step=0, description="*Größe*")
    yield summary.scalar("c", 1.0, 0, "")
    yield summary.scalar("d", 1.0, 0, b"bytes")


@case
def steps(*_):
    python = [0, -1, 2**63 - 1, Level.HIGH, [4]]
    numpy = [np.int32(5), np.int64(6), np.uint8(7), np.array(8), np.array([9])]
    for step in [*python, *numpy, tf.constant(10, tf.int64), tf.Variable(11, dtype=tf.int64)]:
        yield summary.scalar("a", 1.0, step), summary.write("b", 1.0, step)


@case
def default_steps(writer, _):
    counter = tf.Variable(20, dtype=tf.int64)
    for step in (3, np.int64(4), counter):
        summary.experimental.set_step(step)
        counter.assign_add(1)
        yield summary.scalar("a", 1.0), summary.text("b", "b"), summary.scalar("c", 1.0, 0)
        with writer.as_default(step=50):
            yield summary.scalar("d", 1.0)
    summary.experimental.set_step(None)


@case
def names(*_):
    odd = ["a", "", "a b", "/a//b/", "größe/損失", "a\0b", "?", Name.LOSS, None]
    for name in odd:
        yield attempt(summary.scalar, name, 1.0, 0), attempt(summary.write, name or "w", 1.0, 0)
    for scope in ("outer", "outer/", "", "a b", "損失", "/"):
        with contextlib.suppress(ValueError), tf.name_scope("top"), tf.name_scope(scope):
            for name in odd:
                yield attempt(summary.scalar, name, 1.0, 0), attempt(summary.text, name, "t", 0)


@case
def conditions(*_):
    asked = []

    def every_other():
        asked.append(None)
        return len(asked) % 2 == 1

    plain = [True, False, None, np.False_, tf.constant(True), tf.constant(False), tf.Variable(True)]
    for step, condition in enumerate([*plain, every_other, lambda: tf.constant(False)]):
        with summary.record_if(condition):
            yield [summary.scalar("a", 1.0, step) for _ in range(3)], summary.text("b", "b", step)
    with summary.record_if(False):
        yield summary.scalar("no step", 1.0)
    with summary.create_noop_writer().as_default():
        yield summary.scalar("c", 1.0, 0)
    yield len(asked)


@case
def replicas(*_):
    strategy = tf.distribute.MirroredStrategy(["CPU:0"])
    yield strategy.run(lambda: summary.scalar("a", 1.0, 0))


@case
def kinds(*_):
    numbers = np.random.default_rng(0).random((2, 6, 5, 3), np.float32)
    yield summary.histogram("histogram", numbers, 1, buckets=4, description="spread")
    yield summary.histogram("empty", [], 1)
    yield summary.image("image", numbers, 2, max_outputs=1)
    yield summary.audio("audio", numbers[..., 0, :1], 8000, 3)
    yield summary.text("text", "größe", 4), summary.text("table", [["a", ""], ["c", "d"]], 4)
    yield summary.experimental.write_raw_pb(raw("one"), 5)
    yield summary.experimental.write_raw_pb([raw("two"), raw("three")], 6)
    yield summary.experimental.write_raw_pb(b"", 7)
    yield hparams.hparams_config([hparams.HParam("rate")], [hparams.Metric("loss")])
    yield hparams.hparams({"rate": 0.1, "name": "sgd"}, trial_id="first", start_time_secs=1)


@case
def tensors(*_):
    metadata = tf.compat.v1.SummaryMetadata(display_name="shown", plugin_data={"plugin_name": "p"})
    grid = np.arange(6).reshape(2, 3)
    kinds = (tf.bool, tf.uint8, tf.int64, tf.float16, tf.bfloat16, tf.float64, tf.complex128)
    others = [grid.T, np.zeros((0, 3)), tf.zeros([0], tf.string), b"\xff\0", "", lambda: 2.0]
    for value in [*(tf.cast(grid, kind) for kind in kinds), tf.constant([1], tf.qint8), *others]:
        yield summary.write("a", value, 0, metadata)
    yield summary.write(tf.constant("b"), 1, 0, tf.constant(metadata.SerializeToString()))
    yield summary.write(b"c", tf.Variable([1.0]), 0, name="op")


@case
def graphs(*_):
    yield summary.graph(tf.function(lambda: tf.constant(1) + 1).get_concrete_function().graph)
    summary.trace_on()
    yield summary.trace_export("trace", 1)


@case
def raw_ops(writer, _):
    yield tf.raw_ops.WriteSummary(
        writer=writer._resource, step=1, tensor=1.0, tag="a", summary_metadata=""
    )
    yield tf.raw_ops.FlushSummaryWriter(writer=writer._resource)


@case
def raw_ops_without_a_writer(*_):
    yield attempt(tf.raw_ops.FlushSummaryWriter, writer=tf.raw_ops.SummaryWriter(shared_name="x"))


@case
def bad_input(*_):
    for value in ([1.0], np.ones((1, 1)), "text", None, {}, 2**70, 1e300):
        yield attempt(summary.scalar, "a", value, 0)
    several = [] if tf.__version__.startswith("2.15.") else [[1, 2]]  # That one aborts.
    for step in (None, 1.5, "1", *several, 2**70, tf.constant(1), tf.Variable(1), True):
        yield attempt(summary.scalar, "a", 1.0, step)
    for name in (5, b"a"):
        yield attempt(summary.scalar, name, 1.0, 0)
    yield attempt(summary.scalar, "a", 1.0, 0, 5), attempt(summary.scalar, "a")
    yield attempt(summary.image, "a", np.ones(3), 0), attempt(summary.text, "a", 1, 0)
    yield attempt(summary.graph, "graph")
    with summary.record_if(lambda: 1 / 0):
        yield attempt(summary.scalar, "a", 1.0, 0)
    yield summary.scalar("goes on", 1.0, 0)


@case
def flushes(writer, folder):
    for step, flush in enumerate((writer.flush, summary.flush, lambda: summary.flush(writer))):
        summary.scalar("a", 1.0, step)
        yield flush(), steps_in(folder)
    with writer.as_default():
        summary.scalar("a", 1.0, 3)
    yield steps_in(folder), writer.init()


@case
def lifetimes(_, folder):
    closed = summary.create_file_writer(f"{folder}/closed", filename_suffix=".mine")
    with closed.as_default():
        summary.scalar("a", 1.0, 0)
        yield closed.close(), steps_in(f"{folder}/closed")
    yield closed.close(), closed.flush(), attempt(closed.as_default), attempt(closed.init)
    yield [file.suffix for file in Path(folder, "closed").iterdir()]

    for name, trackable in (("dropped", False), ("trackable", True)):
        dropped = summary.create_file_writer(f"{folder}/{name}", experimental_trackable=trackable)
        with mock.patch.object(summary_ops_v2._summary_state, "writer", dropped):  # No flush.
            summary.scalar("a", 1.0, 0)
        del dropped
        gc.collect()
        yield steps_in(f"{folder}/{name}")


@case
def two_writers(_, folder):
    summary.scalar("first", 1.0, 0)
    with summary.create_file_writer(folder).as_default():
        summary.scalar("second", 1.0, 1)
    summary.scalar("first", 1.0, 2)
    yield summary.flush(), steps_in(folder)


def in_threads(writer, meanwhile=lambda: None):
    started = threading.Barrier(5)

    def log(name):
        summary.scalar("no default writer", 1.0, 0)
        with writer.as_default(), tf.name_scope(name):
            started.wait()
            for step in range(300):
                summary.scalar("a", 1.0, step)

    threads = [threading.Thread(target=log, args=[name]) for name in "abcd"]
    for thread in threads:
        thread.start()
    started.wait()
    meanwhile()
    for thread in threads:
        thread.join()


@case
def threads(writer, folder):
    in_threads(writer)
    yield len(steps_in(folder))


@case
def function_that_does_not_trace_a_call(*_):
    @tf.function
    def step():
        return tf.py_function(lambda: summary.scalar("a", 1.0, 0), [], tf.bool)

    yield step(), summary.scalar("b", 1.0, 1)


@case
def patches(_, folder):
    """As Weights & Biases and ClearML make them, and as a script might."""
    seen = []

    def create(original, *args, **kwargs):
        seen.append(kwargs["logdir"].numpy())
        return original(*args, **kwargs)

    def write(original, writer, step, tensor, tag, summary_metadata, name=None):
        seen.append((step, tensor.numpy(), tag, summary_metadata))
        return original(writer, step, tensor, tag, summary_metadata, name)

    def listening(name, listener):
        original = getattr(gen_summary_ops, name)
        return mock.patch.object(gen_summary_ops, name, functools.partial(listener, original))

    with (
        listening("create_summary_file_writer", create),
        listening("write_summary", write),
        summary.create_file_writer(folder).as_default(),
    ):
        yield summary.scalar("a", 0.5, 1), summary.text("b", "b", 2)
    yield seen, len(os.listdir(folder))
    for module, name in ((tf.compat.v2.summary, "write"), (tensorboard_summary, "scalar")):
        with mock.patch.object(module, name, wraps=getattr(module, name)) as patched:
            yield summary.scalar("c", 0.5, 3), [sorted(call.kwargs) for call in patched.mock_calls]


@case
def left_traced(*_):
    yield summary.scalar("a", 1.0, 0)
    for step, scalar in enumerate((summary.scalar, tensorboard_summary.scalar), 1):
        yield tf.function(scalar)("a", 1.0, step)
    yield summary.scalar("a", 1.0, 3)


@case
def left_among_threads(writer, folder):
    in_threads(writer, tf.function(lambda: summary.scalar("traced", 1.0, 0)))
    yield summary.flush(), len(steps_in(folder))


@case
def left_bad_summary(*_):
    yield summary.scalar("a", 1.0, 0), attempt(summary.experimental.write_raw_pb, b"\xff", 1)
    yield summary.scalar("a", 1.0, 2)


@case
def left_bad_metadata(*_):
    yield summary.write("a", 1.0, 0, b"\xff")


@case
def left_too_large(*_):
    yield summary.write("a", tf.zeros([2**21], tf.uint8), 0)


@case
def left_old_op(*_):
    with summary.record_if(True):
        yield summary_ops_v2.scalar("a", 1.0, step=1)


@case
def elsewhere(*_):
    Path("file").touch()
    for folder in ("file/below", None, 5, "ram://logs"):
        yield attempt(lambda folder=folder: summary.create_file_writer(folder).close())
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        writer = summary.create_file_writer("logs/left_graph_mode")
        with writer.as_default():
            logged = summary.scalar("a", 1.0, 0)
        session.run(writer.init())
        yield session.run(logged), session.run(writer.flush())
        tf.compat.v1.summary.FileWriter("logs/left_file_writer", filename_suffix=".v1").close()


summary.create_file_writer("logs/never_closed").set_as_default()
summary.scalar("a", 1.0, 0)
