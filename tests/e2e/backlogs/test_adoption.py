"""A backlog outlives its job and its private daemon."""

import contextlib
import os
import shutil
import signal

import pytest
from machine import held_up, logged

from harness.bucket_mount import bucket_mount
from harness.build import run
from harness.events import death_marks, read_steps
from harness.job import Job
from harness.volume import Volume
from harness.waiting import wait_until

ALL = logged(0.5, 0, 5100)


def stuck_job(machine, folder="disk/run"):
    """It has logged ALL, and most of that waits for the disk."""
    job = machine.job(f"directory {folder}", "log 100", "flush")
    machine.disk.fill()
    job.do("log 5000")
    return held_up(job)


def next_job(machine, login=1):
    machine.job("directory other", "log 1", "close", login=login).finish()


@pytest.mark.parametrize("order", ["together", "job first", "daemon first", "daemon gives up"])
def test_the_next_daemon_stores_what_waited_for_a_full_disk(machine, order):
    job = stuck_job(machine)
    if order == "daemon first":
        (first,) = machine.logins[0].pids()
        machine.logins[0].kill()
        wait_until(lambda: set(machine.logins[0].pids()) - {first})
    if order == "job first":
        job.kill()
        machine.logins[0].kill()
    else:
        machine.kill_both(job)
    if order == "daemon gives up":
        next_job(machine)
        (daemon,) = machine.logins[1].pids()
        os.kill(daemon, signal.SIGTERM)
        wait_until(lambda: "events wait in shared memory" in machine.log())
        wait_until(lambda: machine.waiting()[0]["state"] == "waiting")
        assert "are lost" not in machine.log()

    (left,) = machine.waiting()
    assert left["events"] == len(ALL) - len(machine.points("run"))
    assert left["directory"] == str(machine.disk.path / "run")
    assert f"{left['events']}  " in machine.status()
    assert [ring.stat().st_mode & 0o777 for ring in machine.rings()] == [0o600]
    machine.disk.free()
    next_job(machine)
    machine.await_stored()
    assert machine.points("run") == ALL
    assert len(death_marks(machine.disk.view / "run")) == 1


def test_a_kill_of_both_on_a_healthy_disk_loses_nothing(machine):
    job = machine.job("directory disk/run", "log 1", "flush")
    os.kill(machine.logins[0].pids()[0], signal.SIGSTOP)
    job.do("log 5099")
    machine.kill_both(job)
    machine.job("directory disk/run", "value 2", "step 5000", "log 10", "close").finish()
    assert machine.points("run") == ALL + logged(2, 5000, 5010)


def test_nothing_is_left_of_jobs_without_a_backlog(machine):
    machine.job("directory a", "log 10", "close").finish()
    machine.job("directory b", "log 10").finish()
    assert machine.rings() == []
    machine.kill_both(machine.job("directory c", "log 10", "flush"))
    assert machine.waiting() == []
    next_job(machine)
    machine.await_stored()
    assert machine.log() == ""


def test_a_link_that_is_pointed_elsewhere_takes_no_events_along(machine):
    for name in ("meant", "elsewhere"):
        (machine.disk.view / name).mkdir()
    link = machine.folder / "link"
    link.symlink_to("disk/meant")
    machine.kill_both(stuck_job(machine, "link/run"))
    link.unlink()
    link.symlink_to("disk/elsewhere")
    machine.disk.free()
    next_job(machine)
    machine.await_stored()
    assert machine.points("meant/run") == ALL
    assert list((machine.disk.view / "elsewhere").iterdir()) == []


def test_a_folder_that_was_never_made_is_made(machine):
    job = machine.job("lazy disk/new/run")
    os.kill(machine.logins[0].pids()[0], signal.SIGSTOP)
    job.do("log 5100")
    machine.kill_both(job)
    next_job(machine)
    machine.await_stored()
    assert machine.points("new/run") == ALL


@pytest.mark.parametrize("other", ["nothing", "another disk", "a copy on the same disk"])
def test_a_daemon_that_sees_other_folders_there_leaves_the_backlog_alone(machine, other):
    machine.kill_both(stuck_job(machine))
    machine.disk.free()
    shutil.copytree(machine.disk.view / "run", machine.disk.view / "copy/run")
    disk = machine.disk.path
    change = {
        "nothing": f"umount --lazy {disk}",
        "another disk": f"mount -t tmpfs tmpfs {disk}",
        "a copy on the same disk": f"mount --bind {disk}/copy {disk}",
    }[other]
    container = container_that(change)
    # A flush waits for every backlog that may be this run's.
    job = machine.job("directory disk/run", "value 2", "log 1", "flush", wrapper=container)
    seen = machine.folder.joinpath(f"/proc/{job.process.pid}/root{disk}/run")
    assert len(read_steps(seen)) <= len(machine.points("run")) + 1
    wait_until(lambda: machine.waiting()[0]["state"] == "waiting")

    next_job(machine)
    wait_until(lambda: machine.points("run") == ALL)


def container_that(change):
    return ["unshare", "--mount", "sh", "-c", f'{change} && exec "$@"', "sh"]


