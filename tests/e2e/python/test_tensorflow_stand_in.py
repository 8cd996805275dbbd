"""Taking over tf.summary, on a stand-in for TensorFlow. check_tensorflow.py has the real one."""

import re
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

from harness.build import run
from harness.events import event_files, read_events, writer_of

# Its writer prints what it is asked to do.
STAND_IN = {
    "tensorflow/core/framework/summary_pb2.py": """
        from types import SimpleNamespace as Message
        SummaryMetadata = Message(FromString=lambda text: Message(SerializeToString=lambda: text))
    """,
    "tensorflow/python/eager/context.py": """
        import contextlib, types
        thread = types.SimpleNamespace(is_eager=True, scope_name="")
        _context = types.SimpleNamespace(_thread_local_data=thread, host_address_space=str)
        def context(): return _context
        def executing_eagerly(): return thread.is_eager

        @contextlib.contextmanager
        def eager_mode(is_eager=True):
            before, thread.is_eager = thread.is_eager, is_eager
            yield
            thread.is_eager = before
    """,
    "tensorflow/python/framework/ops.py": """
        import contextlib, types, numpy
        device = contextlib.nullcontext

        class convert_to_tensor:
            dtype = types.SimpleNamespace(as_datatype_enum=1)
            def __init__(self, value): self.value = value
            def __array__(self, *_, **__): return numpy.array(self.value, "float32")
    """,
    "tensorflow/python/ops/gen_summary_ops.py": """
        from tensorflow.python.eager import context
        def create_summary_file_writer(writer, logdir, filename_suffix):
            print("create", logdir, "eagerly" if context.executing_eagerly() else "in a graph")
        def write_summary(writer, step, tensor, tag, summary_metadata): print("write", tag, step)
        def flush_summary_writer(writer): print("flush")
    """,
    "tensorflow/python/ops/summary_ops_v2.py": """
        import types
        from tensorflow.python.ops import gen_summary_ops as ops
        _summary_state = state = types.SimpleNamespace(
            writer=None, step=None, is_recording=None, is_recording_distribution_strategy=True
        )

        class Handle:
            device = "/device:CPU:0"

        def open_as_default(logdir):
            state.writer = types.SimpleNamespace(_resource=Handle())
            ops.create_summary_file_writer(state.writer._resource, logdir, ".v2")
            return state.writer

        def write(tag, tensor, step):
            ops.write_summary(state.writer._resource, step, tensor, tag, b"")

        def flush():
            ops.flush_summary_writer(state.writer._resource)
    """,
    "tensorflow/python/summary/tb_summary.py": """
        def scalar(*arguments):
            from tensorboard.summary.v2 import scalar
            return scalar(*arguments)
    """,
    "tensorboard/__init__.py": "",
    "tensorboard/summary/v2.py": "from tensorboard.plugins.scalar.summary_v2 import scalar",
    "tensorboard/plugins/scalar/summary_v2.py": """
        import types
        from tensorflow.python.ops import summary_ops_v2
        tf = types.SimpleNamespace(summary=summary_ops_v2)
        def scalar(name, data, step, description): tf.summary.write(name, data, step)
    """,
}
IMPORTS = """
import tensorflow.core.framework.summary_pb2, tensorflow.python.framework.ops
from tensorflow.python.eager.context import eager_mode, thread
from tensorflow.python.ops.summary_ops_v2 import flush, open_as_default, ops, state, write
from tensorflow.python.summary.tb_summary import scalar
"""
MIXED = """
    open_as_default("run")
    scalar("a", 0.0, 0)
    for step in (1, 2):
        with eager_mode(False):
            scalar("a", 0.0, step)
    scalar("a", 0.0, 3)
    open_as_default("memory://elsewhere")
"""
LEFT = [
    "tf.summary's writer for 'run' goes to the original writer: it is used inside tf.function",
    "tf.summary's writer for 'memory://elsewhere' goes to the original writer: its folder is a URL,"
    " and only this process can reach that file system",
]


@pytest.fixture(autouse=True)
def stand_in():
    for name, source in {"tensorflow/__init__.py": "", **STAND_IN}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(textwrap.dedent(source))


def job(script, *flags):
    return run("tfeventd-run", *flags, sys.executable, "-c", IMPORTS + textwrap.dedent(script))


def logged():
    return [
        (value.tag, event.step, np.frombuffer(value.tensor.tensor_content, "<f4").tolist())
        for event in read_events(Path("run"))
        for value in event.summary.value
    ]


