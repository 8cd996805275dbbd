"""A job's hold on a spool, and its line to the uploader, which it starts and starts again."""

from __future__ import annotations

import collections
import contextlib
import json
import os
import pickle
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .._native import AwaitedUpload, warn_later
from .._run.errors import Error
from .bucket import Bucket, Failure
from .spool import Spool
from .spool_names import stranded_spools
from .uploader import Uploader

# The uploader forks, so that it is no child of the job. A SIGTERM waits until it has a handler.
_START = """\
import sys; sys.path[:] = filter(None, sys.path); import os, pickle, signal
signal.pthread_sigmask(signal.SIG_SETMASK, [signal.SIGTERM])
with open("/proc/self/comm", "w") as name: name.write(sys.argv[1])
path, *told = pickle.load(sys.stdin.buffer); os.fork() and os._exit(0); sys.path[:] = path
from tfeventd._stores.uploader import serve; serve(sys.argv[2], *told)"""

_PACKAGES = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))

# A fork waits for it, so no child inherits an uploader's descriptors.
_lock = threading.RLock()
_lines: dict[str, Line] = {}
inner_uploaders: set[Uploader] = set()
"""Those that are threads of this process."""


def locked() -> contextlib.AbstractContextManager[object]:
    """Guards the lines. While the interpreter ends, a thread that has the lock never runs again."""
    return contextlib.nullcontext() if sys.is_finalizing() else _lock


def in_background(work: Callable[[], object]) -> None:
    """While the interpreter ends, starting a thread would raise or hang, so nothing is done."""
    if not sys.is_finalizing():
        with contextlib.suppress(RuntimeError):
            threading.Thread(target=work, name="tfeventd", daemon=True).start()


class Stalled(Exception):
    """The uploader made no progress in time. The text is the cause."""


class Destination(NamedTuple):
    """How a writer's events reach their store, as settled at its opening."""

    folder: str
    bucket: Bucket
    pickled: bytes | None
    """Without it, the uploader is a thread of the job."""
    variables: dict[str, str]


