"""One trial of reading from MinIO: store_reading.py LOGDIR READER WORK COUNT. Prints JSON.

It runs offline, and a relay adds 20 ms to each request.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from harness.board import TensorBoard
from harness.build import ROOT, run
from harness.private_daemons import PrivateDaemons
from harness.stores import S3Bucket, StoreServer
from harness.waiting import wait_until
from tfeventd._stores.bucket import Body, Source
from tfeventd._stores.ledger import Ledgers, SpooledObjects

STEPS, TAGS = 10, 20
TENSORBOARDS_INTERVAL = 5

# Each prints its points and its seconds. Then EventAccumulator goes on as TensorBoard would.
READERS = {
    "tfeventd": """
import boto3, sys, tfeventd, time
start = time.perf_counter()
print(len(tfeventd.read(sys.argv[1])["value"]), time.perf_counter() - start)
""",
    "EventAccumulator": """
import sys, time
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
start = time.perf_counter()
runs = [EventAccumulator(f"{sys.argv[1]}/trial-{n:03}").Reload() for n in range(int(sys.argv[2]))]
points = sum(len(run.Scalars(tag)) for run in runs for tag in run.Tags()["scalars"])
print(points, time.perf_counter() - start, flush=True)
while sys.argv[3:]:
    time.sleep(int(sys.argv[3]))
    for run in runs:
        run.Reload()
""",
}


def put_sweep(bucket: S3Bucket, folder: Path, runs: int) -> str:
    with PrivateDaemons() as daemons:
        variables = {"XDG_RUNTIME_DIR": str(daemons.folder)}
        run(sys.executable, ROOT / "bench/sweep.py", folder, runs, STEPS, env=variables)
    for file in folder.glob("*/*"):
        bucket.write(f"sweep/{file.relative_to(folder)}", file.read_bytes())
    return f"{bucket.url}/sweep"


def read(bucket: S3Bucket, folder: Path, reader: str, runs: int) -> dict[str, float]:
    url = put_sweep(bucket, folder, runs)
    for _ in range(1 + (reader == "again")):
        bucket.relay.requests.clear()
        script = READERS["tfeventd" if reader == "again" else reader]
        points, seconds = run(sys.executable, "-c", script, url, runs, timeout=900).stdout.split()
    if int(points) != runs * STEPS * TAGS:
        raise SystemExit(f"{reader} got {points} points")
    if reader == "again" and any("tfevents" in each.path for each in bucket.relay.requests):
        raise SystemExit("a second read asked for an event file")
    return {"time": float(seconds), "requests": len(bucket.relay.requests)}


def a_minute(count: Callable[[], int], seconds: float) -> float:
    before = count()
    time.sleep(seconds)
    return (count() - before) * 60 / seconds


def follow(bucket: S3Bucket, folder: Path, reader: str, seconds: int) -> dict[str, float]:
    url = put_sweep(bucket, folder, 4)
    command = ["-c", "from tfeventd._launch.commands import ctl; ctl()", "tail", "-f", url]
    if reader != "tfeventd":
        command = ["-c", READERS[reader], url, "4", str(TENSORBOARDS_INTERVAL)]
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE) as follower:
        assert follower.stdout and follower.stdout.readline()
        requests = bucket.relay.requests
        listings = a_minute(lambda: sum("prefix=" in each.path for each in requests), seconds)
        follower.terminate()
    return {"listings": listings}


class Latest(dict[str, bytes]):
    """A bucket without a server, since most of a week's puts are replaced."""

    def write(self, key: str, body: Body, *note_and_condition: object) -> None:
        self[key] = body.read()


def week(bucket: S3Bucket, folder: Path, cut: str, uploads: int) -> dict[str, float]:
    objects: Any = Latest()
    ledgers, name, tag = Ledgers(str(folder)), "events.out.tfevents.1.host", "x" * 450
    ledgers.prepare()
    spooled = SpooledObjects(name, lambda other: None, ledgers)
    with (folder / name).open("w+b", buffering=0) as file:
        records = RecordWriter(file)
        records.write(Event(wall_time=1, file_version="brain.Event:2").SerializeToString())
        for step in range(uploads):
            value = {"value": [{"tag": tag, "simple_value": step}]}
            records.write(Event(wall_time=1, step=step, summary=value).SerializeToString())
            if cut == "objects":
                spooled.update(
                    objects, Source(file.name, file.fileno(), file.tell(), lambda *sent: None)
                )
    for key, data in (objects or {name: (folder / name).read_bytes()}).items():
        bucket.write(f"week/run/{key}", data)
    start = time.perf_counter()
    with closing(
        TensorBoard(f"{bucket.url}/week", "py", folder / "log", TENSORBOARDS_INTERVAL)
    ) as board:

        def is_loaded() -> bool:
            time.sleep(1)  # Asking takes TensorBoard's time.
            return len(board.get("scalars/scalars", run="run", tag=tag) or ()) == uploads

        wait_until(is_loaded, "TensorBoard to show the last point", 900)
        opening = time.perf_counter() - start
        idle = a_minute(lambda: len(bucket.relay.requests), min(uploads / 100, 30))
    return {"opening": opening, "idle requests": idle}


def main() -> None:
    logdir, reader, work, count = sys.argv[1:]
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=logdir)))
        bucket = S3Bucket(stack.enter_context(closing(StoreServer("minio", scratch))))
        bucket.relay.fate = lambda request: time.sleep(0.02)
        os.environ.update(bucket.variables)
        (folder := scratch / "logs").mkdir()
        figures = {"follow": follow, "read": read, "week": week}[work](
            bucket, folder, reader, int(count)
        )
    print(json.dumps(figures | {"events": 0}))


if __name__ == "__main__":
    main()
