"""What stands in for a container, and for its disk."""

import os
import subprocess
from pathlib import Path

from harness.build import BUILD

AS_ROOT = ["--map-root-user"] if os.geteuid() else []
CONTAINER = ["unshare", "--pid", "--fork", "--kill-child", *AS_ROOT]
IN_SHELL = ["sh", "-c", '"$@"; exit', "sh"]
# scripts/check-clusters asks for more.
DEATHS = int(os.environ.get("DEATHS", "6"))
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

# The variables of a job whose private daemon obeys bad_disk.cc.
SPOILT = {"LD_PRELOAD": str(BUILD / "lib/libbad_disk.so")}
SLOW = {**SPOILT, "SLOW_WRITE_MS": "40"}


def child_of(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0])


def has_nodes_ipc():
    return os.readlink("/proc/self/ns/ipc") == "ipc:[4026531839]"


def is_on_the_node():
    """False where the tests run in a container themselves."""
    mounts = [Path(f"/proc/{each}/mountinfo").read_text().splitlines() for each in ("self", 1)]
    own, inits = ({line.split()[0] for line in lines} for lines in mounts)
    return os.readlink("/proc/self/ns/pid") == "pid:[4026531836]" and own <= inits
