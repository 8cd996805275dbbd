"""A node with private daemons and no systemd, a disk that can be filled, and a healthy one."""

import contextlib
import json
import os
import signal

from harness.build import program, run
from harness.events import read_scalars
from harness.job import Job
from harness.private_daemons import PrivateDaemons
from harness.volume import Volume
from harness.waiting import wait_until


class Machine:
    """Jobs see the small disk at `disk.path`. Those of different `login`s share no daemon."""

    def __init__(self, folder, shm, disk_bytes=16 << 20):
        self._cleanup = contextlib.ExitStack()
        self.folder, self.shm = folder, shm
        self.disk = self._closing(Volume(folder / "disk", disk_bytes))
        self.logins = [self._cleanup.enter_context(PrivateDaemons()) for _ in range(2)]

    def _closing(self, thing):
        return self._cleanup.enter_context(contextlib.closing(thing))

    def env(self, login=0):
        return {"XDG_RUNTIME_DIR": str(self.logins[login].folder)}

    def job(self, *commands, login=0, wrapper=(), **env):
        """Its working directory is `folder`, where "disk" is the small disk."""
        wrapper = [*self.disk.wrapper, *wrapper, "env", f"--chdir={self.folder}"]
        job = self._closing(Job({**self.env(login), **env}, wrapper))
        if commands:
            job.do(*commands)
        return job

    def kill_both(self, job, login=0):
        """The job cannot start another daemon in between."""
        os.kill(job.process.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, job.process.pid, os.WSTOPPED)
        self.logins[login].kill()
        job.close()

    def rings(self):
        return sorted(self.shm.glob("tfeventd-ring-*"))

    def await_stored(self):
        wait_until(lambda: not self.rings(), f"the rings to go: {self.log()}")

    def points(self, run_name):
        """Of a run on the small disk, in the order of its files."""
        return read_scalars(self.disk.view / run_name).get("loss", [])

    def status(self, *flags, check=True):
        command = [*self.disk.wrapper, program("tfeventctl"), "status", "--private", *flags]
        return run(*command, env=self.env(), check=check).stdout

    def waiting(self):
        return json.loads(self.status("--json", check=False) or '{"waiting": []}')["waiting"]

    def log(self):
        return "".join(login.log() for login in self.logins)

    def close(self):
        self._cleanup.close()


def logged(value, first, end):
    return [(step, value) for step in range(first, end)]


def held_up(job):
    wait_until(lambda: "held up" in job.warnings, "the job to be warned")
    return job
