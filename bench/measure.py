"""Measures each row beside its peers, in turns, and prints medians with their range."""

import argparse
import importlib
import multiprocessing
import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from unittest import mock

import table
from harness.build import BUILD
from harness.private_daemons import own_shared_memory
from publish import ROUNDS, placed_rows, publish
from trial import Row, Sample, Trial


def all_rows() -> list[Row]:
    modules = sorted(path.stem for path in (Path(__file__).parent / "rows").glob("[!_]*.py"))
    return [row for name in modules for row in importlib.import_module(f"rows.{name}").ROWS]


def one_trial(
    contender: Callable[[Trial], Sample], options: argparse.Namespace
) -> dict[str, float]:
    with (
        tempfile.TemporaryDirectory(prefix="tfeventd-bench-", dir=options.dir) as logdir,
        closing(Trial(Path(logdir).resolve(), options.quick)) as trial,
    ):
        sample = contender(trial)
        cpu = {table.CALLER_CPU: sample.cpu_seconds, table.DAEMON_CPU: trial.daemon_cpu_seconds()}
        found = trial.events_in_files()
    if found != sample.events:
        raise SystemExit(f"{sample.events} events were logged, but the files hold {found}")
    if sample.cpu_seconds is None:
        return dict(sample.figures)
    per_event = {name: seconds / found for name, seconds in cpu.items() if seconds and found}
    return {**sample.figures, **per_event}


def our_trial(name: str, options: argparse.Namespace) -> dict[str, float]:
    (row,) = (row for row in all_rows() if row.name == name)
    return one_trial(next(iter(row.contenders.values())), options)


def trial_of_build(build: Path, row: Row, options: argparse.Namespace) -> dict[str, float]:
    """In a new interpreter, since the rows find their programs as they are imported."""
    with (
        mock.patch.dict(os.environ, TFEVENTD_BUILD_DIR=str(build)),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        return pool.submit(our_trial, row.name, options).result()


def trials(row: Row, options: argparse.Namespace) -> Mapping[str, Callable[[], dict[str, float]]]:
    if options.against is None:
        return {name: partial(one_trial, work, options) for name, work in row.contenders.items()}
    builds = {"tfeventd": BUILD, "the other build": options.against.resolve()}
    return {name: partial(trial_of_build, build, row, options) for name, build in builds.items()}


def measure(row: Row, options: argparse.Namespace) -> table.Results:
    contenders = trials(row, options)
    results: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in contenders}
    order = list(contenders)
    for _ in range(1 if options.quick else options.rounds):
        for name in order:
            for figure, value in contenders[name]().items():
                results[name][figure].append(value)
        # Whoever goes first meets another state of the caches.
        order.append(order.pop(0))
    return results


def main() -> None:
    rows = {row.name: row for row in all_rows()}
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"default: {' '.join(rows)}")
    parser.add_argument("--quick", action="store_true", help="only check that each row works")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="turns for each contender")
    parser.add_argument(
        "--dir", default=tempfile.gettempdir(), help="a folder on the file system to measure"
    )
    parser.add_argument(
        "--publish", action="store_true", help="rewrite docs/benchmarks.md's figures"
    )
    parser.add_argument(
        "--against", type=Path, metavar="BUILD", help="compare with that build, not with the peers"
    )
    options = parser.parse_args()
    if unknown := [name for name in options.rows if name not in rows]:
        parser.error(f"no row is called {unknown[0]}: choose from {', '.join(rows)}")
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    if options.publish and (options.quick or options.against):
        parser.error("--quick and --against give no figures to publish")
    if options.publish and (unplaced := {*(options.rows or rows)} - {*placed_rows()}):
        parser.error(f"name {min(unplaced)} in a `figures` comment of docs/benchmarks.md")

    if options.quick:
        print("A quick pass: the figures mean nothing.\n")
    print(table.HEADER)
    for name in options.rows or rows:
        if options.quick and rows[name].extra and not options.rows:
            print(f"{name} is left to scripts/check-{rows[name].extra}", file=sys.stderr)
            continue
        results = measure(rows[name], options)
        print(*table.lines(rows[name], results), sep="\n", flush=True)
        if options.publish:
            publish(rows[name], results, options.rounds, options.dir)


if __name__ == "__main__":
    with own_shared_memory() as shm:
        os.environ["TFEVENTD_SHM"] = str(shm)
        main()
