"""The uploader that a job starts. It exits when its jobs are gone and its spool is uploaded."""

from __future__ import annotations

import contextlib
import json
import math
import os
import posixpath
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, NoReturn, TypeVar

from .._run.location import is_event_file_name, sub_runs_below
from . import variables
from .events import FIRST_RECORD_BYTES
from .mirror import Mirror, pauses
from .spool import Spool
from .store import Failure, Store
from .url import Url, is_within

_Result = TypeVar("_Result")

_TFEVENTCTL = os.path.join(os.path.dirname(os.path.dirname(__file__)), "bin", "tfeventctl")

_TICK = 0.1
_LINGER = 0.5  # A job that closes one writer often opens the next.
_PATIENCE = 600  # Without jobs and without progress. After SIGTERM it is the usual timeout.
_LAST_SECONDS = 120  # After SIGTERM the node may be about to go, so there is an upload each second.


def in_thread(work: Callable[..., _Result], *arguments: object) -> Future[_Result]:
    """Unlike a pool's, this thread never holds up the exit."""
    future: Future[_Result] = Future()

    def run() -> None:
        try:
            future.set_result(work(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def _daemon_has_drained() -> bool:
    """Whether it has written all that dead jobs had logged. One that is not there has."""
    which = [] if os.environ.get("TFEVENTD_SOCKET") else ["--private"]
    try:
        status = subprocess.run(
            [_TFEVENTCTL, "status", "--json", *which], capture_output=True, timeout=5
        )
    except subprocess.TimeoutExpired:
        return False
    clients = json.loads(status.stdout).get("clients", ()) if status.returncode == 0 else ()
    return all(each.get("connected") or not int(each.get("backlog_bytes", 0)) for each in clients)


def _remove_uploaded(spool: Spool, mirror: Mirror, folders: list[str]) -> None:
    for folder in reversed(folders):
        for name in spool.remove_folder(folder, mirror.is_uploaded):
            mirror.files.pop(name, None)


class Server:
    def __init__(self, spool: Spool, url: Url) -> None:
        self._spool = spool
        self._mirror = Mirror(spool.files, url, variables.interval(), self._warn_of)
        self._mirrors = [self._mirror]  # And those of the spools that it finishes.
        self._hurry = threading.Event()
        self._watchers: set[socket.socket] = set()
        self._heads: dict[str, bytes] = {}  # By key. An object's first record never changes.
        self._warning = ""
        self._terminated_at = -math.inf
        self._patience: float = _PATIENCE

    def run(self, listener: socket.socket) -> int:
        signal.signal(signal.SIGTERM, self._on_sigterm)
        for meant_for_the_job in (signal.SIGHUP, signal.SIGINT, signal.SIGUSR1, signal.SIGUSR2):
            signal.signal(meant_for_the_job, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        self._spool.keep_from_cleaners()
        uploading = in_thread(self._keep_uploading)
        in_thread(self._keep_answering, listener)
        progress, moved_at, hurried_at, had_jobs = 0, time.monotonic(), -math.inf, True
        # If someone deletes the spool, its jobs make another and start an uploader for that.
        while not wait([uploading], _TICK).done and not self._spool.is_deleted():
            now, has_jobs = time.monotonic(), self._spool.has_jobs()
            is_late = has_jobs and hurried_at + 1 < now < self._terminated_at + _LAST_SECONDS
            if is_late or (had_jobs and not has_jobs):
                hurried_at = now
                self._hurry.set()
            had_jobs = has_jobs
            reached = progress if has_jobs else sum(each.progress() for each in self._mirrors)
            if has_jobs or reached != progress:
                progress, moved_at = reached, now
            elif now > moved_at + self._patience:
                command = shlex.join(["tfeventd-upload", self._spool.files, str(self._mirror.url)])
                self._tell(
                    f"gave up after {self._patience:g} s without progress. To finish: {command}"
                )
                return 1
        if uploading.done():
            uploading.result()  # For its error.
        return 0

    def _on_sigterm(self, number: int, frame: object) -> None:
        self._terminated_at, self._patience = time.monotonic(), variables.timeout()

    def _keep_answering(self, listener: socket.socket) -> None:
        while True:
            in_thread(self._answer, listener.accept()[0]).add_done_callback(_log_fault)

    def _keep_uploading(self) -> None:
        # First, since TensorBoard reads no more of a dead job's file once the next has appeared.
        for other in self._spool.left_over():
            self._finish(other)
        retries, pause, needed_at = pauses(5), self._mirror.scan_pause, time.monotonic()
        owed = False
        while True:
            hurry = self._hurry.wait(pause) or owed
            self._hurry.clear()
            if self._spool.has_jobs() or hurry:
                needed_at = time.monotonic()
            owed = not self._upload(hurry) and (hurry or not self._spool.has_jobs())
            if owed or self._mirror.failure:
                pause = next(retries)
                continue
            retries, pause = pauses(5), self._mirror.scan_pause
            if not self._spool.has_jobs():
                pause = max(needed_at + _LINGER - time.monotonic(), _TICK)
                if time.monotonic() > needed_at + _LINGER and self._spool.remove():
                    return

    def _upload(self, hurry: bool) -> bool:
        """Returns whether nothing has to be tried again."""
        if hurry:
            self._mirror.upload()
        closed = self._spool.closed_folders()
        is_closed = set(closed).__contains__
        drained = not (hurry or closed) or _daemon_has_drained()
        failures = self._mirror.upload(
            urgent=lambda name: hurry or is_closed(posixpath.dirname(name))
        )
        if drained:
            _remove_uploaded(self._spool, self._mirror, closed)
        return drained and not failures

    def _finish(self, other: Spool) -> None:
        mirror = Mirror(other.files, self._mirror.url, self._mirror.interval, lambda failure: None)
        self._mirrors.append(mirror)
        if failures := mirror.upload():
            self._tell(f"the spool {other.files} is left for later: {failures[0].cause}")
        _remove_uploaded(other, mirror, other.closed_folders())
        other.remove()

    def _warn_of(self, failure: Failure) -> None:
        self._warning = (
            f"cannot upload to {self._mirror.url}: {failure.cause}. Events wait in "
            f"{self._spool.files}, and the upload is tried again"
        )
        self._tell(self._warning)

    def _tell(self, warning: str) -> None:
        with contextlib.suppress(OSError):
            print(warning, file=sys.stderr)
        for line in self._watchers.copy():
            with contextlib.suppress(OSError):
                _reply(line, warning=warning)

    def _answer(self, line: socket.socket) -> None:
        with line, line.makefile("rb") as received:
            asked = json.loads(received.readline())
            request, path = asked["request"], asked["path"]
            if request == "watch":
                return self._watch(line)
            wanted = threading.Event()
            wanted.set()
            work: dict[str, Callable[[], dict[str, Any]]] = {
                "check": lambda: self._check(path),
                "sub-runs": lambda: self._sub_runs(path),
                "upload": lambda: self._upload_for_job(path, wanted),
            }
            result = in_thread(work[request])
            before = None
            try:
                while not wait([result], _TICK).done:
                    progress, failure = self._mirror.progress(path), self._mirror.failure
                    before = progress if before is None else before
                    _reply(line, progress=progress - before, cause=failure and failure.cause)
                _reply(line, done=True, **result.result())
            finally:
                wanted.clear()

    def _watch(self, line: socket.socket) -> None:
        self._watchers.add(line)
        try:
            if self._mirror.failure and self._warning:
                _reply(line, warning=self._warning)
            line.recv(1)
        finally:
            self._watchers.discard(line)
            self._hurry.set()

    def _upload_for_job(self, path: str, wanted: threading.Event) -> dict[str, Any]:
        retries = pauses(2)
        while self._mirror.upload(path) and wanted.is_set():
            time.sleep(next(retries))
        return {}

    def _check(self, path: str) -> dict[str, Any]:
        def check(store: Store) -> None:
            store.try_writing(posixpath.join(path, ""))
            store.try_reading(posixpath.join(path, ""))

        failure = self._mirror.attempt(check)
        if failure is None:
            return {}
        self._mirror.reconnect()
        if failure.lasting:
            return {"refused": True, "cause": failure.cause}
        self._mirror.note(failure)
        return {"warning": self._warning}

    def _sub_runs(self, path: str) -> dict[str, Any]:
        """What sub_runs_below() finds in the first records of the event files below a run."""
        prefix = posixpath.join(path, "")

        def fetch_heads(store: Store) -> None:
            for key, size in store.listing(prefix):
                folder, name = posixpath.split(key[len(prefix) :])
                copy = os.path.normpath(os.path.join(heads, folder))
                if folder and size and is_event_file_name(name) and is_within(copy, heads):
                    os.makedirs(copy, exist_ok=True)
                    if key not in self._heads:
                        self._heads[key] = store.read(key, 0, min(size, FIRST_RECORD_BYTES))
                    with open(os.path.join(copy, name), "wb") as file:
                        file.write(self._heads[key])

        with tempfile.TemporaryDirectory(dir=self._spool.folder) as heads:
            failure = self._mirror.attempt(fetch_heads)
            below = sub_runs_below(heads)
        return {"below": below, "cause": failure and failure.cause}


def _log_fault(answer: Future[None]) -> None:
    """A job that hangs up is none."""
    error = answer.exception()
    if error and not isinstance(error, (ConnectionError, json.JSONDecodeError)):
        traceback.print_exception(error)


def _reply(line: socket.socket, **fields: object) -> None:
    line.sendall(json.dumps(fields).encode() + b"\n")


def serve(folder: str, url: str, lock: int, listener: int) -> NoReturn:
    status = Server(Spool(folder, lock), Url.parse(url)).run(socket.socket(fileno=listener))
    os._exit(status)  # A request may still be under way.
