"""What a writer does beside logging: opening, waiting, closing, and living in a Python process."""

import os
import signal
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tensorboardX
import torch.utils.tensorboard
from jobs import points, run_job, started_job

import tfeventd.tensorboardx
from harness.events import event_files, read_events, read_scalars
from tfeventd import SummaryWriter, TfeventdWarning

RUN = Path("run")
each_front = pytest.mark.parametrize("cls", [SummaryWriter, tfeventd.tensorboardx.SummaryWriter])
quiet = pytest.mark.filterwarnings("ignore::tfeventd.TfeventdWarning")


def test_only_a_call_that_needs_a_library_imports_it(daemon):
    run_job("""
        import tfeventd.tensorboardx
        def loaded():
            return {"numpy", "torch", "tensorboard", "google.protobuf", "PIL"} & set(sys.modules)
        w = SummaryWriter("run")
        w.add_scalar("a", 1)
        w.add_text("t", "text")
        w.add_hparams({"lr": 1}, {"acc": 1})
        assert loaded() == set(), loaded()
        w.add_histogram("h", [1, 2])
        w.add_image("i", [[[0.5]]])
        w.add_embedding([[1, 2]], ["a"], [[[[0.5]]]])
        assert loaded() == {"numpy"}, loaded()
        assert "libprotobuf" not in open("/proc/self/maps").read()
    """)


@each_front
def test_named_run_and_its_sub_runs_go_under_the_daemons_log_directory(daemon, cls):
    with cls(run="net/lr-0.1") as writer:
        writer.add_scalar("a", 1)
        writer.add_hparams(
            {"lr": 1}, {"b": 2}, **{"run_name" if cls is SummaryWriter else "name": "."}
        )
        writer.add_scalars("m", {"c": 3})
        writer.add_embedding(np.ones((1, 2)))
    folder = daemon.logdir / "net/lr-0.1"
    assert read_scalars(folder) == {"a": [(0, 1)], "b": [(0, 2)]}
    assert read_scalars(folder / ("m_c" if cls is SummaryWriter else "m/c")) == {"m": [(0, 3)]}
    assert (folder / "projector_config.pbtxt").exists()


@each_front
@pytest.mark.parametrize(
    "url",
    [
        "memory://run",
        "s3:///run",
        "s3://key:secret@bucket/run",
        Path("gs://key:secret@bucket/run"),
        "s3://bucket/run/../..",
        "file:///run?token=secret",
        "ftp://user:secret/secret@127.0.0.1/run",
        "simplecache::file:///run",
    ],
    ids=str,
)
def test_url_that_no_uploader_could_take_is_refused_and_makes_no_folder(cls, url):
    with pytest.raises(ValueError, match="is a URL") as refusal:
        cls(url)
    assert "secret" not in str(refusal.value)
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"log_dir": "a", "run": "b"}, ValueError, "not both"),
        ({"run": "../out"}, ValueError, r'"\.\."'),
        ({"run": ""}, ValueError, "empty"),
        ({"run": 5}, TypeError, "str"),
        ({"log_dir": "a\0b"}, ValueError, "null"),
        ({"log_dir": "my.tfevents"}, ValueError, "tfevents"),
        ({"log_dir": "file/run"}, OSError, "Not a directory"),
        ({"when_full": "wait"}, ValueError, "'block' or 'drop'"),
        ({"timeout": 0}, ValueError, "positive"),
        ({"run": "a", "socket": "absent", "timeout": 0.1}, tfeventd.Error, "absent"),
    ],
)
def test_wrong_argument_is_named(daemon, arguments, error, message):
    Path("file").touch()
    with pytest.raises(error, match=message):
        SummaryWriter(**arguments)
    assert set(os.listdir()) - {daemon.logdir.name} == {"file"}


def test_lazy_writer_makes_nothing_before_its_first_event(daemon):
    with SummaryWriter(RUN, lazy=True) as writer:
        writer.sync()
        assert not RUN.exists()
        writer.add_scalar("a", 1)
        writer.sync()
        assert read_scalars(RUN) == {"a": [(0, 1)]}


@each_front
def test_write_after_close_reopens_the_same_folder_and_purges_only_once(daemon, cls, monkeypatch):
    folder = RUN.absolute()
    writer = cls(RUN, purge_step=0)
    file_writer = writer.file_writer
    monkeypatch.chdir("/")
    for step in range(2):
        writer.add_scalar("a", step, step)
        writer.close()
        writer.close()
        writer.flush()
    file_writer.add_summary(b"", 2)
    file_writer.close()
    assert read_scalars(folder) == {"a": points(2)}
    assert [event.HasField("session_log") for event in read_events(folder)] == [1, 1, 0, 0, 0]