def test_eager_calls_go_to_the_daemon():
    finished = job("""
        open_as_default("run")
        write("vector", [1, 2], 1)
        thread.scope_name, state.step = "scope/", 2
        assert scalar("a", 3).value is True
        state.is_recording = lambda: False
        assert scalar("a", 4).value is False
        flush()
    """)
    assert finished.stdout == finished.stderr == ""
    assert logged() == [("vector", 1, [1, 2]), ("scope/a", 2, [3])]
    [file] = event_files(Path("run"))
    assert (writer_of(file), file.suffix) == ("tfeventd", ".v2")


def test_tracing_hands_the_writer_back_with_one_warning():
    finished = job(MIXED)
    assert finished.stdout.splitlines() == [
        "create run eagerly",
        *(f"write a {step}" for step in (1, 2, 3)),
        "create memory://elsewhere eagerly",
    ]
    assert logged() == [("a", 0, [0])]
    assert re.findall("TfeventdWarning: (.*)", finished.stderr) == LEFT


def test_verbose_names_each_writer():
    notices = ["took over tf.summary's writer for 'run'", *LEFT]
    assert job(MIXED, "--verbose").stderr.splitlines() == [f"tfeventd: {n}" for n in notices]


def test_open_writers_of_a_folder_are_handed_back_together():
    finished = job("""
        writers = [open_as_default(folder) for folder in ("./run", "other", "run")]
        with eager_mode(False):
            flush()
    """)
    assert finished.stdout.splitlines() == ["create ./run eagerly", "create run eagerly", "flush"]


def test_patch_sees_scalars():
    finished = job("""
        open_as_default("run")
        original = ops.write_summary
        ops.write_summary = lambda *given: (print("saw", given[3]), original(*given))
        scalar("a", 1.0, 2)
        flush()
    """)
    assert (finished.stdout, logged()) == ("saw a\n", [("a", 2, [1])])


def test_url_goes_through_the_uploader(monkeypatch, tmp_path):
    monkeypatch.setenv("TFEVENTD_SPOOL", "spools")
    finished = job(f"open_as_default({(tmp_path / 'run').as_uri()!r}); scalar('a', 3, 2)")
    assert finished.stdout == finished.stderr == ""
    assert logged() == [("a", 2, [3])]


@pytest.mark.parametrize(
    "name",
    [
        *("_resource", "_summary_state", "_thread_local_data", "convert_to_tensor", "eager_mode"),
        *("create_summary_file_writer", "executing_eagerly", "filename_suffix", "gen_summary_ops"),
        *("host_address_space", "is_eager", "is_recording_distribution_strategy", "scope_name"),
        *("summary_ops_v2", "summary_pb2", "write_summary"),
    ],
)
def test_renamed_private_name_leaves_the_writer_to_tensorflow(name):
    def renamed(text):
        return re.sub(rf"\b{name}\b", f"{name}_renamed", text)

    sources = {**STAND_IN, "tensorflow/__init__.py": f"{IMPORTS}summary = None"}
    for file, source in sources.items():
        Path(file).unlink()
        Path(renamed(file)).write_text(renamed(textwrap.dedent(source)))
    script = "from tensorflow import *; open_as_default('run'); scalar('a', 0, 1, None)"
    finished = run("tfeventd-run", sys.executable, "-c", script)
    assert finished.stdout.splitlines() == ["create run eagerly", "write a 1"]
    assert finished.stderr.count("TfeventdWarning") == 1


def test_op_that_is_new_hands_the_writer_back():
    with Path("tensorflow/python/ops/gen_summary_ops.py").open("a") as file:
        file.write("def emit(writer, what): print('emit', what)")
    finished = job("open_as_default('run'); ops.emit(writer=state.writer._resource, what=1)")
    assert finished.stdout.splitlines() == ["create run eagerly", "emit 1"]
    assert finished.stderr.count("TfeventdWarning") == finished.stderr.count("the op emit") == 1


def test_scalar_that_tensorboard_has_rewritten_is_still_logged():
    file = Path("tensorboard/plugins/scalar/summary_v2.py")
    file.write_text(re.sub(r"\btf\b", "tf2", file.read_text()))
    finished = job("open_as_default('run'); scalar('a', 3, 1, None); scalar('a', 4, 2, None)")
    assert logged() == [("a", 1, [3]), ("a", 2, [4])]
    assert finished.stderr.count("TfeventdWarning") == 1
