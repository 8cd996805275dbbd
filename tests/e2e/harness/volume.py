"""A real file system that a test may fill and remount."""

import contextlib
import os
import subprocess
from pathlib import Path

from harness.build import run

# In a chroot "/" may be no mount point. Then it cannot be made private, and the mount may show
# outside until the last line removes it.
_HOLD = """
mount --make-rprivate / 2>/dev/null
mount -t tmpfs -o "size=$1" tmpfs "$2" || exit
echo mounted
read -r _
umount --lazy "$2"
"""


class Volume:
    """A tmpfs at `path`, in a mount namespace of its own.

    A command after `wrapper` sees it there; the test sees it at `view`.
    """

    def __init__(self, path: Path, size: int) -> None:
        path.mkdir()
        self.path = path
        is_root = os.geteuid() == 0
        unshare = ["unshare", "--mount", "--propagation=unchanged"]
        unshare += [] if is_root else ["--map-root-user"]
        self._holder = subprocess.Popen(
            [*unshare, "sh", "-c", _HOLD, "sh", str(size), str(path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert self._holder.stdout is not None
        if (said := self._holder.stdout.readline()) != "mounted\n":
            self.close()
            raise AssertionError(f"this test needs CAP_SYS_ADMIN or user namespaces: {said}")
        self.view = Path(f"/proc/{self._holder.pid}/root{path}")
        self.wrapper = ["nsenter", f"--target={self._holder.pid}", "--mount", "--root", "--wd"]
        self.wrapper += [] if is_root else ["--user", "--preserve-credentials"]

    def fill(self) -> None:
        """A file that is open may still use up its last page."""
        with (self.view / "filler").open("ab", buffering=0) as filler, contextlib.suppress(OSError):
            while True:
                filler.write(bytes(1 << 20))

    def free(self) -> None:
        (self.view / "filler").unlink(missing_ok=True)

    def remount(self, mode: str) -> bool:
        """As "ro" or "rw". The first fails while a file is open for writing."""
        command = ["mount", "--options-mode=ignore", "-o", f"remount,{mode}", "tmpfs", self.path]
        return run(*self.wrapper, *command, check=False).returncode == 0

    def close(self) -> None:
        self._holder.communicate(timeout=60)
