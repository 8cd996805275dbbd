"""A C++ job that does as it is told; tests/client/scripted_job.cc has the commands."""

import os
import re
import select
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.build import program
from harness.events import read_scalars


class JobError(Exception):
    """What the client library threw."""


class Job:
    """`env` is added to the environment, and `wrapper` is a command that execs the job."""

    def __init__(
        self,
        env: Mapping[str, str],
        wrapper: Sequence[object] = (),
        cwd: Path | None = None,
        executable: Path | None = None,
    ) -> None:
        self._warnings = b""
        self.process = subprocess.Popen(
            [*map(str, wrapper), str(executable or program("scripted_job"))],
            env={**os.environ, **env},
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def tell(self, command: str) -> None:
        assert self.process.stdin
        print(command, file=self.process.stdin, flush=True)

    def answer(self) -> int:
        assert self.process.stdout
        word, _, rest = self.process.stdout.readline().partition(" ")
        if word != "ok":
            raise JobError(rest or f"the job has ended: {self.finish()}")
        return int(rest)

    def do(self, *commands: str) -> int:
        """Returns the last one's answer."""
        for command in commands:
            self.tell(command)
            answer = self.answer()
        return answer

    def refusal(self, command: str) -> str:
        """The error of a command that must fail."""
        try:
            self.do(command)
        except JobError as error:
            return str(error)
        raise AssertionError(f"{command!r} did not fail")

    @property
    def warnings(self) -> str:
        """What it has printed to stderr so far."""
        pipe = self.process.stderr
        assert pipe
        readable = select.poll()
        readable.register(pipe, select.POLLIN)
        while readable.poll(0) and (piece := os.read(pipe.fileno(), 65536)):
            self._warnings += piece
        return self._warnings.decode()

    def finish(self) -> str:
        """Lets it end, and returns its warnings once nothing holds its output open any more."""
        warnings = self.warnings + self.process.communicate(timeout=60)[1]
        assert self.process.returncode == 0, warnings
        return warnings

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def close(self) -> None:
        with self.process:
            self.kill()


def steps_in(folder: Path) -> list[int]:
    """The steps that jobs have logged to a run, in the order of the files."""
    return [step for step, _ in read_scalars(folder).get("loss", [])]


def peak_memory(pid: int) -> int:
    """The most bytes that a process has had resident."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024
