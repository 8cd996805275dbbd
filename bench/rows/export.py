"""Reading scalars back: `tfeventctl export` into a file, and TensorBoard's EventAccumulator."""

import resource
import subprocess
import tempfile
import time
from contextlib import closing

from tensorboard.backend.event_processing.event_accumulator import SCALARS, EventAccumulator

from harness.build import program, run
from harness.daemon import Daemon
from trial import Row, Sample, Trial

TAGS = [f"train/metric_{number}" for number in range(10)]


def write_scalars(trial: Trial, count: int) -> None:
    """One scalar an event, each with its own wall time, in the run "export"."""
    rows = (f"{TAGS[i % len(TAGS)]},{i // len(TAGS)},{1 / (i + 3)}\n" for i in range(count))
    with closing(Daemon(trial.logdir)) as daemon:
        table = "tag,step,value\n" + "".join(rows)
        run(program("tfeventctl"), "send", "--run", "export", stdin=table, env=daemon.client_env)


def sample(count: int, read: int, seconds: float, cpu_seconds: float) -> Sample:
    if read != count:
        raise SystemExit(f"{count} scalars were written, but {read} were read")
    return Sample({"rate": count / seconds}, count, cpu_seconds)


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def export(trial: Trial) -> Sample:
    count = trial.size(1_000_000, quick=1000)
    write_scalars(trial, count)
    with tempfile.TemporaryFile(dir=trial.logdir) as table:
        start, cpu = time.perf_counter(), children_cpu_seconds()
        subprocess.run([program("tfeventctl"), "export", trial.logdir], stdout=table, check=True)
        seconds, cpu = time.perf_counter() - start, children_cpu_seconds() - cpu
        table.seek(0)
        return sample(count, sum(1 for _ in table) - 1, seconds, cpu)


def accumulator(trial: Trial) -> Sample:
    # Its rate does not rise with the size, and a million would take a minute a turn.
    count = trial.size(100_000, quick=1000)
    write_scalars(trial, count)
    start, cpu = time.perf_counter(), time.process_time()
    events = EventAccumulator(str(trial.logdir / "export"), size_guidance={SCALARS: 0}).Reload()
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    return sample(count, sum(len(events.Scalars(tag)) for tag in TAGS), seconds, cpu)


ROWS = [
    Row(
        name="export",
        work="`export` of 1M scalars",
        units={"rate": "scalars/s"},
        contenders={"tfeventctl": export, "EventAccumulator (100,000)": accumulator},
    )
]
