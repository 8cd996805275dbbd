"""Uploaders are killed in mid-request, replies are lost and requests land late, on any store."""

import collections
import contextlib
import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from jobs import points, started_job
from logs import NAME, append, contents, following, is_whole_records, joined, record

from harness.build import run
from harness.events import read_scalars
from harness.relay import HANG_UP, LOSE_REPLY
from harness.stores import uploaders
from harness.waiting import wait_until

KILLS = int(os.environ.get("KILLS", 4))
SEED = int(os.environ.get("SEED", 3))


class Havoc:
    """Decides each request's fate, and looks at every state of every object that it can catch."""

    def __init__(self, bucket, server):
        self.counts, self.victims = collections.Counter(), list
        self.is_over = threading.Event()
        self._bucket, self._chance, self._seen = bucket, random.Random(SEED), {}
        self._killed, self._lock, self._late = set(), threading.Lock(), []
        # An upload over SFTP has dozens of packets.
        self._rarity = 25 if server.kind == "sftp" else 1
        self._lands_late = server.kind != "sftp"
        bucket.relay.fate = self._fate

    def _fate(self, request):
        fates = ["kill", LOSE_REPLY, HANG_UP, None]
        [fate] = self._chance.choices(fates, [15, 6, 2, 77 * self._rarity])
        if self.is_over.is_set():
            return None
        if fate != "kill":
            self.counts[fate] += 1
            return fate
        with self._lock:
            if victims := sorted(set(self.victims()) - self._killed):
                self._killed.add(victim := self._chance.choice(victims))
                with contextlib.suppress(ProcessLookupError):
                    os.kill(victim, signal.SIGKILL)
                    self.counts["kills"] += 1
        if self._lands_late and self._chance.random() < 0.3:
            self.counts["late"] += 1
            self._late.append(threading.current_thread())
            self.is_over.wait(self._chance.uniform(0, 3))
        return None

    def watch(self, kills):
        while self.counts["kills"] < kills:
            for key, size in self._bucket.sizes().items():
                if self._seen.get(key) != size:
                    self._seen[key] = size
                    self.counts["states"] += 1
                    assert is_whole_records(self._bucket.read(key)), key
            time.sleep(0.05)

    def end(self):
        self.is_over.set()
        for thread in self._late:
            thread.join(10)


@pytest.fixture
def havoc(bucket, server):
    made = Havoc(bucket, server)
    yield made
    made.end()


def test_jobs_objects_hold_each_event_once(bucket, fetch, spools, havoc):
    script = """
        import select
        w, step = SummaryWriter(sys.argv[1], timeout=120), 0
        print(flush=True)
        while not select.select([sys.stdin], [], [], 0)[0]:
            w.add_text("ballast", "x" * (step % 50 == 7 and 1_500_000 or 1000))
            w.add_scalar("a", step, step)
            w.sync()
            step += 1
        w.close()
        print(step)
    """
    with started_job(script, f"{bucket.url}/run") as job:
        job.stdout.readline()
        havoc.victims = lambda: uploaders(spools) if job.poll() is None else 1 / 0
        havoc.watch(KILLS)
        havoc.victims = list
        steps = int(job.communicate("\n")[0])
    wait_until(lambda: os.listdir(spools) == [], "the spool to go")
    havoc.end()
    folder = fetch() / "run"
    assert read_scalars(folder) == {"a": points(steps)}
    joined(contents(folder))
    print(f"{steps} steps in {len(bucket.sizes())} objects: {dict(havoc.counts)}")


def test_two_commands_objects_hold_each_record_once(bucket, fetch, server, havoc):
    # The copy stands for another machine's view of the folder, so no lock keeps the two apart.
    folders = [Path("logs"), Path("copy" if server.kind == "minio" else "logs")]
    generator, living = random.Random(SEED), set()
    havoc.victims = living.copy

    def grow(data):
        for folder in set(folders):
            append(folder / NAME, data)

    def keep_logging():
        while not havoc.is_over.wait(0.05):
            size = 1_500_000 if generator.random() < 0.003 else generator.randrange(2000)
            data = record(generator.randbytes(size))
            cut = generator.randrange(len(data))
            grow(data[:cut])
            time.sleep(0.02)
            grow(data[cut:])

    def keep_uploading(folder):
        while not havoc.is_over.is_set():
            with following(folder, bucket.url) as uploader:
                living.add(uploader.pid)
                while uploader.poll() is None and not havoc.is_over.wait(0.01):
                    pass
                living.remove(uploader.pid)
                assert uploader.returncode in (None, -signal.SIGKILL), uploader.stderr.read()

    grow(record(generator.randbytes(3_990_000)))
    with ThreadPoolExecutor() as pool:
        work = [pool.submit(keep_logging), *(pool.submit(keep_uploading, f) for f in folders)]
        try:
            havoc.watch(max(KILLS // 4, 2))
        finally:
            havoc.end()
        for each in work:
            each.result()
    grow(record(b"last"))
    run("tfeventd-upload", folders[0], bucket.url)
    assert joined(contents(fetch())) == (folders[0] / NAME).read_bytes()
    print(f"{len(bucket.sizes())} objects: {dict(havoc.counts)}")
