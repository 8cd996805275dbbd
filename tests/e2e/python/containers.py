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
