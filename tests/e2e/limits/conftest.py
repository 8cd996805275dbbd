import contextlib

import pytest

from harness.events import read_events
from harness.job import Job
from harness.raw_client import RawClient


@pytest.fixture
def keep():
    """keep(thing) returns it, and closes it after the test."""
    with contextlib.ExitStack() as cleanup:
        yield lambda thing: cleanup.enter_context(contextlib.closing(thing))


@pytest.fixture
def connect(keep):
    return lambda daemon, *arguments, **more: keep(RawClient(daemon.socket, *arguments, **more))


@pytest.fixture
def start_job(keep):
    return lambda *arguments, **more: keep(Job(*arguments, **more))


@pytest.fixture
def bystander(start_job):
    """bystander(daemon) opens a run in a job, and returns a check that the job can still log."""

    def start(daemon):
        job = start_job(daemon.client_env)
        job.do("run bystander")
        steps = []

        def goes_on():
            job.do("log 1", "flush")
            steps.append(len(steps))
            assert [event.step for event in read_events(daemon.logdir / "bystander")] == steps

        return goes_on

    return start
