"""The private daemons that jobs start under one XDG_RUNTIME_DIR."""

import contextlib
import os
import select
import shutil
import signal
import socket
import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def own_shared_memory() -> Iterator[Path]:
    """For TFEVENTD_SHM, so that no daemon adopts the backlogs of others."""
    with tempfile.TemporaryDirectory(prefix="tfeventd-test-", dir="/dev/shm") as folder:
        os.chmod(folder, 0o1777)
        yield Path(folder)


class PrivateDaemons:
    """Give `folder` to the jobs as XDG_RUNTIME_DIR. Its daemons end with the `with` block."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="tfeventd-"))

    def pids(self) -> list[int]:
        """Of those that listen."""
        found = []
        for path in filter(Path.is_socket, self.folder.rglob("*")):
            with socket.socket(socket.AF_UNIX) as probe:
                if probe.connect_ex(str(path)) == 0:
                    credentials = probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
                    found.append(struct.unpack("3i", credentials)[0])
        return found

    def kill(self) -> None:
        """Returns once they have ended."""
        for pid in self.pids():
            with contextlib.suppress(ProcessLookupError), open(os.pidfd_open(pid)) as process:
                os.kill(pid, signal.SIGKILL)
                select.select([process], [], [], 60)

    def log(self) -> str:
        return "".join(path.read_text() for path in self.folder.rglob("*.log"))

    def __enter__(self) -> "PrivateDaemons":
        return self

    def __exit__(self, *exception: object) -> None:
        for pid in self.pids():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        shutil.rmtree(self.folder, ignore_errors=True)
