"""Every reader shows of a random history what its jobs meant to leave."""

import contextlib
import random
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest
from histories.drawn import History
from histories.stages import Daemons, Files

import tfeventd
from harness.build import program
from harness.events import event_files, read_events
from harness.tool import exported, json_lines, running, tfeventctl

pytestmark = pytest.mark.filterwarnings("ignore::tfeventd.TfeventdWarning")


@contextlib.contextmanager
def followed(logdir, found):
    """Gives a function that makes it look. At the end, `found` has its points by kind and run."""
    logdir.mkdir(exist_ok=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([program("follower_probe"), logdir], **pipes) as probe:

        def look():
            print(file=probe.stdin, flush=True)
            assert probe.stdout.readline() == "\n"

        yield look
        look()
        probe.stdin.close()
        for how, run, tag, step, value in map(str.split, probe.stdout):
            found[how].setdefault(run, {}).setdefault(tag, []).append((int(step), float(value)))
    assert probe.returncode == 0


def curves_in(logdir):
    table, curves = tfeventd.read(logdir), defaultdict(dict)
    for run, tag, step, _, value in zip(*table.values(), strict=True):
        curves[run].setdefault(tag, []).append((step, value))
    return curves


def assert_last_values(logdir, histories, extremes=True):
    table = tfeventd.read_runs(logdir, min_max=True)
    rows = {row[0]: dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)}
    tail = defaultdict(dict)
    for run, tag, step, value, *_ in map(
        str.split, tfeventctl("tail", logdir).stdout.splitlines()[1:]
    ):
        tail[run][tag] = (int(step), float(value))
    for run, history in histories.items():
        assert tail[run] == history.last, run
        for tag, curve in history.curves.items():
            values = [value for _, value in curve]
            assert rows[run][tag] == history.last[tag][1], run
            found = rows[run][f"{tag} (min)"], rows[run][f"{tag} (max)"]
            assert not extremes or found == (min(values), max(values)), run


def assert_all_agree(logdir, histories, found):
    """Returns the folders that must say the same."""
    copies = {
        "whole": (),
        "dropped": ("--drop", "absent"),
        "even": ("--max-points", 3),
        "spikes": ("--max-points", 8, "--keep-spikes"),
    }
    for name, options in copies.items():
        tfeventctl("compact", logdir, name, *options)
    curves = {name: curves_in(name) for name in (logdir, *copies)}
    stored = [row[0] for row in exported(Path("whole"))]
    for run, history in histories.items():
        for how in ("live", "scalars", "read"):
            assert found[how].get(run, {}) == history.curves, (run, how)
        assert found["last"].get(run, {}) == {tag: [last] for tag, last in history.last.items()}, (
            run
        )
        assert curves[logdir][run] == curves["whole"][run] == history.curves, run
        assert stored.count(run) == history.stored, run
        by_step = {tag: sorted(curve) for tag, curve in history.curves.items()}
        assert curves["dropped"][run] == by_step, run
        for name, most in (("even", 3), ("spikes", 8)):
            for tag, curve in by_step.items():
                kept = curves[name][run][tag]
                assert kept == sorted({*kept, curve[0], curve[-1]} & set(curve)), (run, name)
                assert len(kept) <= most, (run, name)
        events = read_events(Path("dropped", run))
        in_file = [(v.tag, e.step) for e in events for v in e.summary.value if v.tag in by_step]
        assert sorted(in_file, key=lambda point: point[0]) == sorted(in_file), run
    for name in (logdir, *copies):
        assert_last_values(name, histories, extremes=name != "even")
    return logdir, *copies


def test_all_readers_agree_with_a_history_in_files():
    logdir, found = Path("logs"), defaultdict(dict)
    histories = {f"seed{seed}": History(seed) for seed in range(120)}
    for run, history in histories.items():
        with followed(Path("live"), found) as look:
            stage = Files(Path("live", run), random.Random(run), look)
            for job, action, arguments in history.actions:
                getattr(stage, action)(job, *arguments)
        logdir.mkdir(exist_ok=True)
        Path("live", run).rename(logdir / run)
    for folder in assert_all_agree(logdir, histories, found):
        died = {row["run"]: row["died"] for row in json_lines("ls", folder, "--json")}
        assert died == {run: history.has_died for run, history in histories.items()}, folder


def test_all_readers_agree_with_a_history_of_real_daemons(start_daemon, tmp_path):
    logdir, found = tmp_path / "logs", defaultdict(dict)
    histories = {f"seed{seed}": History(seed) for seed in range(2000, 2012)}
    daemons = [start_daemon('rotate_bytes = "1 KiB"', logdir) for _ in range(3)]
    with followed(logdir, found) as look, running("tail", "--follow", logdir) as tail:
        for run, history in histories.items():
            stage = Daemons(run, daemons, look)
            for job, action, arguments in history.actions:
                getattr(stage, action)(job, *arguments)
        # The look that finds the second has found all else, and prints it before that.
        latest = defaultdict(dict)
        for marker in ("z1", "z2"):
            with tfeventd.SummaryWriter(run=marker, socket=str(daemons[0].socket)) as writer:
                writer.add_scalar("end", 0)
            while marker not in latest:
                run, tag, *point = tail.stdout.readline().split()[:4]
                latest[run][tag] = point
    assert sum(len(event_files(logdir / run)) for run in histories) > 5 * len(histories)
    for run, history in histories.items():
        for tag, point in history.last.items():
            assert latest[run][tag] == list(map(str, point)), run
    assert_all_agree(logdir, histories, found)
