"""The uploader that a job starts. It ends when its jobs are gone and its spool is uploaded.

A job connects, and sends a run's path or none, and a NUL. The uploader sends all at and below that,
says so, and hangs up. Meanwhile it says when it gets on, and why it does not. Each connection also
gets the warnings. All replies are lines of JSON.
"""

from __future__ import annotations

import contextlib
import json
import math
import os
import pickle
import signal
import socket
import sys
import threading
import time
from concurrent.futures import wait
from typing import NoReturn

from . import variables
from .bucket import Bucket, Failure, pauses
from .mirror import Mirror
from .rounds import Rounds
from .spool import Spool
from .spool_names import finishing_command
from .threads import in_thread

_TICK = 0.1
_LINGER = 0.5  # A job that closes one writer often opens the next.
_PATIENCE = 600  # Without jobs and without progress. After SIGTERM it is the usual timeout.
_LAST_SECONDS = 120  # After SIGTERM the node may be about to go, so there is an upload each second.


class Uploader:
    def __init__(
        self, spool: Spool, listener: socket.socket, bucket: Bucket, environment: dict[str, str]
    ) -> None:
        self._spool, self._listener = spool, listener
        self._rounds = Rounds(spool, bucket, environment, self._warn)
        self._hurry = threading.Event()
        self._connections: set[socket.socket] = set()
        self._warning = ""
        self._terminated_at, self._patience = -math.inf, float(_PATIENCE)

    def run(self) -> int:
        uploading = in_thread(self._keep_uploading)
        in_thread(self._keep_answering)
        progress, moved_at = -1, 0.0
        # If someone deletes the spool, its jobs make another and start an uploader for that.
        while not wait([uploading], _TICK).done and not self._spool.is_deleted():
            if self._spool.has_jobs() or progress != (progress := self._rounds.progress("")):
                moved_at = time.monotonic()
            elif time.monotonic() > moved_at + self._patience:
                for mirror in self._rounds.mirrors():
                    self._tell(
                        f"gave up after {self._patience:g} s without progress, and "
                        f"{mirror.waiting_events()} events wait in the spool. "
                        f"To finish: {finishing_command(mirror.folder, mirror.url)}"
                    )
                return 1
        if uploading.done():
            uploading.result()  # For its error.
        return 0

    def terminate(self, *signal_and_frame: object) -> None:
        self._terminated_at, self._patience = time.monotonic(), variables.timeout()
        self._hurry.set()

    def close(self, in_child: bool = False) -> None:
        """For a thread of a job. A forked child must not keep the lock and the socket."""
        self._rounds.close()
        for each in (self._listener, *self._connections):
            with contextlib.suppress(OSError), each:
                if not in_child:
                    each.shutdown(socket.SHUT_RDWR)

    def _keep_uploading(self) -> None:
        retries, pause, owed = pauses(5), 0.0, False
        while True:
            is_late = time.monotonic() < self._terminated_at + _LAST_SECONDS
            hurry = self._hurry.wait(min(pause, 1) if is_late else pause) or is_late or owed
            self._hurry.clear()
            is_done = self._rounds.make_round(hurry)
            owed = hurry and not is_done
            if is_done and not self._spool.has_jobs():
                time.sleep(_LINGER)
                if self._spool.remove():
                    return
            if is_done and not any(mirror.failure for mirror in self._rounds.mirrors()):
                retries, pause = pauses(5), self._rounds.own.scan_pause
            else:
                pause = next(retries)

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
        def upload(path: str) -> None:
            retries, failure = pauses(2), None
            while not _is_gone(connection) and (failures := self._rounds.upload(path)):
                if failure != (failure := failures[0]):
                    _reply(connection, failure=failure)
                time.sleep(next(retries))

        with connection, contextlib.ExitStack() as at_the_end:
            self._connections.add(connection)
            at_the_end.callback(self._connections.remove, connection)
            if self._rounds.own.failure and self._warning:
                _reply(connection, warning=self._warning)
            request = b""
            while not request.endswith(b"\0"):
                if not (data := connection.recv(4096)):
                    return self._hurry.set()  # A job has ended.
                request += data
            path = os.fsdecode(request[:-1])
            progress, work = self._rounds.progress(path), in_thread(upload, path)
            while not wait([work], _TICK).done:
                if progress != (progress := self._rounds.progress(path)):
                    _reply(connection, progress=True)
            work.result()
            _reply(connection, done=True)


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
    status = uploader.run()
    sys.stderr.flush()
    os._exit(status)  # A request may still be under way.
