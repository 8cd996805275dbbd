"""service/prompted_job.cc as a process."""

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.events import read_scalars


class PromptedJob:
    def __init__(self, command: Sequence[object], env: Mapping[str, str]) -> None:
        self._errors, self._errors_path = tempfile.mkstemp()
        self.process = subprocess.Popen(
            [str(word) for word in command],
            env={**os.environ, **env},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            text=True,
        )

    def ask(self, line: str) -> str:
        """Returns the job's answer, once its call has returned."""
        assert self.process.stdin
        assert self.process.stdout
        print(line, file=self.process.stdin, flush=True)
        return str(self.process.stdout.readline().rstrip("\n"))

    def do(self, *lines: str) -> None:
        for line in lines:
            answer = self.ask(line)
            assert answer == "ok", f"{line}: {answer}\n{self.warnings}"

    @property
    def warnings(self) -> str:
        return Path(self._errors_path).read_text()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def close(self) -> None:
        with self.process:
            self.kill()
        os.close(self._errors)
        Path(self._errors_path).unlink()


def steps_in(folder: Path) -> list[int]:
    """The steps that prompted jobs have logged to a run, in the order of the files."""
    return [step for step, _ in read_scalars(folder).get("x", [])]
