"""A C++ job that does as it is told; tests/client/scripted_job.cc has the commands."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.build import program


class JobError(Exception):
    """What the client library threw."""


class Job:
    """`env` is added to the environment, and `wrapper` is a command that execs the job."""

    def __init__(
        self, env: Mapping[str, str], wrapper: Sequence[object] = (), cwd: Path | None = None
    ) -> None:
        self.process = subprocess.Popen(
            [*map(str, wrapper), str(program("scripted_job"))],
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

    def finish(self) -> str:
        """Lets it end, and returns its warnings once nothing holds its output open any more."""
        warnings = self.process.communicate(timeout=60)[1]
        assert self.process.returncode == 0, warnings
        return warnings

    def close(self) -> None:
        self.process.kill()
        self.process.__exit__(None, None, None)


def peak_memory(pid: int) -> int:
    """The most bytes that a process has had resident."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024
