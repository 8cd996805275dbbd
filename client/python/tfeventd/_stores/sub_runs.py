"""The sub-runs that only the bucket has, for a resumed job to purge."""

from __future__ import annotations

import contextlib
import os
import re
import tempfile
from concurrent.futures import wait

from .._run.errors import Error
from .._run.location import sub_runs_below
from .bucket import Bucket, Stored
from .download import event_objects
from .events import FIRST_RECORD_BYTES
from .threads import in_parallel, in_thread
from .url import Url


def sub_runs_in_bucket(bucket: Bucket, url: Url, timeout: float) -> list[tuple[str, bool]]:
    """What sub_runs_below() finds in the first records of the event files below a run."""
    heads: dict[str, bytes] = {}

    def fetch(found: tuple[str, tuple[str, Stored]]) -> None:
        name, (key, stored) = found
        if "/" in name and stored.size and not re.search("-[0-9]{15}$", name):
            end = min(stored.size, FIRST_RECORD_BYTES)
            heads[name] = bucket.patiently(lambda: bucket.read(key, 0, end))

    count = -1
    work = in_thread(lambda: in_parallel(fetch, event_objects(bucket, url).items(), bucket.readers))
    while not wait([work], timeout).done:
        if count == (count := len(heads)) or not count:
            raise Error("the store does not answer")
    bucket.hang_up()
    if isinstance(error := work.exception(), Exception):
        raise Error(bucket.failure(error).cause)
    with tempfile.TemporaryDirectory() as folder:
        for name, head in heads.items():
            with contextlib.suppress(OSError):  # No folder can have the name, so no sub-run had.
                os.makedirs(os.path.dirname(path := f"{folder}/{name}"), exist_ok=True)
                with open(path, "wb") as file:
                    file.write(head)
        return sub_runs_below(folder)