@pytest.mark.parametrize("has_a_file", [False, True])
def test_a_daemon_that_may_not_write_there_leaves_the_backlog_alone(machine, has_a_file):
    job = machine.job("directory disk/run" if has_a_file else "lazy disk/run")
    os.kill(machine.logins[0].pids()[0], signal.SIGSTOP)
    job.do("log 5100")
    machine.kill_both(job)
    read_only = container_that(f"mount -o remount,bind,ro {machine.disk.path}")
    machine.job("directory other", "log 1", "flush", wrapper=read_only)
    wait_until(lambda: machine.waiting()[0]["state"] == "waiting")
    next_job(machine)
    wait_until(lambda: machine.points("run") == ALL)


def test_an_empty_ring_of_another_container_is_removed(machine):
    own_disk = container_that(f"mount -t tmpfs tmpfs {machine.disk.path}")
    machine.kill_both(machine.job("directory disk/run", "log 10", "flush", wrapper=own_disk))
    assert len(machine.rings()) == 1
    next_job(machine)
    machine.await_stored()


@pytest.mark.root
def test_a_bucket_that_is_mounted_again_is_the_same(machine, tmp_path_factory):
    def job(*commands):
        started = Job(machine.env())
        started.do(*commands)
        return started

    folder = tmp_path_factory.mktemp("bucket")
    with bucket_mount(folder) as first:
        killed = job(f"directory {first.path}/run", "log 100", "sync")
        os.kill(machine.logins[0].pids()[0], signal.SIGSTOP)
        killed.do("log 5000")
        machine.kill_both(killed)
    first.path.rmdir()
    first.store.rename(folder / "kept")
    other = Volume(folder / "takes the device number", 4096)
    with contextlib.closing(other), bucket_mount(folder) as second:
        shutil.copytree(folder / "kept", second.store, dirs_exist_ok=True)
        job(f"directory {folder}/other", "close").finish()
        machine.await_stored()
        assert read_steps(second.store / "run") == list(range(5100))


@pytest.mark.parametrize("damage", ["emptied", "cut", "header", "frames"])
def test_a_damaged_ring_is_named_and_stops_no_daemon(machine, damage):
    machine.kill_both(stuck_job(machine))
    machine.disk.free()
    (ring,) = machine.rings()
    with ring.open("r+b") as file:
        if damage in ("emptied", "cut"):
            file.truncate(0 if damage == "emptied" else 300_000)
        else:
            file.seek(0 if damage == "header" else 8192)
            file.write(b"\xff" * 500_000)
    if damage != "frames":
        assert machine.waiting()[0]["state"].startswith("damaged: ")
    next_job(machine)
    machine.await_stored()
    assert "left behind is damaged" in machine.log()
    assert read_steps(machine.folder / "other") == [0]


@pytest.mark.root
def test_another_users_ring_is_not_read(machine):
    machine.kill_both(stuck_job(machine))
    machine.disk.free()
    before = machine.points("run")
    os.chown(machine.rings()[0], 12345, 12345)
    machine.job("directory disk/run", "flush", "close").finish()
    assert machine.waiting() == []
    assert (machine.points("run"), len(machine.rings())) == (before, 1)


def test_a_relative_folder_for_rings_is_refused(machine):
    assert 'TFEVENTD_SHM is "shm"' in machine.job(TFEVENTD_SHM="shm").refusal("directory run")


@pytest.mark.root
def test_a_daemon_that_gives_up_counts_what_only_its_memory_held(machine, start_daemon):
    daemon = start_daemon("drain_timeout_seconds = 0.1")
    with bucket_mount(machine.folder) as bucket, contextlib.closing(Job(daemon.client_env)) as job:
        job.do(f"directory {bucket.path}/run", "log 20", "flush")
        (bucket.store / "quota").touch()
        assert "quota" in job.refusal("close")
        daemon.process.terminate()
        assert daemon.process.wait(60) == 1
    assert "20 events are lost" in daemon.log


@pytest.mark.parametrize("state", ["small and full", "missing", "on a disk"])
def test_a_job_logs_without_shared_memory(machine, state):
    wrapper, folder = [], machine.folder / "shm"
    if state != "missing":
        folder.mkdir()
    if state == "small and full":
        fill = f"mount -t tmpfs -o size=64m tmpfs {folder}; cat /dev/zero >{folder}/x 2>&-"
        wrapper = ["unshare", "--mount", "sh", "-c", f'{fill}; exec "$@"', "sh"]
    commands = ("directory disk/run", "log 5100", "graph 5000000", "close")
    assert machine.job(*commands, wrapper=wrapper, TFEVENTD_SHM=str(folder)).finish() == ""
    assert machine.points("run") == ALL


@pytest.mark.parametrize(
    "need", [["graph 5000000"], ["directory disk/other"] * 40], ids=["event", "runs"]
)
def test_a_ring_leaves_shared_memory_that_fills_up(machine, need):
    folder = machine.folder / "shm"
    folder.mkdir()
    run(*machine.disk.wrapper, "mount", "-t", "tmpfs", "-o", "size=1g", "tmpfs", folder)
    view = machine.disk.view.with_name("shm")
    job = machine.job("directory disk/run", "log 100", TFEVENTD_SHM=str(folder))
    (ring,) = view.iterdir()
    size = f"remount,size={ring.stat().st_blocks * 512}"
    run(*machine.disk.wrapper, "mount", "--options-mode=ignore", "-o", size, "tmpfs", folder)
    job.do(*need, "log 1", "flush")
    assert list(view.iterdir()) == []
    job.do("close")
    assert job.finish() == ""
    assert machine.points("run") == logged(0.5, 0, 101)
    assert death_marks(machine.disk.view / "run") == []
