"""The private daemons that jobs start under one XDG_RUNTIME_DIR."""

import contextlib
import os
import shutil
import signal
import socket
import struct
import tempfile
from pathlib import Path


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

    def __enter__(self) -> "PrivateDaemons":
        return self

    def __exit__(self, *exception: object) -> None:
        for pid in self.pids():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        shutil.rmtree(self.folder, ignore_errors=True)
