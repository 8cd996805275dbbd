"""The C++ writer's cost to its caller, and the rates of the whole path."""

from collections.abc import Callable

from harness.build import program
from trial import Row, Sample, Trial

Contender = Callable[[Trial], Sample]


def run(trial: Trial, name: str, writer: str, *arguments: object) -> Sample:
    if writer == "tfeventd":
        trial.daemon()
    return trial.run(program(name), writer, trial.logdir, *arguments)


def paced(writer: str) -> Contender:
    return lambda trial: run(trial, "scalar_bench", writer, "paced", trial.size(1500, 20))


def sustained(writer: str, processes: int = 1) -> Contender:
    return lambda trial: run(
        trial, "scalar_bench", writer, "sustained", trial.size(6_400_000, 6400), processes
    )


def large(writer: str) -> Contender:
    return lambda trial: run(trial, "large_event_bench", writer, trial.size(512, 8))


ROWS = [
    Row(
        "paced",
        "C++ scalar, cost to the caller, paced",
        {"p50": "ns", "p99": "ns"},
        {"tfeventd": paced("tfeventd"), "in-process baseline": paced("baseline")},
    ),
    Row(
        "sustained",
        "C++ scalars into the file, flush included",
        {"rate": "M/s"},
        {"tfeventd": sustained("tfeventd"), "in-process baseline": sustained("baseline")},
    ),
    Row(
        "processes",
        "The same from 64 processes into 64 runs",
        {"rate": "M/s"},
        {"tfeventd": sustained("tfeventd", 64), "tfeventd, one process": sustained("tfeventd")},
    ),
    Row(
        "large",
        "Events of 1 MiB, flush included",
        {"rate": "MB/s"},
        {"tfeventd": large("tfeventd"), "plain appends": large("append")},
    ),
]
