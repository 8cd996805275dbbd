"""tf.summary, Keras, Flax and CLU under tfeventd-run. scripts/check-tensorflow installs them."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import textwrap
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from jobs import points
from same_training import assert_same_training

from harness.build import run
from harness.events import event_files, read_events, writer_of
from harness.waiting import freeze, wait_until

PRELUDE = """
import sys
import tensorboard.summary.v2
import tensorflow as tf

def eager(writer, step):
    with writer.as_default():
        tf.summary.scalar("loss", float(step), step)

def graph(writer, step):
    tf.function(eager)(writer, step)

for line in sys.stdin:
    exec(eval(line))
    print("done", flush=True)
"""


@contextlib.contextmanager
def started_job(*flags):
    """Yields a function that runs code in the job. The end is SIGKILL, and stderr is in a file."""
    command = ["tfeventd-run", *flags, sys.executable, "job.py"]
    Path("job.py").write_text(PRELUDE)
    with (
        Path("stderr").open("w") as stderr,
        subprocess.Popen(
            command, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr
        ) as job,
    ):

        def do(code):
            print(repr(textwrap.dedent(code)), file=job.stdin, flush=True)
            assert job.stdout.readline() == "done\n", Path("stderr").read_text()

        try:
            yield do
        finally:
            job.kill()


def scalars_in(folder):
    return [
        (event.step, np.frombuffer(value.tensor.tensor_content, "<f4").item())
        for event in read_events(Path(folder))
        for value in event.summary.value
    ]


def assert_shown_alike(board, plugins):
    """The board is over both folders of assert_same_training, whose events are complete."""
    for plugin, route in plugins.items():
        expected = defaultdict(set)
        for file in Path("plain").rglob("*tfevents*"):
            known = {}
            run = file.parent.relative_to("plain")
            for event in read_events(file):
                for value in event.summary.value:
                    name = value.metadata.plugin_data.plugin_name
                    if known.setdefault(value.tag, name) == plugin:
                        expected[run, value.tag].add(event.step)
        assert expected, plugin
        for (run, tag), steps in expected.items():
            count = len(steps)
            plain, wrapped = (
                [
                    shown(board, plugin, point)
                    for point in board.wait_for(route, None, count, run=f"{top}/{run}", tag=tag)
                ]
                for top in ("plain", "wrapped")
            )
            assert wrapped == plain, (run, tag)


def shown(board, plugin, point):
    """A point without its wall time."""
    if isinstance(point, list):
        return point[1:]
    if plugin == "text":
        return point["step"], point["text"]
    file = "images/individualImage" if plugin == "images" else "audio/individualAudio"
    content = board.get_bytes(f"{file}?{point['query']}")
    assert content
    return point["step"], content


PLOTS = {name: f"{name}/{name}" for name in ("scalars", "histograms", "images")}
MEDIA = {**PLOTS, "audio": "audio/audio", "text": "text/text"}


def test_every_call(start_daemon, monkeypatch):
    monkeypatch.setenv("TFEVENTD_SOCKET", str(start_daemon('max_event_bytes = "1 MiB"').socket))
    left = "among_threads bad_metadata bad_summary file_writer graph_mode old_op too_large traced"
    runs = [f"left_{name}" for name in left.split()]
    if version("keras").startswith("2."):  # With TensorFlow 2.15, some of it reaches the op.
        runs.append("bad_input")
    logs = assert_same_training("with_tf_summary.py", left=runs)
    assert scalars_in(logs / "never_closed") == [(0, 1)]
    assert len(scalars_in(logs / "left_among_threads")) == 1201


def test_keras(start_tensorboard):
    logs = assert_same_training("with_keras.py", left=["traced/train", "traced/validation"])
    batches = sum("batch_loss" in str(event) for event in read_events(logs / "batch/train"))
    assert batches == (0 if version("keras").startswith("2.") else 8)  # Keras 2 skips that hook.
    assert_shown_alike(start_tensorboard(Path.cwd()), PLOTS)


def test_flax(start_tensorboard):
    assert_same_training("with_flax.py")
    assert_shown_alike(start_tensorboard(Path.cwd()), MEDIA)


def test_clu(start_tensorboard):
    assert_same_training("with_clu.py")
    assert_shown_alike(start_tensorboard(Path.cwd()), MEDIA)


def test_mixed_runs_show_whole_while_they_are_written(start_tensorboard, loader):
    calls = {
        "eager_first": "eager eager graph graph",
        "graph_first": "graph eager eager eager",
        "alternating": "eager graph eager graph",
        "two_writers": "graph eager eager eager",
        "new_writers": "graph eager graph eager",
    }
    Path("logs").mkdir()
    board = start_tensorboard(Path("logs").absolute(), loader)
    with started_job() as do:
        do(f"writers = {{run: tf.summary.create_file_writer('logs/' + run) for run in {calls}}}")
        do("second = tf.summary.create_file_writer('logs/two_writers')")
        for step in range(4):
            # The old loader leaves the first of TensorFlow's two files once it sees the second.
            freeze(board.pid)
            for run, kinds in calls.items():
                do(f"{kinds.split()[step]}(writers[{run!r}], {step})")
            os.kill(board.pid, signal.SIGCONT)
            for run in calls:
                assert board.scalars(run, "loss", step + 1) == points(step + 1)
            do("writers['two_writers'] = second")
            do("writers['new_writers'] = tf.summary.create_file_writer('logs/new_writers')")
    ours, theirs = map(writer_of, event_files(Path("logs/alternating")))
    assert ours == "tfeventd" != theirs
    warned = re.findall(r"TfeventdWarning: .* for 'logs/(\w+)' goes to", Path("stderr").read_text())
    assert set(warned) == set(calls) and warned.count("alternating") == 1


def test_writers_in_quick_succession_sort_in_order():
    with started_job() as do:
        do("""
            for step, call in enumerate([graph, eager, graph, graph, eager]):
                call(tf.summary.create_file_writer("run"), step)
        """)
    assert scalars_in("run") == points(5)


def test_scalars_survive_sigkill_and_verbose_names_each_writer():
    with started_job("--verbose") as do:
        do("""
            graph(tf.summary.create_file_writer("traced"), 0)
            tf.function(lambda: tensorboard.summary.v2.scalar("no writer", 1.0, 0))()
            with tf.Graph().as_default():
                tf.summary.create_file_writer("old")
            tf.summary.create_file_writer("run").set_as_default()
            for step in range(1005):
                tf.summary.scalar("loss", float(step), step)
        """)
    wait_until(lambda: scalars_in("run") == points(1005), "the scalars of the killed job")
    stderr = Path("stderr").read_text()
    assert re.findall(r"^tfeventd: (.*)", stderr.replace("tf.summary's writer", "W"), re.M) == [
        "took over W for 'traced'",
        "W for 'traced' goes to the original writer: it is used inside tf.function",
        "W for 'old' goes to the original writer: it is made in graph mode",
        "took over W for 'run'",
    ]
    assert "TfeventdWarning" not in stderr and "AutoGraph" not in stderr


@pytest.mark.parametrize(
    "name", ["_summary_state", "_thread_local_data", "create_summary_file_writer", "write_summary"]
)
def test_renamed_private_name_leaves_the_writer_to_tensorflow(name):
    """The stand-in's test has all the names. These are the four ways in which we find out."""
    script = f"""
import sys; sys.path.append({str(Path(__file__).parent)!r})
import releases; releases.rename("tensorflow", {name!r})
import tensorflow as tf
with tf.summary.create_file_writer("run").as_default():
    for step in range(3):
        tf.summary.scalar("loss", float(step), step)
releases.assert_all_applied()
"""
    assert run("tfeventd-run", sys.executable, "-c", script).stderr.count("TfeventdWarning") == 1
    assert scalars_in("run") == points(3)


def test_frameworks_own_flushes_do_not_wait():
    with started_job() as do:
        do("""
            import keras
            from clu import metric_writers
            from flax.metrics import tensorboard
            from tfeventd._run.run import Run, Writer
            from unittest import mock

            def waits(call):
                with mock.patch.object(Run, "_call_if_open") as asked:
                    call()
                return mock.call(Writer.flush_within_budget) in asked.call_args_list

            flax = tensorboard.SummaryWriter("flax")
            assert not waits(lambda: flax.scalar("a", 1, 0)) and waits(flax.flush)
            clu = metric_writers.SummaryWriter("clu")
            assert not waits(lambda: clu.write_scalars(0, {"a": 1})) and waits(clu.flush)
            callback = keras.callbacks.TensorBoard("keras", update_freq=1)
            callback.set_model(keras.Sequential())
            assert not waits(lambda: callback.on_train_batch_end(0, {"a": 1}))
            assert waits(lambda: eager(tf.summary.create_file_writer("own"), 0))
        """)
