"""What a dead job's backlog may not do to its run, and whom it holds up."""

import contextlib
import os
import platform
import shutil
import signal
from pathlib import Path

import pytest
from machine import held_up, logged

import tfeventd
from harness.bucket_mount import bucket_mount
from harness.events import read_steps
from harness.job import Job, JobError
from harness.waiting import wait_until

# The numbers of futex, epoll_wait or epoll_pwait, and restart_syscall.
WAITS = {"x86_64": {"202", "232", "219"}, "aarch64": {"98", "22", "128"}}[platform.machine()]


def stop_between_tries(daemon):
    os.kill(daemon, signal.SIGSTOP)
    threads = list(Path(f"/proc/{daemon}/task").iterdir())
    with contextlib.suppress(OSError):
        wait_until(lambda: all("(stopped)" in (each / "status").read_text() for each in threads))
        if all((each / "syscall").read_text().split()[0] in WAITS for each in threads):
            return True
    os.kill(daemon, signal.SIGCONT)
    return False


def dead_job(machine, stored):
    """It has logged 1,000 steps, of which the disk took about `stored`. Its daemon stands still."""
    if not stored:
        machine.disk.fill()
    job = machine.job("directory disk/run", "value 1", f"log {stored}")
    if stored:
        job.do("flush")
    machine.disk.fill()
    job.do(f"log {1000 - stored}")
    held_up(job)
    (daemon,) = machine.logins[0].pids()
    wait_until(lambda: stop_between_tries(daemon))
    job.kill()
    return daemon


@pytest.mark.filterwarnings("ignore:.*the last record is cut short")
@pytest.mark.parametrize("stored", [0, 200])
@pytest.mark.parametrize("daemon_dies", [False, True])
def test_a_late_backlog_hides_no_later_job(machine, start_tensorboard, stored, daemon_dies):
    daemon = dead_job(machine, stored)
    machine.disk.free()
    machine.job("directory disk/run", "value 2", "step 100", "log 2900", "close", login=1).finish()
    os.kill(daemon, signal.SIGKILL if daemon_dies else signal.SIGCONT)
    machine.await_stored()

    assert machine.points("run") == logged(1, 0, 1000) + logged(2, 100, 3000)
    shown = logged(1, 0, 100) + logged(2, 100, 3000)
    shutil.copytree(machine.disk.view / "run", machine.folder / "logs/run")
    curve = tfeventd.read(machine.folder / "logs/run")
    assert list(zip(curve["step"], curve["value"], strict=True)) == shown
    if stored and not daemon_dies:
        assert start_tensorboard(machine.folder / "logs").scalars("run", "loss", 3000) == shown


def test_a_successor_that_waits_for_a_backlog_makes_its_file_afterwards(machine):
    """A loader that is running never goes back to an earlier file."""
    os.kill(dead_job(machine, 200), signal.SIGCONT)
    before = set((machine.disk.view / "run").glob("*tfevents*"))
    successor = held_up(machine.job("directory disk/run", "value 2", "step 100", "log 10"))
    assert set((machine.disk.view / "run").glob("*tfevents*")) == before
    machine.disk.free()
    successor.do("close")
    assert machine.points("run") == logged(1, 0, 1000) + logged(2, 100, 110)


@pytest.mark.parametrize("stored", [0, 200])
@pytest.mark.parametrize("daemon_dies", [False, True])
@pytest.mark.parametrize("made_again", [False, True])
def test_a_dead_jobs_deleted_run_stays_deleted(machine, stored, daemon_dies, made_again):
    daemon = dead_job(machine, stored)
    unwritten = 1000 - len(machine.points("run"))
    shutil.rmtree(machine.disk.view / "run")
    machine.disk.free()
    fresh = "disk/run" if made_again else "disk/fresh"
    machine.job(f"directory {fresh}", "value 2", "log 100", "close", login=1).finish()
    os.kill(daemon, signal.SIGKILL if daemon_dies else signal.SIGCONT)
    machine.await_stored()
    assert [path.name for path in machine.disk.view.iterdir()] == [fresh.removeprefix("disk/")]
    assert machine.points(fresh.removeprefix("disk/")) == logged(2, 0, 100)
    wait_until(lambda: f"{unwritten} events are dropped" in machine.log())


def test_neither_a_new_sub_run_nor_the_mark_of_a_death_brings_a_run_back(machine):
    idle = machine.job("directory disk/idle", "log 1", "flush")
    job = machine.job("directory disk/run", "log 1", "flush")
    machine.disk.fill()
    job.do("log 1000")
    held_up(job).do("directory disk/run/sub", "directory disk/run", "log 10")
    job.kill()
    for name in ("idle", "run"):
        shutil.rmtree(machine.disk.view / name)
    machine.disk.free()
    idle.kill()
    machine.await_stored()
    assert list(machine.disk.view.iterdir()) == []


def end(machine, job, daemon_dies):
    if daemon_dies:
        machine.kill_both(job)
    else:
        job.kill()


def free_the_disk(machine):
    machine.disk.free()
    machine.job("directory other", "close", login=1).finish()
    machine.await_stored()


