"""What a daemon costs while its clients log nothing."""

import json
import os
import re
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from harness.build import program, run
from trial import Row, Sample, Trial

CLIENTS = 8


def status_field(folder: Path, name: str) -> int:
    return int(re.findall(rf"^{name}:\s*(\d+)", (folder / "status").read_text(), re.MULTILINE)[0])


def sleeps(process: Path) -> dict[str, int]:
    """How often each thread has gone to sleep."""
    return {
        task.name: status_field(task, "voluntary_ctxt_switches")
        for task in (process / "task").iterdir()
    }


def idle(trial: Trial) -> Sample:
    daemon = trial.daemon()
    process = Path(f"/proc/{daemon.pid}")
    seconds = trial.size(5000, 100) / 1000
    with ExitStack() as clients:
        for _ in range(CLIENTS):
            client = subprocess.Popen(
                [str(program("scalar_bench")), "tfeventd", str(trial.logdir), "idle"],
                env={**os.environ, **daemon.client_env},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
            clients.enter_context(client)
            assert client.stdout and client.stdout.readline() == b"ready\n"
        # The last events still cost some polling and one periodic sync.
        time.sleep(seconds * 1.2)
        before = sleeps(process)
        time.sleep(seconds)
        wake_ups = sum(count - before.get(task, 0) for task, count in sleeps(process).items())
        resident = (status_field(process, "VmRSS") - status_field(process, "RssShmem")) * 1024e-6
        status = run(program("tfeventctl"), "status", "--json", env=daemon.client_env).stdout
    rings = sum(client["ring_bytes"] for client in json.loads(status)["clients"]) * 1e-6
    figures = {"resident": resident, "rings": rings, "wake-ups": wake_ups / seconds}
    return Sample(figures, CLIENTS)


ROWS = [
    Row(
        "idle",
        f"Idle daemon with {CLIENTS} clients",
        {"resident": "MB", "rings": "MB", "wake-ups": "a second"},
        {"tfeventd": idle},
    )
]
