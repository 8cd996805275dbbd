"""Jobs come and go on one daemon, whose memory and descriptors must stay flat."""

import argparse
import random
import shutil
import statistics
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

from harness.daemon import Daemon
from harness.job import Job
from rows.idle import status_field

JOBS_AT_ONCE = 8
JOBS_A_SECOND = 5
PARTS = 6


def start_job(daemon: Daemon, name: str, chance: random.Random) -> Job:
    job = Job(daemon.client_env)
    assert "leaves the log directory" in job.refusal("run ../refused")
    job.do(f"run {name}", f"log {chance.randrange(10_000)}", "side notes")
    if chance.random() < 0.2:
        job.do(f"graph {chance.randrange(2_000_000)}")
    return job


def soak(daemon: Daemon, seconds: float) -> list[tuple[float, int, int]]:
    """Resident MB, descriptors and threads, once for each job. Half of the jobs are killed."""
    chance = random.Random(1)
    process = Path(f"/proc/{daemon.pid}")
    jobs: deque[Job] = deque()
    samples: list[tuple[float, int, int]] = []
    began = time.monotonic()
    try:
        while time.monotonic() - began < seconds:
            number = len(samples)
            jobs.append(start_job(daemon, f"{number // 500}/{number}", chance))
            if len(jobs) > JOBS_AT_ONCE:
                jobs[0].do("log 100", *(["close"] if chance.random() < 0.5 else []))
                jobs.popleft().close()
            shutil.rmtree(daemon.logdir / str(number // 500 - 2), ignore_errors=True)
            resident = status_field(process, "VmRSS") * 1024e-6
            descriptors = len(list((process / "fd").iterdir()))
            samples.append((resident, descriptors, status_field(process, "Threads")))
            time.sleep(max(0, began + len(samples) / JOBS_A_SECOND - time.monotonic()))
    finally:
        for job in jobs:
            job.close()
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    minutes = parser.parse_args().minutes
    with tempfile.TemporaryDirectory(prefix="tfeventd-soak-") as logdir:
        daemon = Daemon(Path(logdir))
        try:
            samples = soak(daemon, minutes * 60)
            assert daemon.stop() == 0, daemon.log
        finally:
            daemon.close()

    print(f"{len(samples)} jobs. Medians of each sixth of {minutes:g} minutes:")
    size = len(samples) // PARTS
    parts = [
        [statistics.median(column) for column in zip(*samples[at : at + size], strict=True)]
        for at in range(0, PARTS * size, size)
    ]
    for resident, descriptors, threads in parts:
        print(f"{resident:6.1f} MB {descriptors:5.0f} descriptors {threads:4.0f} threads")
    # The first part is left out: caches fill during it.
    if any(last > 1.1 * early + 2 for early, last in zip(parts[1], parts[-1], strict=True)):
        sys.exit("not flat")


if __name__ == "__main__":
    main()
