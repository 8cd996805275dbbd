"""What a file system that hangs costs its own job, and another process."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest import mock

from harness.build import BUILD, program
from trial import Row, Sample, Trial


def two_jobs(trial: Trial, stalls: bool) -> Sample:
    shim = {
        "LD_PRELOAD": str((BUILD / "lib/libbad_disk.so").resolve(strict=True)),
        "SLOW_WRITE_MS": str(trial.size(2000, 50) if stalls else 0),
    }
    with mock.patch.dict(os.environ, shim):
        trial.daemon()
    generator = random.Random(1)
    pauses = [generator.uniform(0, 0.03) for _ in range(trial.size(200, 5))]
    with ThreadPoolExecutor() as pool:
        running = pool.submit(trial.run, program("stalled_bench"), trial.size(10_000, 100))
        other = trial.run(program("readable_bench"), trial.logdir, *pauses)
        stalled = running.result()
    figures = {**stalled.figures, "other's p99 until readable": other.figures["p99"]}
    return Sample(figures, stalled.events + other.events)


ROWS = [
    Row(
        "stall",
        "One run's writes take 2 s each",
        {"slowest call": "µs", "other's p99 until readable": "ms"},
        {
            "tfeventd": partial(two_jobs, stalls=True),
            "tfeventd on a healthy disk": partial(two_jobs, stalls=False),
        },
    )
]
