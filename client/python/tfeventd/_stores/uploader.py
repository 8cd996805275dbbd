"""The uploader that a job starts. It ends when its jobs are gone and its spool is uploaded.

A job connects and sends "/PATH" or nothing, and a NUL. The uploader sends all at and below that,
says so, and hangs up. After a leading newline it tries only once. Meanwhile it says when it gets
on, and why it does not. Each connection also gets the warnings. All replies are lines of JSON.
"""

from __future__ import annotations

import contextlib
import json
import math
import os
import pickle
import posixpath
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from typing import NoReturn

from .._native import whole_records
from . import variables
from .bucket import Bucket, Failure, pauses
from .mirror import Mirror, has_no_events
from .spool import Spool, place_in, place_of
from .spool_names import finishing_command
from .threads import in_thread

_TFEVENTCTL = os.path.join(os.path.dirname(os.path.dirname(__file__)), "bin", "tfeventctl")

_TICK = 0.1
_PATIENCE = 600  # Without jobs and without progress. After SIGTERM it is the usual timeout.
_LAST_SECONDS = 120  # After SIGTERM the node may be about to go, so there is an upload each second.


def _daemon_has_drained(environment: dict[str, str]) -> bool:
    """Whether it has written all that dead jobs had logged. One that is not there has."""
    which = [] if environment.get("TFEVENTD_SOCKET") else ["--private"]
    command = [_TFEVENTCTL, "status", "--json", *which]
    try:
        status = subprocess.run(command, capture_output=True, timeout=5, env=environment)
    except subprocess.TimeoutExpired:
        return False
    clients = json.loads(status.stdout).get("clients", ()) if status.returncode == 0 else ()
    return all(each.get("connected") or not int(each.get("backlog_bytes", 0)) for each in clients)


def _waiting_events(mirror: Mirror) -> int:
    count = 0
    for file in mirror.files.copy().values():
        with contextlib.suppress(OSError), open(f"{mirror.folder}/{file.name}", "rb") as opened:
            if file.events:
                end = file.events.at.end
                count += max(
                    whole_records(opened.fileno(), end, file.size, file.size)[2] - (not end), 0
                )
    return count