@pytest.mark.parametrize("daemon_dies", [False, True])
@pytest.mark.parametrize("pending", [["directory disk/run/sub", "last 10"], ["log 10"]], ids=str)
def test_a_deleted_run_stays_deleted_behind_another_that_was_held_up(machine, pending, daemon_dies):
    job = machine.job("directory disk/run", "log 1", "directory disk/kept", "flush")
    machine.disk.fill()
    job.do("last 1000")
    held_up(job).do(*pending)
    end(machine, job, daemon_dies)
    shutil.rmtree(machine.disk.view / "run")
    free_the_disk(machine)
    assert [path.name for path in machine.disk.view.iterdir()] == ["kept"]
    assert machine.points("kept")[:1000] == logged(0.5, 1, 1001)


@pytest.mark.parametrize("daemon_dies", [False, True])
def test_a_successor_that_never_had_a_file_brings_no_run_back(machine, daemon_dies):
    os.kill(dead_job(machine, 200), signal.SIGCONT)
    end(machine, held_up(machine.job("directory disk/run", "log 10")), daemon_dies)
    shutil.rmtree(machine.disk.view / "run")
    free_the_disk(machine)
    assert list(machine.disk.view.iterdir()) == []


@pytest.mark.parametrize("stored", [0, 200])
def test_what_a_close_gave_up_on_hides_no_later_job(machine, stored):
    if not stored:
        machine.disk.fill()
    job = machine.job("directory disk/run", "value 1", f"log {stored}", TFEVENTD_TIMEOUT="1")
    wait_until(lambda: len(machine.points("run")) == stored)
    machine.disk.fill()
    job.do(f"log {1000 - stored}")
    assert "gave up" in held_up(job).refusal("close")
    (daemon,) = machine.logins[0].pids()
    wait_until(lambda: stop_between_tries(daemon))
    machine.disk.free()
    machine.job("directory disk/run", "value 2", "step 100", "log 50", "close", login=1).finish()
    os.kill(daemon, signal.SIGCONT)
    wait_until(lambda: len(machine.points("run")) == 1050)
    assert machine.points("run") == logged(1, 0, 1000) + logged(2, 100, 150)


def test_a_late_embedding_replaces_no_later_one(machine):
    job = machine.job("directory disk/run", "flush")
    machine.disk.fill()
    job.do("log 1000", "step 0", "vectors 3", "vectors 3")
    (daemon,) = machine.logins[0].pids()
    held_up(job)
    wait_until(lambda: stop_between_tries(daemon))
    job.kill()
    machine.disk.free()
    machine.job("directory disk/run", "step 1", "vectors 5", "close", login=1).finish()
    os.kill(daemon, signal.SIGCONT)
    machine.await_stored()
    tensors = sorted((machine.disk.view / "run").glob("*/shared/tensors.tsv"))
    assert [len(each.read_text().splitlines()) for each in tensors] == [3, 5]
    assert (machine.disk.view / "run/projector_config.pbtxt").read_text().count("embeddings") == 2
    assert "a later job's side file" in machine.log()


def test_a_full_disk_holds_up_no_run_on_another(machine):
    (machine.folder / "link").symlink_to("disk")
    machine.disk.fill()
    job = held_up(machine.job("directory link/run", "directory healthy", "log 1000"))
    wait_until(lambda: read_steps(machine.folder / "healthy") == list(range(1000)))
    machine.disk.free()
    job.do("close")
    assert machine.points("run") == logged(0.5, 0, 1000)


@pytest.mark.root
@pytest.mark.parametrize("hangs", ["before the opening", "later"])
def test_a_hung_disk_holds_up_no_run_on_another(machine, hangs):
    job = Job(machine.env())
    with bucket_mount(machine.folder) as bucket:
        if hangs == "later":
            job.do(f"directory {bucket.path}/run")
        os.kill(bucket.server, signal.SIGSTOP)
        try:
            if hangs != "later":
                job.do(f"directory {bucket.path}/run")
            job.do(f"directory {machine.folder}/healthy", "log 1000")
            wait_until(lambda: read_steps(machine.folder / "healthy") == list(range(1000)))
        finally:
            os.kill(bucket.server, signal.SIGCONT)
        job.do("close")
        job.finish()
        assert read_steps(bucket.store / "run") == list(range(1000))


@pytest.mark.parametrize("wait", ["flush", "sync", "close", "exit"])
@pytest.mark.parametrize("daemon_dies", [False, True])
def test_whoever_waits_waits_for_the_ended_workers_too(machine, wait, daemon_dies):
    job = machine.job("directory disk/run", "log 1", "flush")
    machine.disk.fill()
    job.do(*["worker 1000"] * 4)
    if daemon_dies:
        (first,) = machine.logins[0].pids()
        machine.logins[0].kill()
        wait_until(lambda: machine.status(check=False).count("a daemon is trying") == 4)
        assert machine.logins[0].pids() != [first]
    job.tell(wait)
    held_up(job)
    machine.disk.free()
    job.process.wait() if wait == "exit" else job.answer()
    assert sorted(machine.points("run")) == logged(0.5, 0, 4001)


def test_a_wait_for_workers_that_gives_up_says_so(machine):
    job = machine.job("directory disk/run", "log 1", "flush", TFEVENTD_TIMEOUT="0.3")
    machine.disk.fill()
    job.do("worker 1000")
    with pytest.raises(JobError, match=r"ended processes are unwritten.*No space left"):
        job.do("close")
