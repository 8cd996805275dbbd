"""The daemon as a process, with a socket and a log directory of its own."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.build import program
from harness.waiting import wait_until


class Daemon:
    """Starts at once; start() again after stop() or kill() uses the same socket and folders.

    `config` is the text of a config file, `env` is added to the daemon's environment, and `wrapper`
    is a command that execs the daemon, such as ["prlimit", "--nofile=1024"]. With `user`, it runs
    under that id and the group of the same number, and others can reach its socket.
    """

    def __init__(
        self,
        logdir: Path,
        config: str | None = None,
        *,
        env: Mapping[str, str] | None = None,
        args: Sequence[str] = (),
        wrapper: Sequence[str] = (),
        executable: Path | None = None,
        user: int | None = None,
    ) -> None:
        self._command = [*wrapper, str(executable or program("tfeventd")), *args]
        # A socket's path has at most 107 bytes, which a test's own folder can exceed.
        self._folder = Path(tempfile.mkdtemp(prefix="tfeventd-"))
        self.config_file = self._folder / "config.toml"
        if user is not None:
            os.chown(self._folder, user, user)
            self._folder.chmod(0o755)
            self._command[:0] = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
        self.logdir = logdir
        self.socket = self._folder / "socket"
        self.client_env = {"TFEVENTD_SOCKET": str(self.socket)}
        self._env = dict(env or {})
        self._command += ["--socket", str(self.socket), "--logdir", str(logdir)]
        if config is not None:
            self.config_file.write_text(config)
            self._command += ["--config", str(self.config_file)]
        try:
            self.start()
        except BaseException:
            self.close()
            raise

    def start(self) -> None:
        with (self._folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                self._command,
                env={**os.environ, **self._env},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        wait_until(self._accepts, "the daemon's socket")

    def _accepts(self) -> bool:
        status = self.process.poll()
        assert status is None, f"the daemon exited with {status}:\n{self.log}"
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0

    @property
    def pid(self) -> int:
        return self.process.pid

    @property
    def log(self) -> str:
        """All that the daemon has printed, over all of its starts."""
        return (self._folder / "log").read_text(errors="backslashreplace")

    def cpu_seconds(self) -> float:
        """User and system time of all threads, from the clock that clock_getcpuclockid() names."""
        return time.clock_gettime((~self.pid << 3) | 2)

    def stop(self, signal_number: int = signal.SIGTERM) -> int:
        """Signals the daemon and returns its exit status."""
        self.process.send_signal(signal_number)
        return self.process.wait(timeout=60)

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def close(self) -> None:
        if hasattr(self, "process"):
            self.kill()
        shutil.rmtree(self._folder)