class Uploader:
    def __init__(
        self, spool: Spool, listener: socket.socket, bucket: Bucket, environment: dict[str, str]
    ) -> None:
        self._spool, self._listener, self._bucket = spool, listener, bucket
        self._environment, self._interval = environment, variables.interval()
        self._own = self._mirror_of(spool)
        self._left_over: dict[str, tuple[Spool, Mirror]] = {}
        self._looking = threading.Lock()  # For those.
        self._refused: set[str] = set()  # The runs that could not be opened.
        self._hurry = threading.Event()
        self._connections: set[socket.socket] = set()
        self._warning = ""
        self._terminated_at, self._patience = -math.inf, float(_PATIENCE)
        self._is_closed = False

    def run(self, linger: float) -> int:
        """It lingers, since a job that closes one writer often opens the next."""
        uploading = in_thread(self._keep_uploading, linger)
        in_thread(self._keep_answering)
        progress, moved_at, hurried_at, had_jobs = 0, time.monotonic(), -math.inf, True
        # If someone deletes the spool, its jobs make another and start an uploader for that.
        while not wait([uploading], _TICK).done and not self._spool.is_deleted():
            now, has_jobs = time.monotonic(), self._spool.has_jobs()
            is_late = has_jobs and hurried_at + 1 < now < self._terminated_at + _LAST_SECONDS
            if is_late or (had_jobs and not has_jobs):
                hurried_at = now
                self._hurry.set()
            had_jobs = has_jobs
            reached = progress if has_jobs else self._progress("")
            if has_jobs or reached != progress:
                progress, moved_at = reached, now
            elif now > moved_at + self._patience:
                for mirror in self._mirrors():
                    if mirror.failure or mirror is self._own:
                        self._tell(
                            f"gave up after {self._patience:g} s without progress, and "
                            f"{_waiting_events(mirror)} events wait in the spool. "
                            f"To finish: {finishing_command(mirror.folder, mirror.url)}"
                        )
                return 1
        if uploading.done():
            uploading.result()  # For its error.
        return 0

    def terminate(self, *signal_and_frame: object) -> None:
        self._terminated_at, self._patience = time.monotonic(), variables.timeout()

    def close(self) -> None:
        """In a process that goes on."""
        self._is_closed = True
        for each in (self._listener, *self._connections):
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self.disown()

    def disown(self) -> None:
        """A forked child must not keep the lock and the socket once its parent is gone."""
        for spool, _ in self._left_over.values():
            spool.close()
        self._spool.close()
        for each in (self._listener, *self._connections):
            each.close()

    def _mirror_of(self, spool: Spool) -> Mirror:
        bucket, files = self._bucket, spool.files

        def is_wanted(name: str) -> bool:
            return not self._is_void(files, name)

        return Mirror(
            files, bucket.url, bucket, self._interval, self._warn, spool.ledgers, is_wanted
        )

    def _is_void(self, files: str, name: str) -> bool:
        """What a refused opening has left."""
        return posixpath.dirname(name) in self._refused and has_no_events(f"{files}/{name}")

    def _mirrors(self) -> list[Mirror]:
        """Its own last: TensorBoard reads no more of a dead job's file once the next is there."""
        return [*(mirror for _, mirror in self._left_over.copy().values()), self._own]

    def _progress(self, path: str) -> int:
        return sum(mirror.progress(path) for mirror in self._mirrors())

    def _look_for_left_over(self) -> None:
        with self._looking, contextlib.suppress(FileNotFoundError):
            for other in self._spool.others():
                is_ours = place_in(other.folder) == place_of(self._bucket)
                if is_ours and other.folder not in self._left_over:
                    self._left_over[other.folder] = other, self._mirror_of(other)
                else:
                    other.close()

    def _upload(
        self, path: str, urgent: Callable[[str], bool] = lambda name: True
    ) -> list[Failure]:
        """The failures in its own spool, or those that hold it up."""
        for mirror in self._mirrors():
            failures = mirror.upload(path, urgent) if mirror is self._own else mirror.upload(path)
            if not all(failure.lasting for failure in failures):
                break
        return failures

    def _keep_uploading(self, linger: float) -> None:
        self._look_for_left_over()
        retries, pause, needed_at, owed = pauses(5), 0.0, time.monotonic(), False
        while not self._is_closed:
            hurry = self._hurry.wait(pause) or owed
            self._hurry.clear()
            if self._spool.has_jobs() or hurry:
                needed_at = time.monotonic()
            owed = not self._make_round(hurry) and (hurry or not self._spool.has_jobs())
            mirrors = self._mirrors() if self._spool.has_jobs() else [self._own]
            if owed or any(mirror.failure for mirror in mirrors):
                pause = next(retries)
                continue
            retries, pause = pauses(5), self._own.scan_pause
            if not self._spool.has_jobs():
                pause = max(needed_at + linger - time.monotonic(), _TICK)
                if time.monotonic() > needed_at + linger and self._spool.remove():
                    return

    def _make_round(self, hurry: bool) -> bool:
        """Uploads what is due and removes what is done. Returns whether nothing is owed."""
        if hurry:
            self._upload("")
        spools = [*self._left_over.copy().values(), (self._spool, self._own)]
        closed = [spool.closed_folders() for spool, _ in spools]
        drained = not (hurry or any(closed)) or _daemon_has_drained(self._environment)
        is_closed = set(closed[-1]).__contains__
        failures = self._upload("", lambda name: hurry or is_closed(posixpath.dirname(name)))
        for (spool, mirror), folders in zip(spools, closed, strict=True):
            # Only another spool's own uploader can ask the daemon that writes to it.
            is_ours = drained and (spool is self._spool or not spool.has_uploader())
            if is_ours:
                self._remove_uploaded(spool, mirror, folders)
            if spool is not self._spool and (
                spool.is_deleted() or spool.has_jobs() or (is_ours and spool.remove())
            ):
                self._left_over.pop(spool.folder)[0].close()
        return drained and not failures

    def _remove_uploaded(self, spool: Spool, mirror: Mirror, folders: list[str]) -> None:
        def may_go(name: str, status: os.stat_result) -> bool:
            return mirror.is_uploaded(name, status) or self._is_void(spool.files, name)

        for folder in reversed(folders):
            for name in spool.remove_folder(folder, may_go):
                mirror.forget(name)

    def _warn(self, mirror: Mirror, failure: Failure) -> None:
        self._warning = (
            f"cannot upload to {mirror.url}: {failure.cause}. Events wait in {mirror.folder}, and "
            "the upload is tried again"
        )
        self._tell(self._warning)

    def _tell(self, warning: str) -> None:
        with contextlib.suppress(OSError), open(self._spool.log, "a", errors="replace") as log:
            print(warning, file=log)
        for connection in self._connections.copy():
            _reply(connection, warning=warning)

    def _keep_answering(self) -> None:
        while True:
            in_thread(self._answer, self._listener.accept()[0])

    def _answer(self, connection: socket.socket) -> None:
        self._connections.add(connection)
        try:
            if self._own.failure and self._warning:
                _reply(connection, warning=self._warning)
            request = b""
            while not request.endswith(b"\0"):
                if not (data := connection.recv(4096)):
                    return self._hurry.set()  # A job has ended.
                request += data
            path = os.fsdecode(request.removeprefix(b"\n")[1:-1])
            self._serve(connection, path, once=request.startswith(b"\n"))
        finally:
            self._connections.discard(connection)
            connection.close()

    def _serve(self, connection: socket.socket, path: str, once: bool) -> None:
        def work() -> Failure | None:
            if once:
                self._refused.discard(path)
                self._look_for_left_over()
            retries, cause = pauses(2), ""
            while (failures := self._upload(path)) and not once and not _is_gone(connection):
                if failures[0].cause != cause:
                    _reply(connection, cause=(cause := failures[0].cause))
                time.sleep(next(retries))
            if once and failures and failures[0].lasting:
                self._refused.add(path)
            return failures[0] if failures else None

        progress, result = self._progress(path), in_thread(work)
        while not wait([result], _TICK).done:
            if progress != (progress := self._progress(path)):
                _reply(connection, progress=True)
        _reply(connection, done=result.result())


def _is_gone(connection: socket.socket) -> bool:
    try:
        return not connection.recv(1, socket.MSG_DONTWAIT)
    except OSError as error:
        return not isinstance(error, BlockingIOError)


def _reply(connection: socket.socket, **fields: object) -> None:
    """A job that has hung up, or does not read, is no fault."""
    with contextlib.suppress(OSError):
        line = json.dumps(fields).encode() + b"\n"
        connection.send(line, socket.MSG_NOSIGNAL | socket.MSG_DONTWAIT)


def serve(folder: str, pickled: bytes, lock: int, listener: int) -> NoReturn:
    spool, bucket = Spool(folder, lock), pickle.loads(pickled)
    uploader = Uploader(spool, socket.socket(fileno=listener), bucket, dict(os.environ))
    signal.signal(signal.SIGTERM, uploader.terminate)
    for meant_for_the_job in (signal.SIGHUP, signal.SIGINT, signal.SIGUSR1, signal.SIGUSR2):
        signal.signal(meant_for_the_job, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    status = uploader.run(linger=0.5)
    sys.stderr.flush()
    os._exit(status)  # A request may still be under way.
