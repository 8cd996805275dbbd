"""What is particular to Google Cloud Storage."""

import itertools
import random
import time
from pathlib import Path

from logs import MIB, NAME, append, contents, following, joined, record

from harness.relay import LOSE_REPLY
from harness.waiting import wait_until

FILE = Path("logs") / NAME


def test_object_is_put_at_most_once_a_second_whatever_becomes_of_the_replies(bucket, fetch):
    """The emulator ignores conditions, so this can only see that they are sent."""
    times, fates = [], [None, (429, "rateLimitExceeded"), None, LOSE_REPLY]

    def fate(request):
        if request.method == "POST" and fates:
            assert "ifGenerationMatch=" in request.path
            times.append(time.monotonic())
            return fates.pop()

    bucket.relay.fate = fate
    generator = random.Random(0)
    with following("logs", bucket.url):
        for size in (10, 10, MIB, 9 * MIB, 10):
            append(FILE, record(generator.randbytes(size)))
            wait_until(lambda: sum(bucket.sizes().values()) >= FILE.stat().st_size)
    assert len(bucket.sizes()) == 2 and joined(contents(fetch())) == FILE.read_bytes()
    assert fates == []
    assert all(after - before > 1 for before, after in itertools.pairwise(times))
