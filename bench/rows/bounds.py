"""What many runs cost, and what a daemon holds while its disk is stopped."""

import time
from collections.abc import Callable
from contextlib import closing

from harness.daemon import Daemon
from harness.job import Job, peak_memory
from harness.raw_client import status
from harness.stopped_disk import flood_stopped_disk
from trial import Row, Sample, Trial

FEW_FILES = ["prlimit", "--nofile=1024:1024"]


def many_runs(full: int) -> Callable[[Trial], Sample]:
    def contender(trial: Trial) -> Sample:
        runs = trial.size(full, full // 100)
        with (
            closing(Daemon(trial.logdir, wrapper=FEW_FILES)) as daemon,
            closing(Job(daemon.client_env, FEW_FILES)) as job,
        ):
            start = time.perf_counter()
            job.do(f"runs {runs}", "log 10", "close")
            seconds = time.perf_counter() - start
            figures = {"until closed": seconds, "daemon's peak": peak_memory(daemon.pid) / 1e6}
            if daemon.stop() != 0:
                raise SystemExit(daemon.log)
            figures["until synced"] = time.perf_counter() - start
        if len(list(trial.logdir.glob("*/*tfevents*"))) != runs:
            raise SystemExit("a run does not have exactly one file")
        return Sample(figures, runs * 10)

    return contender


def stopped_disk(trial: Trial) -> Sample:
    config = 'max_backlog_bytes = "1 MiB"' if trial.quick else None
    jobs, scalars = trial.size(8, 2), trial.size(2_000_000, 50_000)
    with (
        closing(Daemon(trial.logdir, config)) as daemon,
        flood_stopped_disk(daemon, jobs, scalars) as accepted,
    ):
        now = status(daemon.socket)
        figures = {
            "daemon's peak": peak_memory(daemon.pid) / 1e6,
            "queue": now.queue_bytes / 1e6,
            "largest ring": max(client.ring_bytes for client in now.clients) / 1e6,
        }
    return Sample(figures, sum(accepted.values()))


ROWS = [
    Row(
        "runs",
        "Many open runs, nofile=1024",
        {"until synced": "s", "until closed": "s", "daemon's peak": "MB"},
        {"tfeventd, 2,000 runs": many_runs(2000), "tfeventd, 20,000 runs": many_runs(20_000)},
    ),
    Row(
        "stopped",
        "Disk stopped, 14 clients flooding",
        {"daemon's peak": "MB", "queue": "MB", "largest ring": "MB"},
        {"tfeventd": stopped_disk},
    ),
]
