"""What an uploader uploads and removes: its spool, and those that jobs like its own have left."""

from __future__ import annotations

import contextlib
import json
import os
import posixpath
import subprocess
import threading
from collections.abc import Callable

from . import variables
from .bucket import Bucket, Failure
from .mirror import Mirror
from .spool import Spool, place_in, place_of

_TFEVENTCTL = os.path.join(os.path.dirname(os.path.dirname(__file__)), "bin", "tfeventctl")


def _has_backlog(spools: list[Spool], environment: dict[str, str]) -> bool:
    """Whether something that dead jobs had logged may yet be written there."""
    which = [] if environment.get("TFEVENTD_SOCKET") else ["--private"]
    command = [_TFEVENTCTL, "status", "--json", *which]
    try:
        asked = subprocess.run(command, capture_output=True, timeout=5, env=environment)
    except subprocess.TimeoutExpired:
        return True
    status = json.loads(asked.stdout) if asked.returncode == 0 else {}
    folders = tuple(os.path.realpath(spool.folder) + "/" for spool in spools)
    # A ring that has outlived its daemon says where it belongs, and may wait for days.
    return any(
        each.get("directory", "").startswith(folders) for each in status.get("waiting", ())
    ) or any(
        int(each.get("backlog_bytes", 0)) and not each.get("connected") and not each.get("adopted")
        for each in status.get("clients", ())
    )


class Rounds:
    """Any thread may upload, and one makes the rounds."""

    def __init__(
        self,
        spool: Spool,
        bucket: Bucket,
        environment: dict[str, str],
        warn: Callable[[Mirror, Failure], None],
    ) -> None:
        self._spool, self._bucket, self._environment = spool, bucket, environment
        self._interval, self._warn = variables.interval(), warn
        self.own = self._mirror_of(spool)
        self._left_over: dict[str, tuple[Spool, Mirror]] = {}
        self._looking = threading.Lock()  # For those.
        self._look_for_left_over()

    def mirrors(self) -> list[Mirror]:
        """Its own last: TensorBoard reads no more of a dead job's file once the next is there."""
        return [*(mirror for _, mirror in self._left_over.copy().values()), self.own]

    def progress(self, path: str) -> int:
        return sum(mirror.progress(path) for mirror in self.mirrors())

    def close(self) -> None:
        for spool, _ in (*self._left_over.values(), (self._spool, self.own)):
            spool.close()

    def upload(self, path: str, urgent: Callable[[str], bool] | None = None) -> list[Failure]:
        """Without `urgent` all is. Returns the failures in its own spool, or that hold it up."""
        if urgent is None:
            self._look_for_left_over()
        for mirror in self.mirrors():
            failures = mirror.upload(path, urgent if mirror is self.own else None)
            if not all(failure.lasting for failure in failures):
                break
        return failures

    def make_round(self, hurry: bool) -> bool:
        """Uploads what is due and removes what is done. Returns whether that went well."""
        if hurry:
            self.upload("")
        spools = [*self._left_over.copy().values(), (self._spool, self.own)]
        closed = [spool.closed_folders() for spool, _ in spools]
        asks = hurry or any(closed)
        drained = not (asks and _has_backlog([spool for spool, _ in spools], self._environment))
        is_closed = set(closed[-1]).__contains__
        failures = self.upload("", lambda name: hurry or is_closed(posixpath.dirname(name)))
        for (spool, mirror), folders in zip(spools, closed, strict=True):
            # Only another spool's own uploader can ask the daemon that writes to it.
            may_remove = drained and (spool is self._spool or not spool.has_uploader())
            for folder in reversed(folders) if may_remove else ():
                for name in spool.remove_folder(folder, mirror.is_uploaded):
                    mirror.forget(name)
            if spool is not self._spool and (
                spool.is_deleted() or spool.has_jobs() or (may_remove and spool.remove())
            ):
                self._left_over.pop(spool.folder)[0].close()
        return drained and not failures

    def _mirror_of(self, spool: Spool) -> Mirror:
        bucket = self._bucket
        return Mirror(spool.files, bucket.url, bucket, self._interval, self._warn, spool.ledgers)

    def _look_for_left_over(self) -> None:
        with self._looking, contextlib.suppress(FileNotFoundError):
            for other in self._spool.others():
                is_alike = place_in(other.folder) == place_of(self._bucket)
                if is_alike and other.folder not in self._left_over:
                    self._left_over[other.folder] = other, self._mirror_of(other)
                else:
                    other.close()
