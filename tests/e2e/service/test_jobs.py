"""Where jobs begin in a run's files, when daemons and jobs are killed."""

import signal

import pytest

from harness.events import story
from harness.raw_client import RawClient, event
from harness.waiting import freeze, wait_until


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_live_job_goes_on_at_the_next_daemon(manager, start_job, how):
    manager.start()
    job = start_job(manager.socket)
    job.do("run r", "log 2", "flush")
    manager.stop(how)
    manager.start()
    job.do("log 1", "close")
    assert story(manager.logdir / "r") == "job 0 1 | 0> 2"


@pytest.mark.parametrize("successor_opens", ["before", "after"])
def test_a_dead_jobs_backlog_continues_it_and_its_successor_begins(
    manager, start_job, successor_opens
):
    manager.start()
    dead, successor = start_job(manager.socket), start_job(manager.socket)
    dead.do("run r", "log 1", "flush")
    freeze(manager.pid)
    dead.do("log 2")
    freeze(dead.process.pid)
    manager.stop(signal.SIGKILL)
    if successor_opens == "before":
        manager.start()
        successor.do("run r")
        dead.kill()
    else:
        dead.kill()
        manager.start()
    wait_until(lambda: "died" in story(manager.logdir / "r"))
    if successor_opens == "after":
        successor.do("run r")
    successor.do("log 1", "close")
    begun_early = " | job |" if successor_opens == "before" else ""
    assert story(manager.logdir / "r") == f"job 0 | 0> 1 2 died{begun_early} job 0"


def test_a_client_without_a_ring_says_that_it_continues(daemon):
    for step, continues in enumerate((False, True, False)):
        client = RawClient(daemon.socket)
        assert client.ask(run=1, open={"name": b"r", "continues": continues}).HasField("done")
        client.send(event(step))
        assert client.ask(run=1, flush={}).HasField("done")
        refused = client.ask(run=2, open={"name": b"r/s", "parent": b"../r"})
        assert "does not lead straight up" in refused.refusal.message
        daemon.kill()
        client.socket.close()
        daemon.start()
    assert story(daemon.logdir / "r") == "job 0 | 0> 1 | job 2"
