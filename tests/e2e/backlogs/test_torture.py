"""Kills of jobs, of their private daemons and of both, while a disk fills and is freed.

Each job resumes its run from some earlier step, often under another daemon, and logs the same to a
run on a healthy disk. KILLS and SEED choose a longer pass than CI's.
"""

import os
import random
import shutil
from collections import Counter

import pytest
from machine import logged

from harness.events import read_scalars

KILLS = int(os.environ.get("KILLS", "40"))
SEED = int(os.environ.get("SEED", "1"))
JOBS_A_RUN = 6


def torture(machine, kills, break_adoption=False):
    """Returns what TensorBoard must show of each run in "logs", and what was done."""
    choose, done, shown = random.Random(SEED), Counter(), {}
    while done["kills"] < kills:
        name = f"run{len(shown)}"
        spans = []
        for value in range(JOBS_A_RUN):
            first = choose.randrange(spans[-1][1] + 1) if spans else 0
            spans.append((first, *one_job(machine, choose, done, name, value, first)))
            if break_adoption:
                for ring in machine.rings():
                    ring.unlink(missing_ok=True)
        machine.disk.free()
        machine.job(f"directory {machine.folder}/last", "close").close()
        machine.await_stored()
        shutil.move(machine.disk.view / name, machine.folder / "logs" / name)
        for run in (name, f"{name}-healthy"):
            shown[run] = audit(read_scalars(machine.folder / "logs" / run).get("loss", []), spans)
            done["events"] += sum(end - first for first, end, _ in spans)
    return shown, done


def one_job(machine, choose, done, name, value, step):
    """Returns the step before which all calls have returned, and that before which all began."""
    login = choose.randrange(2)
    opening = (f"directory disk/{name}", f"directory logs/{name}-healthy")
    job = machine.job(*opening, f"value {value}", f"step {step}", login=login)
    for _ in range(choose.randint(1, 4)):
        if choose.random() < 0.4:
            fills = choose.random() < 0.6
            machine.disk.fill() if fills else machine.disk.free()
            done["fillings"] += fills
        count = choose.choice([2, 30, 300, 3000])
        job.do(f"log {count}")
        step += count
        if choose.random() < 0.2:
            machine.logins[login].kill()
            done.update(["kills", "of the daemon"])
    in_a_call = choose.choice([0, 0, 3000])
    job.tell(f"log {in_a_call}")
    victim = choose.choice(["of the job", "of both", "of both", "of the job and then the daemon"])
    if victim == "of both":
        machine.kill_both(job, login)
    job.close()
    if victim == "of the job and then the daemon":
        machine.logins[login].kill()
    done.update(["kills", victim])
    done["on a full disk"] += (machine.disk.view / "filler").exists()
    return step, step + in_a_call


def audit(stored, spans):
    expected, shown = [], []
    counts = Counter(value for _, value in stored)
    for value, (first, returned, begun) in enumerate(spans):
        end = first + counts[value]
        assert end >= returned, f"job {value} has lost {returned - end} events"
        assert end <= begun, f"job {value} has {end - begun} events too many"
        expected += logged(value, first, end)
        shown = [point for point in shown if point[0] < first] + logged(value, first, end)
    assert [value for _, value in stored] == [value for _, value in expected], "jobs out of order"
    assert stored == expected
    return shown


def test_nothing_is_lost_doubled_or_hidden(machine, start_tensorboard):
    shown, done = torture(machine, KILLS)
    print(dict(done))
    assert min(done.values()) > 0
    assert len(done) == 8, "a kind of kill never came up"
    board = start_tensorboard(machine.folder / "logs")
    for run, points in shown.items():
        assert board.scalars(run, "loss", len(points)) == points, run


def test_it_fails_without_the_adoption(machine):
    with pytest.raises(AssertionError, match="has lost"):
        torture(machine, 100, break_adoption=True)