@each_front
def test_frequent_calls_take_their_arguments_as_python_would(daemon, cls):
    with cls(RUN) as writer:
        writer.add_scalar(global_step=0, scalar_value=0, tag="a")
        writer.add_scalar("a", 1, walltime=5.0, **{"".join(["global", "_step"]): 1})
        for wrong in (
            lambda: writer.add_scalar("a", 2, 2, global_step=3),
            lambda: writer.add_scalar("a", 2, step=2),
            lambda: writer.add_scalar("a", 2, 2, None, "", "", ""),
            lambda: writer.add_scalar("a"),
            lambda: writer.add_text("a", "text", 2, None, True),
            lambda: writer.flush(True),
            cls.add_scalar,
        ):
            with pytest.raises(TypeError):
                wrong()
    assert read_scalars(RUN) == {"a": points(2)}


def test_threads_lose_nothing_while_one_of_them_closes(daemon):
    def work(tag):
        for step in range(300):
            writer.add_scalar(tag, np.float32(step), step)
            writer.add_histogram("h", [step])
            if tag == "0" and step % 30 == 0:
                writer.close()

    with SummaryWriter(RUN) as writer, ThreadPoolExecutor(4) as pool:
        list(pool.map(work, "0123"))
    assert read_scalars(RUN) == {tag: points(300) for tag in "0123"}


def test_warning_turned_into_an_error_loses_no_event(daemon):
    with SummaryWriter(RUN) as writer, warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(TfeventdWarning):
            writer.add_scalar("a", 1, 0.5)
    assert read_scalars(RUN) == {"a": [(0, 1)]}


def test_event_that_the_daemon_refuses_is_a_warning_and_an_error(daemon):
    with SummaryWriter(RUN) as writer:
        with pytest.warns(TfeventdWarning), pytest.raises(tfeventd.Error):
            writer.file_writer.add_summary(b"\xff")
            writer.flush(wait=True)
        writer.add_scalar("a", 1)
    assert read_scalars(RUN) == {"a": [(0, 1)]}


@quiet
def test_timeout_says_how_many_events_are_unwritten(bad_disk):
    with SummaryWriter(RUN) as patient:
        writer = SummaryWriter(RUN, timeout=0.2)
        bad_disk.stall()
        for step in range(3):
            writer.add_scalar("a", step, step)
        with pytest.raises(tfeventd.Error) as raised:
            writer.close()
        assert raised.value.unwritten == 3
        bad_disk.heal()
        patient.add_scalar("a", 3, 3)
    assert read_scalars(RUN) == {"a": points(4)}


def test_full_backlog_drops_and_counts_on_request(bad_disk):
    script = """
        w = SummaryWriter("run", when_full="drop")
        print(flush=True)
        input()
        sent = 0
        while w.dropped < 3:
            w.add_text("t", "x" * 2**20)
            sent += 1
        print(sent, flush=True)
        w.close()
        print(w.dropped)
    """
    with started_job(script) as job:
        job.stdout.readline()
        bad_disk.stall()
        print(file=job.stdin, flush=True)
        sent = int(job.stdout.readline())
        bad_disk.heal()
        dropped, messages = job.communicate(timeout=60)
    assert int(dropped) == 3 and "TfeventdWarning" in messages and "drop" in messages
    assert event_files(RUN)[0].stat().st_size // 2**20 == sent - 3


# The second thread can report the first one's wait only if that has released the GIL.
WAITS = """
    import threading, time
    def report():
        while sys._current_frames()[threading.main_thread().ident].f_code.co_name != "{waiter}":
            time.sleep(0.01)
        print("waiting", flush=True)
    w = SummaryWriter("run")
    {handler}
    print(flush=True)
    input()
    w.add_scalar("a", 0, 0)
    threading.Thread(target=report, daemon=True).start()
    try:
        {wait}
    except KeyboardInterrupt:
        print("interrupted", flush=True)
    w.add_scalar("a", 1, 1)
"""


def wait_until_it_waits(job, bad_disk):
    job.stdout.readline()
    bad_disk.stall()
    print(file=job.stdin, flush=True)
    assert job.stdout.readline() == "waiting\n"


