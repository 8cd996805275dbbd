"""The daemon under a service manager, by the real protocol."""

import fcntl
import os
import signal
import socket
import subprocess
from contextlib import closing

import pytest

from harness.build import program
from harness.job import steps_in
from harness.raw_client import RawClient, RawRing, request
from harness.waiting import freeze, wait_until


@pytest.mark.system
def test_the_first_job_starts_the_daemon_through_systemds_own_activator(short_folder, start_job):
    path = short_folder / "socket"
    command = ["systemd-socket-activate", "-l", path, program("tfeventd")]
    unused = short_folder / "unused"
    with subprocess.Popen([*command, "--logdir", short_folder, "--socket", unused]) as activator:
        try:
            wait_until(path.exists)
            start_job(path).do("run r", "log 10", "close")
        finally:
            activator.terminate()
    assert activator.returncode == 0
    assert steps_in(short_folder / "r") == list(range(10))
    assert path.exists(), "the socket is the manager's"
    assert not unused.exists()


def test_events_survive_the_death_of_job_and_daemon_together(manager, start_job):
    manager.start()
    job = start_job(manager.socket)
    job.do("run r", "log 100", "flush")
    freeze(manager.pid)
    job.do("log 5000", "graph 3000000", "log 100")
    job.kill()
    manager.stop(signal.SIGKILL)
    assert len(steps_in(manager.logdir / "r")) == 100

    manager.start()
    wait_until(lambda: not manager.store, "the drained ring to leave the store")
    assert steps_in(manager.logdir / "r") == list(range(5200))


def test_a_job_that_dies_before_it_reconnects_loses_nothing(manager, start_job):
    manager.start()
    job = start_job(manager.socket)
    job.do("run r", "log 10")
    assert manager.stop() == 0
    job.do("log 10")
    freeze(job.process.pid)
    manager.start()
    start_job(manager.socket).do("run other", "close")
    job.kill()
    wait_until(lambda: not manager.store, "the drained ring to leave the store")
    assert steps_in(manager.logdir / "r") == list(range(20))


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_restarts_under_a_running_job_lose_and_double_nothing(manager, start_job, how):
    manager.start()
    job = start_job(manager.socket)
    job.do("run r")
    for _ in range(5):
        job.do("log 5000")
        manager.stop(how)
        job.do("log 5000")
        manager.start()
        assert len(manager.store) == 1
    job.do("close")
    assert steps_in(manager.logdir / "r") == list(range(50_000))
    wait_until(lambda: not manager.store, "the closed ring to leave the store")
    assert manager.count("STOPPING") == (5 if how == signal.SIGTERM else 0)


def test_a_job_that_arrives_as_the_daemon_stops_is_not_taken_for_dead(manager):
    manager.start()
    freeze(manager.pid)
    os.kill(manager.pid, signal.SIGTERM)
    with closing(RawRing()) as ring, closing(RawClient(manager.socket, greet=False)) as client:
        fcntl.lockf(ring.descriptor, fcntl.LOCK_EX, 1)  # As a job does, to show that it lives.
        ring.publish(request(run=1, open={"name": b"r"}))
        client.send(request(hello={"version": 1}))
        socket.send_fds(client.socket, [request(attach={})], [ring.descriptor])
        assert manager.stop(signal.SIGCONT) == 0
        assert (manager.count("FDSTORE"), manager.count("FDSTOREREMOVE")) == (1, 0)


def test_the_watchdog_is_fed_while_a_run_is_held_up(manager, start_job):
    manager.config_file.write_text('min_free_bytes = "1000 TiB"')
    manager.start({"WATCHDOG_USEC": "100000"})
    job = start_job(manager.socket)
    job.do("run r", "log 1")
    wait_until(lambda: "min_free_bytes" in job.warnings)
    fed = manager.count("WATCHDOG")
    wait_until(lambda: manager.count("WATCHDOG") > fed + 5)


def reload(manager, config):
    ready = manager.count("READY")
    manager.config_file.write_text(config)
    os.kill(manager.pid, signal.SIGHUP)
    wait_until(lambda: manager.count("READY") > ready)


def test_a_reload_applies_a_good_config_and_keeps_the_old_one_after_a_bad(manager, start_job):
    manager.start()
    job = start_job(manager.socket)
    job.do("run a/b/c")

    reload(manager, 'max_run_name_levels = 2\nqueue_bytes = "2 MiB"')
    assert "max_run_name_levels" in job.refusal("run a/b/d")
    wait_until(lambda: "queue_bytes changes only when the daemon is restarted" in manager.log)

    reload(manager, "max_run_name_levels = 9\nnonsense = 1")
    assert "max_run_name_levels" in job.refusal("run a/b/d")
    wait_until(lambda: "config.toml:2: nonsense: unknown key" in manager.log)
    assert manager.count("RELOADING") == 2


def test_events_that_wait_at_the_floor_are_written_once_it_is_lowered(manager, start_job):
    manager.config_file.write_text('min_free_bytes = "1000 TiB"')
    manager.start()
    job = start_job(manager.socket)
    job.do("run r", "log 100")
    wait_until(lambda: "min_free_bytes" in job.warnings)
    assert not manager.logdir.exists()
    reload(manager, 'min_free_bytes = "1 MiB"')
    job.do("close")
    assert steps_in(manager.logdir / "r") == list(range(100))


def test_a_restart_does_not_wait_for_a_run_that_is_held_up(manager, start_job):
    manager.config_file.write_text('min_free_bytes = "1000 TiB"\ndrain_timeout_seconds = 600')
    manager.start()
    job = start_job(manager.socket)
    job.do("run r", "log 100")
    wait_until(lambda: "min_free_bytes" in job.warnings)
    job.kill()
    assert manager.stop() == 1
    assert "giving up after 1 s without progress: 100 events are unwritten" in manager.log

    manager.config_file.write_text("")
    manager.start()
    wait_until(lambda: not manager.store, "the drained ring to leave the store")
    assert steps_in(manager.logdir / "r") == list(range(100))
