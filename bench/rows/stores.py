"""Logging to s3:// and reading from it, on a MinIO server on loopback."""

import functools
import os
import tempfile
from pathlib import Path

from harness.build import BUILD, ROOT, run
from harness.offline import offline
from rows.frameworks import python_with
from rows.python import Contender
from trial import Row, Sample, Trial


@functools.cache
def variables() -> list[str]:
    minio = run(ROOT / "scripts/extra-minio").stdout.strip()
    packages = os.pathsep.join(map(str, (BUILD / "python", ROOT / "tests/e2e")))
    return [f"PATH={minio}{os.pathsep}{os.environ['PATH']}", f"PYTHONPATH={packages}"]


def offline_trial(name: str, who: str, work: str, count: int) -> Contender:
    def contender(trial: Trial) -> Sample:
        script = (python_with("stores"), ROOT / "bench" / name)
        with tempfile.TemporaryDirectory() as home:
            arguments = (trial.logdir, who, work, trial.size(count, 4))
            return trial.run(*offline(Path(home)), *variables(), *script, *arguments)

    return contender


logging = functools.partial(offline_trial, "store_trial.py")
reading = functools.partial(offline_trial, "store_reading.py")

ROWS = [
    Row(
        "s3-scalars",
        "2,000 Python scalars to S3",
        {"a call": "µs", "calls and close": "ms", "opening": "ms"},
        {
            "tfeventd": logging("tfeventd", "scalars", 2000),
            "tfeventd to a local disk": logging("local", "scalars", 2000),
            "PyTorch with s3fs": logging("s3fs", "scalars", 2000),
            "PyTorch with boto3": logging("boto3", "scalars", 2000),
        },
        "stores",
    ),
    Row(
        "s3-traffic",
        "A log on S3 grows to 100 MB in 100 uploads",
        {"traffic": "times its size"},
        {
            "tfeventd": logging("tfeventd", "growth", 100),
            "PyTorch with boto3": logging("boto3", "growth", 100),
        },
        "stores",
    ),
    Row(
        "s3-memory",
        "Much to upload",
        {"uploader's peak": "MB"},
        {
            "tfeventd, a log of 2 GB": logging("tfeventd", "large", 2000),
            "tfeventd, 2,000 runs": logging("tfeventd", "runs", 2000),
        },
        "stores",
    ),
    Row(
        "s3-read",
        "Reading 200 runs from S3, 20 ms away",
        {"time": "s", "requests": "requests"},
        {
            "tfeventd": reading("tfeventd", "read", 200),
            "tfeventd, a second time": reading("again", "read", 200),
            "EventAccumulator": reading("EventAccumulator", "read", 200),
        },
        "stores",
    ),
    Row(
        "s3-follow",
        "Following four idle runs on S3",
        {"listings": "a minute"},
        {
            "tfeventd": reading("tfeventd", "follow", 130),
            "EventAccumulator": reading("EventAccumulator", "follow", 30),
        },
        "stores",
    ),
    Row(
        "s3-week",
        "TensorBoard on a week's log of 10 MB on S3, 20 ms away",
        {"opening": "s", "idle requests": "a minute"},
        {
            "tfeventd's objects": reading("objects", "week", 20160),
            "one object": reading("one", "week", 20160),
        },
        "stores",
    ),
]
