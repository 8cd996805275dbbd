"""tfeventd-upload: uploads any writer's log folder, once or for as long as it grows."""

from __future__ import annotations

import argparse
import contextlib
import fnmatch
import os
import signal
import sys
import threading
import time
from concurrent.futures import Future, wait
from pathlib import Path
from typing import NoReturn

from .._native import __version__
from .._run.errors import Error
from .._run.location import is_event_file_name
from . import variables
from .bucket import Bucket, Failure, pauses
from .choice import bucket_of
from .found import FoundObjects
from .ledger import Ledgers
from .mirror import Mirror
from .progress import ProgressLine, rounded_bytes
from .spool import place_in, place_of
from .threads import in_thread
from .url import Url

_NAME = "tfeventd-upload"
_TICK = 0.1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=_NAME,
        description="Uploads what is new in a log folder to an object store. Event files grow by "
        "whole records, so TensorBoard can follow them.",
        epilog="Example: tfeventd-upload runs s3://bucket/runs --follow",
        allow_abbrev=False,
    )
    parser.add_argument("folder", metavar="FOLDER", help="a run, or a folder of runs")
    parser.add_argument("url", metavar="URL", help="s3://…, gs://…, or another that fsspec knows")
    parser.add_argument(
        "--follow", action="store_true", help="go on until Ctrl-C or SIGTERM, then upload the rest"
    )
    parser.add_argument(
        "--interval",
        metavar="SECONDS",
        help="between uploads of a file (default: TFEVENTD_UPLOAD_INTERVAL, else 30)",
    )
    parser.add_argument(
        "--exclude",
        action="append",
        default=[],
        metavar="PATTERN",
        help="leave out files and folders of this name or path, such as '*.ckpt'; repeatable",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    return parser


def _is_wanted(name: str, excluded: list[str]) -> bool:
    """What is hidden, such as `.env` or `.git`, stays here, but for a hidden run's event files."""
    parts = name.split("/")
    hidden = parts[-1:] if is_event_file_name(parts[-1]) else parts
    paths = ["/".join(parts[: count + 1]) for count in range(len(parts))]
    return not any(part.startswith(".") for part in hidden) and not any(
        fnmatch.filter(parts + paths, pattern.rstrip("/")) for pattern in excluded
    )


def _ledgers_for(folder: str, url: Url, bucket: Bucket) -> Ledgers | None:
    """If the folder is in a spool. Part of that may be freed, so it can go only where it began."""
    real = Path(folder).resolve()
    for files in (real, *real.parents):
        if files.name == "files" and (place := place_in(str(files.parent))):
            below = "/".join(real.relative_to(files).parts)
            ours = place_of(bucket) | {"who": place.get("who")}
            if place != ours or below != url.below_top:
                raise ValueError(
                    f"the folder is in a spool, and belongs to {place.get('url')}{below} at "
                    f"{place.get('endpoint')}, not to {url} at {ours['endpoint']}: give that URL, "
                    "with the settings that its job had"
                )
            return Ledgers(str(files.parent))
    return None


class Command:
    def __init__(self, folder: str, url: Url, interval: float, excluded: list[str]) -> None:
        bucket = bucket_of(url)
        self._ledgers = ledgers = _ledgers_for(folder, url, bucket)
        self._mirror = Mirror(
            folder,
            url,
            bucket,
            interval,
            self._warn_of,
            ledgers,
            lambda name: _is_wanted(name, excluded),
        )
        self._timeout = variables.timeout()
        self._following = False
        self._stopping = False
        self._progress = ProgressLine()
        self._said: set[str] = set()

    def run(self, follow: bool) -> int:
        mirror, self._following = self._mirror, follow
        if follow:
            signal.signal(signal.SIGINT, self._stop)
            signal.signal(signal.SIGTERM, self._stop)
        failure = self._wait(in_thread(self._check))
        if failure and failure[0].lasting and mirror.url != mirror.url.folded:
            mirror.url = mirror.url.folded  # Some stores refuse a doubled slash.
            failure = self._wait(in_thread(self._check))
        if failure and (failure[0].lasting or not follow):
            self._say(f"cannot upload to {mirror.url}: {failure[0].cause}")
            return 1
        if follow:
            stop = threading.Event()
            following = in_thread(self._follow, stop)
            while not self._stopping and not following.done():
                time.sleep(_TICK)
                self._show_progress()
            stop.set()
        failures = self._wait(in_thread(self._upload_the_rest))
        self._report_files(last=True)
        for each in failures[:5]:
            self._say(f"not uploaded: {each.cause}")
        if len(failures) > 5:
            self._say(f"not uploaded: {len(failures) - 5} more files")
        self._progress.show("")
        every = mirror.files.copy().values()
        if gains := [*filter(None, (f.events.gained if f.events else f.sent for f in every))]:
            files = f"{len(gains)} file{'s' * (len(gains) > 1)}"
            print(
                mirror.url.safe(f"Uploaded {rounded_bytes(sum(gains))} of {files} to {mirror.url}")
            )
        elif not failures:
            print("Nothing is new" if mirror.files else "The folder has no files to upload")
        return 1 if failures else 0

    def _stop(self, number: int, frame: object) -> None:
        self._stopping = True
        signal.signal(number, signal.SIG_DFL)  # So a second one ends it at once.

    def _check(self) -> list[Failure]:
        try:
            if not self._ledgers:  # With those it only writes.
                self._mirror.bucket.try_listing(self._mirror.url.key(""))
        except Exception as error:
            return [self._mirror.bucket.failure(error)]
        return []

    def _follow(self, stop: threading.Event) -> None:
        retries, pause = pauses(30), 0.0
        while not stop.wait(pause):
            if self._mirror.upload(urgent=lambda name: False):
                pause = next(retries)
            else:
                retries, pause = pauses(30), self._mirror.scan_pause
            self._report_files(last=False)

    def _upload_the_rest(self) -> list[Failure]:
        retries = pauses(2)
        while True:
            failures = self._mirror.upload()
            if all(failure.lasting for failure in failures):
                return failures
            time.sleep(next(retries))

    def _wait(self, work: Future[list[Failure]]) -> list[Failure]:
        progress, since = 0, time.monotonic()
        while not wait([work], _TICK).done:
            self._show_progress()
            if (now := self._mirror.progress()) != progress:
                progress, since = now, time.monotonic()
            elif time.monotonic() > since + self._timeout:
                failure = self._mirror.failure
                cause = failure.cause if failure else "the store does not answer"
                return [Failure(f"{cause} (no progress for {self._timeout:g} s)", False)]
        self._show_progress()
        return work.result()

    def _report_files(self, last: bool) -> None:
        for name, file in self._mirror.files.copy().items():
            if (events := file.events) is None or file.uploaded is None:
                continue
            if events.damage is not None:
                self._say(f"{name!r} is damaged at byte {events.damage}, and is uploaded as it is")
            if isinstance(events, FoundObjects) and events.namesakes:
                self._say(f"{name!r} gets a number, since its namesake has other events")
            if last and (rest := file.uploaded.size - events.at.end) > 0:
                self._say(f"{name!r} ends in {rest} bytes that are no whole record, and stay here")

    def _warn_of(self, mirror: Mirror, failure: Failure) -> None:
        if self._following or not failure.lasting:
            self._said.clear()
            self._say(f"cannot upload to {mirror.url}: {failure.cause}. Trying again")

    def _say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self._progress.show("")
            print(f"{_NAME}: {self._mirror.url.safe(message)}", file=sys.stderr)

    def _show_progress(self) -> None:
        if not self._progress.is_visible:
            return
        files = list(self._mirror.files.copy().values())
        done = [file for file in files if file.uploaded and file.uploaded.size == file.size]
        reached = sum(
            max(file.reached, file.uploaded.size if file.uploaded else 0) for file in files
        )
        total = max(sum(file.size for file in files), reached)
        amount = f"{rounded_bytes(reached)} of {rounded_bytes(total)}"
        self._progress.show(f"{amount}, {len(done)} of {len(files)} files")


def main() -> NoReturn:
    parser = _parser()
    given = parser.parse_args()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if "://" in given.folder:
        parser.error(f"the folder comes first, as in: {_NAME} runs s3://bucket/runs")
    try:
        url = Url.parse_or_explain(given.url)
    except ValueError as error:
        parser.error(str(error))
    try:
        chosen = given.interval
        interval = (
            variables.interval() if chosen is None else variables.seconds("--interval", chosen)
        )
        # With --follow, the job may not have made it yet.
        if given.follow and given.folder and not os.path.lexists(given.folder):
            print(f"{_NAME}: waiting for {given.folder!r}", file=sys.stderr)
        else:
            os.listdir(given.folder)
        command = Command(os.path.abspath(given.folder), url, interval, given.exclude)
    except (Error, ImportError, ValueError) as error:
        sys.exit(f"{_NAME}: {error}")
    except OSError as error:
        sys.exit(f"{_NAME}: cannot read the folder {given.folder!r}: {error.strerror}")
    status = command.run(given.follow)
    with contextlib.suppress(OSError):
        sys.stdout.flush()
    os._exit(status)  # A request may still be under way.