class Line:
    """There is one for each spool in which the process has a run open."""

    def __init__(self, destination: Destination, path: str) -> None:
        self.destination = destination
        self.spool = Spool.holding(destination.folder, destination.bucket, path)
        self._held: collections.Counter[str] = collections.Counter()
        self._shared: set[str] = set()
        """A forked process has these open too, so their locks stay."""
        self._watching: socket.socket | None = None
        self._told: set[str] = set()
        self._awaited: object = AwaitedUpload(os.fsencode(destination.folder) + b"/socket", b"\0")

    @classmethod
    def hold(cls, destination: Destination, path: str) -> Line:
        with locked():
            if (line := _lines.get(destination.folder)) is None:
                line = _lines[destination.folder] = cls(destination, path)
                for warning in stranded_spools(line.spool, destination.bucket):
                    warn_later(warning)
                in_background(line._watch)
            line.spool.hold(path)
            line._held[path] += 1
            try:
                line.spool.make_folder(path)
            except OSError:
                line.release(path)
                raise
        return line

    def release(self, path: str) -> None:
        with locked():
            self._held[path] -= 1
            if self._held[path]:
                return
            del self._held[path]
            if path not in self._shared:
                self.spool.release(path)
            if not self._held:
                self._awaited = None
                self.spool.close()
                if _lines.get(self.spool.folder) is self:
                    del _lines[self.spool.folder]
                if self._watching:
                    with contextlib.suppress(OSError):
                        self._watching.shutdown(socket.SHUT_RDWR)

    def warn(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            warn_later(message)

    def upload(self, path: str, timeout: float, once: bool = False) -> Failure | None:
        """Waits until all that is in the spool at and below a path is in the store.

        With `once`, a failure ends the wait too. Raises Stalled after `timeout` without progress.
        """
        deadline, deaths = time.monotonic() + timeout, 0
        cause = "the store does not answer"
        if sys.is_finalizing() and self.destination.pickled is None:
            raise Stalled("the job's threads have ended")
        # Without a hold, another thread has closed the run, and has waited for it.
        while self._held:
            if (left := deadline - time.monotonic()) <= 0:
                raise Stalled(cause)
            try:
                connection = self._connect(left)
            except ConnectionRefusedError:  # Another job is just starting the uploader.
                time.sleep(0.01)
                continue
            with connection, contextlib.suppress(ConnectionError, TimeoutError):
                connection.sendall(os.fsencode(path) + b"\0", socket.MSG_NOSIGNAL)
                for reply in self._replies(connection):
                    failure = Failure(*reply["failure"]) if "failure" in reply else None
                    if "done" in reply or (failure and once):
                        return failure
                    cause = failure.cause if failure else cause
                    if "progress" in reply:
                        deadline = time.monotonic() + timeout
                    connection.settimeout(max(deadline - time.monotonic(), 0.001))
            if deadline > time.monotonic():
                deaths, cause = deaths + 1, self._why_it_ended()
                if once and deaths > 2:
                    raise Error(cause)
                time.sleep(min(0.01 * deaths, 1))
        return None

    def _replies(self, connection: socket.socket) -> Iterator[dict[str, Any]]:
        received = b""
        while data := connection.recv(1 << 16):
            *replies, received = (received + data).split(b"\n")
            for reply in map(json.loads, replies):
                if "warning" in reply:
                    self.warn(reply["warning"])
                yield reply

    def _connect(self, timeout: float) -> socket.socket:
        with locked(), contextlib.ExitStack() as undo:
            if not self._held:
                raise ConnectionRefusedError
            if self.spool.is_deleted():
                made = Spool.holding(
                    self.spool.folder, self.destination.bucket, next(iter(self._held))
                )
                self.spool.close()
                self.spool = made
                for path in self._held:
                    made.hold(path)
                    made.make_folder(path)
            if not self.spool.has_uploader():
                self._start()
            connection = undo.enter_context(socket.socket(socket.AF_UNIX))
            connection.settimeout(timeout)
            try:
                connection.connect(self.spool.address)
            except (BlockingIOError, FileNotFoundError) as error:
                raise ConnectionRefusedError from error
            undo.pop_all()
        return connection

    def _start(self) -> None:
        """The uploader is given its lock and its socket, so it can be asked before it is up."""
        destination = self.destination
        with contextlib.ExitStack() as ours:
            view = ours.enter_context(contextlib.closing(Spool(destination.folder)))
            if not view.become_uploader():
                return
            with contextlib.suppress(FileNotFoundError):
                os.unlink(view.address)
            listener = ours.enter_context(socket.socket(socket.AF_UNIX))
            listener.bind(view.address)
            listener.listen(socket.SOMAXCONN)
            if destination.pickled is None:
                uploader = Uploader(view, listener, destination.bucket, destination.variables)
                inner_uploaders.add(uploader)
                ours.pop_all()
                return in_background(lambda: _run_inside(uploader))
            descriptors = view.descriptor, listener.fileno()
            path = [*map(os.path.abspath, sys.path), _PACKAGES]
            started = subprocess.run(
                [sys.executable, "-c", _START, "tfeventd-upload", view.folder],
                input=pickle.dumps([path, destination.pickled, *descriptors]),
                stdout=ours.enter_context(open(view.log, "ab")),
                stderr=subprocess.STDOUT,
                env=destination.variables,
                pass_fds=descriptors,
                start_new_session=True,
            )
        if started.returncode:
            raise Error(self._why_it_ended())

    def _why_it_ended(self) -> str:
        words, url = "without a word", self.destination.bucket.url
        with contextlib.suppress(OSError, IndexError), open(self.spool.log, "rb") as log:
            words = "with: " + log.readlines()[-1].decode(errors="replace").strip()
        return url.safe(f"the uploader for {url} has ended {words}")

    def _watch(self) -> None:
        """Takes warnings. When this connection ends, the uploader knows that the job has."""
        pause = 0.0
        while self._held or not pause:
            start = time.monotonic()
            with contextlib.suppress(OSError):
                with locked():
                    connection = self._watching = self._connect(1)
                with connection:
                    connection.settimeout(None)
                    collections.deque(self._replies(connection), 0)
            pause = 0.01 if time.monotonic() > start + 5 else min(2 * pause + 0.01, 2)
            time.sleep(pause)


def _run_inside(uploader: Uploader) -> None:
    try:
        uploader.run()
    finally:
        with locked():
            inner_uploaders.remove(uploader)
            uploader.close()


def _before_fork() -> None:
    _lock.acquire()
    for line in _lines.values():
        line._shared.update(line._held)


def _in_child() -> None:
    for line in _lines.values():
        if line._watching:
            line._watching.close()
            line._watching = None
    while inner_uploaders:
        inner_uploaders.pop().close(in_child=True)
    _lines.clear()
    _lock.release()


os.register_at_fork(before=_before_fork, after_in_parent=_lock.release, after_in_child=_in_child)
