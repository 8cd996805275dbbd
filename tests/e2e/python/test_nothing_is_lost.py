"""Deaths, forks and bad disks, on which other writers lose events, hang or crash."""

import contextlib
import os
import shutil
import signal
import warnings
from pathlib import Path

import pytest
from jobs import points, run_job, started_job

import tfeventd.tensorboardx
from harness.build import run
from harness.events import event_files, read_scalars
from harness.waiting import wait_until
from tfeventd import SummaryWriter, TfeventdWarning

RUN = Path("run")


def log(writer, steps):
    for step in steps:
        writer.add_scalar("a", step, step)


@pytest.mark.parametrize(
    ("death", "status"),
    [
        ("os.kill(os.getpid(), signal.SIGKILL)", -signal.SIGKILL),
        ("os.kill(os.getpid(), signal.SIGTERM)", -signal.SIGTERM),
        ("os._exit(3)", 3),
    ],
)
def test_events_survive_the_job(death, status):
    script = f"w = SummaryWriter('run')\nfor i in range(100): w.add_scalar('a', i, i)\n{death}"
    assert run_job(script, check=False).returncode == status
    wait_until(lambda: read_scalars(RUN) == {"a": points(100)})


@pytest.mark.parametrize(
    "holder", ["", "import ctypes; ctypes.pythonapi.Py_IncRef(ctypes.py_object(w))"]
)
def test_exit_without_close_leaves_everything_in_the_file(holder):
    script = f"w = SummaryWriter('run')\n{holder}\nfor i in range(500): w.add_scalar('a', i, i)"
    assert run_job(script).stderr == ""
    assert read_scalars(RUN) == {"a": points(500)}


def test_forked_child_logs_on_the_parents_writer_and_closes_it():
    run_job("""
        w = SummaryWriter("run")
        w.add_scalar("parent", 0, 0)
        if os.fork() == 0:
            for i in range(100):
                w.add_scalar("child", i, i)
            w.close()
            sys.exit()
        assert os.wait()[1] == 0
        w.add_scalar("parent", 1, 1)
        w.close()
    """)
    assert read_scalars(RUN) == {"parent": points(2), "child": points(100)}


def test_four_processes_share_one_file():
    script = """
        input()
        w = SummaryWriter("run")
        for i in range(200):
            w.add_scalar(sys.argv[1], i, i)
        w.close()
    """
    with contextlib.ExitStack() as stack:
        jobs = [stack.enter_context(started_job(script, rank)) for rank in range(4)]
        for job in jobs:
            print(file=job.stdin, flush=True)
        assert [job.wait(60) for job in jobs] == [0] * 4
    assert len(event_files(RUN)) == 1
    assert read_scalars(RUN) == {str(rank): points(200) for rank in range(4)}


@pytest.mark.parametrize("cls", [SummaryWriter, tfeventd.tensorboardx.SummaryWriter])
def test_reopening_within_the_second_keeps_everything(daemon, cls):
    for step in range(5):
        with cls(RUN) as writer:
            log(writer, [step])
    assert read_scalars(RUN) == {"a": points(5)}


def test_full_disk_warns_once_and_the_job_goes_on(bad_disk):
    with SummaryWriter(RUN) as writer, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        bad_disk.fill()
        for step in range(100):
            log(writer, [step])
            writer.flush()
        wait_until(lambda: writer.flush() or caught, "the warning")
        assert read_scalars(RUN) == {}
        bad_disk.heal()
        writer.flush(wait=True)
    assert [warning.category for warning in caught] == [TfeventdWarning]
    assert "No space left on device" in str(caught[0].message)
    assert read_scalars(RUN) == {"a": points(100)}


def test_deleted_folder_comes_back_with_a_warning(daemon):
    with pytest.warns(TfeventdWarning, match="deleted|removed"), SummaryWriter(RUN) as writer:
        shutil.rmtree(RUN)
        log(writer, range(3))
        wait_until(lambda: read_scalars(RUN) == {"a": points(3)}, "the events", timeout=10)


@pytest.mark.filterwarnings("ignore::tfeventd.TfeventdWarning")
def test_no_call_waits_for_a_stalled_disk(bad_disk):
    with SummaryWriter(RUN) as writer:
        bad_disk.stall()
        for step in range(1000):
            log(writer, [step])
            writer.flush()
        assert read_scalars(RUN) == {}
        bad_disk.heal()
    assert read_scalars(RUN) == {"a": points(1000)}


def test_writers_cost_no_thread_or_descriptor(start_daemon):
    daemon = start_daemon(wrapper=["prlimit", "--nofile=1024"])
    script = """
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
        writers = [SummaryWriter(f"runs/{i}") for i in range(2000)]
        for i, w in enumerate(writers):
            w.add_scalar("a", i, i)
        for w in writers:
            w.flush(wait=True)
        print(flush=True)
        input()
    """
    with started_job(script, env=os.environ | daemon.client_env) as job:
        assert job.stdout.readline() == "\n", job.stderr.read()
        assert len(os.listdir(f"/proc/{job.pid}/task")) < 5
        assert len(os.listdir(f"/proc/{job.pid}/fd")) < 20
        assert len(os.listdir(f"/proc/{daemon.pid}/task")) < 100
        assert len(os.listdir(f"/proc/{daemon.pid}/fd")) < 1024
    table = tfeventd.read("runs")
    assert dict(zip(table["run"], table["value"], strict=True)) == {str(i): i for i in range(2000)}


def test_records_after_zero_bytes_are_recovered(daemon):
    with SummaryWriter(RUN) as writer:
        log(writer, range(2))
        writer.flush(wait=True)
        [file] = event_files(RUN)
        offset = file.stat().st_size
        log(writer, range(2, 4))
    damaged = Path("events.out.tfevents.damaged")
    damaged.write_bytes(file.read_bytes()[:offset] + bytes(4096) + file.read_bytes()[offset:])

    with pytest.warns(TfeventdWarning, match=str(offset)):
        assert tfeventd.read(damaged)["step"] == [0, 1, 2, 3]
    verified = run("tfeventctl", "verify", damaged, check=False)
    assert verified.returncode != 0 and str(offset) in verified.stdout + verified.stderr
    exported = run("tfeventctl", "export", damaged, "--format", "jsonl", check=False)
    assert len(exported.stdout.splitlines()) == 4 and str(offset) in exported.stderr
    assert str(offset) in run("tfeventctl", "import", damaged, "--run", "back", check=False).stderr
    assert read_scalars(daemon.logdir / "back") == {"a": points(4)}