@pytest.mark.parametrize("wait", ["w.flush(wait=True)", "w.sync()", "w.close()"])
def test_ctrl_c_interrupts_a_wait(bad_disk, wait):
    with started_job(WAITS.format(waiter="_call_if_open", handler="", wait=wait)) as job:
        wait_until_it_waits(job, bad_disk)
        job.send_signal(signal.SIGINT)
        assert job.stdout.readline() == "interrupted\n"
        bad_disk.heal()
        assert job.wait(60) == 0
    assert read_scalars(RUN) == {"a": points(2)}


def test_signal_handler_may_use_the_writer_that_waits(bad_disk):
    handler = "signal.signal(15, lambda *_: (w.add_scalar('b', 0), print(flush=True), w.close()))"
    script = WAITS.format(waiter="_call_if_open", handler=handler, wait="w.flush(wait=True)")
    with started_job(script) as job:
        wait_until_it_waits(job, bad_disk)
        job.terminate()
        assert job.stdout.readline() == "\n"
        bad_disk.heal()
        assert job.wait(60) == 0, job.stderr.read()
    assert read_scalars(RUN) == {"a": points(2), "b": points(1)}


def test_heavy_work_lets_other_threads_run(daemon):
    # With this interval a thread runs only when the other gives up the GIL by itself.
    run_job("""
        import threading, numpy
        from tfeventd._native import Summary
        values = numpy.ones((1000, 1000, 3), numpy.float32)
        sys.setswitchinterval(1000)
        for build in (lambda: Summary.image("i", values),
                      lambda: Summary.histogram("h", values, 0, [], 0, False)):
            gate, ran = threading.Lock(), []
            gate.acquire()
            threading.Thread(target=lambda: ran.append(gate.acquire()), daemon=True).start()
            gate.release()
            assert any(build() and ran for _ in range(100))
    """)


def test_job_exits_cleanly_while_daemon_threads_log(daemon):
    finished = run_job("""
        import threading
        w = SummaryWriter("run")
        started = threading.Barrier(4)
        def work():
            w.add_histogram("h", [1])
            started.wait()
            while True:
                w.add_histogram("h", [1])
                w.flush()
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        started.wait()
    """)
    assert finished.stderr == ""


def test_events_unwritten_at_exit_are_reported(bad_disk):
    script = "w = SummaryWriter('run', timeout=0.2)\nprint(flush=True)\nw.add_scalar('a', input())"
    with started_job(script, env=os.environ | {"TFEVENTD_TIMEOUT": "0.2"}) as job:
        job.stdout.readline()
        bad_disk.stall()
        _, messages = job.communicate("1\n", timeout=60)
    assert "1 event" in messages


def test_event_over_the_limit_names_its_tag(start_daemon):
    with SummaryWriter(RUN, socket=start_daemon('max_event_bytes = "1 KiB"').socket) as writer:
        with pytest.raises(ValueError, match=r'tag "weights": .* the limit is 1 KiB'):
            writer.add_tensor("weights", np.ones(1000))
        writer.add_scalar("a", 0)
    assert read_scalars(RUN) == {"a": points(1)}


@each_front
def test_subclass_may_have_a_dropped_of_its_own(daemon, cls):
    class Sampling(cls):
        def __init__(self, folder):
            self.dropped = []
            super().__init__(folder)

    with Sampling(RUN) as writer:
        writer.dropped += ["b"]
        writer.add_scalar("a", 0)
    assert writer.dropped == ["b"]
    assert read_scalars(RUN) == {"a": points(1)}


def test_keys_that_are_equal_but_print_differently_are_different_lines(daemon):
    with SummaryWriter(RUN) as writer:
        writer.add_scalars("m", {(1, 2): 0}, 0)
        writer.add_scalars("m", {(1.0, 2.0): 0}, 0)
    for name in ("m_(1, 2)", "m_(1.0, 2.0)"):
        assert read_scalars(RUN / name) == {"m": points(1)}


@each_front
def test_subclass_may_use_any_private_name_of_its_own(daemon, cls):
    class Timed(cls):
        def __init__(self, folder):
            super().__init__(folder)
            self._log = self._start = self._settings = self._location = None

    with Timed(RUN) as writer:
        writer.add_text("t", "text")
        writer.add_scalars("m", {"c": 3})
        writer.add_scalar("a", 0)
    assert read_scalars(RUN) == {"a": points(1)}
    with cls(RUN) as plain:
        plain.add_scalar("a", 1, 1)
    original = torch.utils.tensorboard if cls is SummaryWriter else tensorboardX
    with original.SummaryWriter("theirs") as theirs:
        added = {name for name in set(dir(plain)) - set(dir(theirs)) if not name.endswith("__")}
    assert {name for name in added if not name.lower().startswith("_tfeventd")} == {
        "sync",
        "dropped",
    }
