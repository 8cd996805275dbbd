"""A job's hold on a spool, and its line to the uploader, which it starts and starts again.

A request is a line of JSON on a connection of its own; server.py has the replies.
"""

from __future__ import annotations

import collections
import contextlib
import json
import os
import shlex
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from .._native import warn_later
from .._run.errors import Error
from .._values.imports import loaded
from .spool import Spool, cannot_spool, spool_folder
from .url import Url, is_within

# The uploader forks, so that it is no child of the job. A SIGTERM waits until it has a handler.
_START = """\
import sys; sys.path[:] = filter(None, sys.path); import json, os, signal
signal.pthread_sigmask(signal.SIG_SETMASK, [signal.SIGTERM])
with open("/proc/self/comm", "w") as name: name.write(sys.argv[1])
told = json.load(sys.stdin); os.fork() and os._exit(0); sys.path[:] = told.pop("path")
from tfeventd._stores.server import serve; serve(**told)"""

_PACKAGES = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))

# A fork waits for it, so no child inherits an uploader's descriptors.
_lock = threading.RLock()
_links: dict[str, Link] = {}


def locked() -> contextlib.AbstractContextManager[object]:
    """Guards the links. While the interpreter ends, a thread that has the lock never runs again."""
    return contextlib.nullcontext() if sys.is_finalizing() else _lock


def in_background(work: Callable[[], object]) -> None:
    """While the interpreter ends, starting a thread would raise or hang, so nothing is done."""
    if not sys.is_finalizing():
        with contextlib.suppress(RuntimeError):
            threading.Thread(target=work, name="tfeventd", daemon=True).start()


class Stalled(Exception):
    """The uploader made no progress in time. The text is the cause."""


def _variables(url: Url, daemon: str) -> dict[str, str]:
    """The uploader's environment: the job's, and what the job has told the store's library."""
    variables = dict(os.environ)
    if daemon := daemon or variables.get("TFEVENTD_SOCKET", ""):
        variables["TFEVENTD_SOCKET"] = os.path.abspath(daemon)
    if url.scheme == "s3" and (session := getattr(loaded("boto3"), "DEFAULT_SESSION", None)):
        # boto3 has no public way to tell what was given to it from what it would look up.
        given, keys = session._session.instance_variables(), session._session._credentials
        names = {"profile": "AWS_PROFILE", "region": "AWS_DEFAULT_REGION"}
        variables |= {names[name]: given[name] for name in names if given.get(name)}
        if keys and keys.method == "explicit":
            variables["AWS_ACCESS_KEY_ID"] = keys.access_key
            variables["AWS_SECRET_ACCESS_KEY"] = keys.secret_key
            variables["AWS_SESSION_TOKEN"] = keys.token or ""
        elif given.get("profile"):  # It overrules keys in the environment, as AWS_PROFILE does not.
            variables.pop("AWS_ACCESS_KEY_ID", None)
    if options := getattr(loaded("fsspec.config"), "conf", {}).get(url.scheme):
        variables[f"FSSPEC_{url.scheme.upper()}"] = json.dumps(options, default=str)
    return variables


class Link:
    """There is one for each spool in which the process has a run open."""

    def __init__(self, spool: Spool, top: Url, variables: dict[str, str]) -> None:
        self.spool, self._top, self._variables = spool, top, variables
        self._held: collections.Counter[str] = collections.Counter()
        self._shared: set[str] = set()
        """A forked process has these open too, so their locks stay."""
        self._watching: socket.socket | None = None
        self._told: set[str] = set()
        self._gave_up = ("", 0.0, "")

    @classmethod
    def hold(cls, url: Url, daemon: str) -> tuple[Link, bool]:
        """Also returns whether the run lies outside all that were open."""
        variables = _variables(url, daemon)
        folder = spool_folder(url, variables)
        with locked():
            try:
                if link := _links.get(folder):
                    link.spool.hold(url.path)
                else:
                    link = _links[folder] = cls(Spool.holding(folder, url.path), url.top, variables)
                    in_background(link._watch)
            except OSError as error:
                raise cannot_spool(error) from None
            is_new = not any(is_within(url.path, path) for path in link._held)
            link._held[url.path] += 1
        return link, is_new

    def holds_above(self, path: str) -> bool:
        with locked():
            return any(held != path and is_within(path, held) for held in self._held)

    def release(self, path: str) -> None:
        with locked():
            self._held[path] -= 1
            if self._held[path]:
                return
            del self._held[path]
            if path not in self._shared:
                self.spool.release(path)
            if not self._held:
                self.spool.close()
                if _links.get(self.spool.folder) is self:
                    del _links[self.spool.folder]
                if self._watching:
                    with contextlib.suppress(OSError):
                        self._watching.shutdown(socket.SHUT_RDWR)

    def warn(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            warn_later(message)

    def ask(self, request: str, path: str, timeout: float) -> dict[str, Any]:
        """Returns the last reply, or raises Stalled after `timeout` seconds without progress."""
        deadline, deaths = time.monotonic() + timeout, 0
        cause = "the store does not answer"
        while (left := deadline - time.monotonic()) > 0:
            if not self._held:  # Another thread has closed the run, and has waited for it.
                return {"cause": None}
            try:
                line = self._connect(left)
            except ConnectionRefusedError:  # Another job is just starting the uploader.
                time.sleep(0.01)
                continue
            progress = 0
            with line, contextlib.suppress(ConnectionError, TimeoutError):
                for reply in _exchange(line, {"request": request, "path": path}):
                    if reply.get("done"):
                        return reply
                    cause = reply["cause"] or cause
                    if reply["progress"] > progress:
                        deadline, progress = time.monotonic() + timeout, reply["progress"]
                    if (left := deadline - time.monotonic()) <= 0:
                        break
                    line.settimeout(left)
            if deadline > time.monotonic():
                deaths, cause = deaths + 1, self._why_it_ended()
                if request == "check" and deaths > 2:
                    raise Error(cause)
                time.sleep(min(0.01 * deaths, 1))
        raise Stalled(cause)

    def upload(self, path: str, timeout: float) -> None:
        """Waits until all that is in the spool at and below a run is in the store."""
        above, when, message = self._gave_up
        # A writer closes its sub-runs after its run, and they must not each wait again.
        if time.monotonic() > when + 1 or path == above or not is_within(path, above):
            try:
                self.ask("upload", path, timeout)
                return
            except Stalled as cause:
                above, url = path, self._top._replace(path=path)
                folder = os.path.normpath(os.path.join(self.spool.files, path))
                command = shlex.join(["tfeventd-upload", folder, str(url)])
                message = (
                    f"{url}: gave up the wait for the upload after {timeout:g} s without progress "
                    f"({cause}). The events are in the spool {folder}, and the uploader goes on "
                    f"trying. To finish by hand: {command}"
                )
        self._gave_up = above, time.monotonic(), message
        raise Error(message)

    def _connect(self, timeout: float) -> socket.socket:
        with locked(), self._address() as address, contextlib.ExitStack() as undo:
            with contextlib.closing(Spool(self.spool.folder)) as view:
                if view.become_uploader():
                    self._start(view, address)
            line = undo.enter_context(socket.socket(socket.AF_UNIX))
            line.settimeout(timeout)
            try:
                line.connect(address)
            except (BlockingIOError, FileNotFoundError) as error:
                raise ConnectionRefusedError from error
            undo.pop_all()
        return line

    def _address(self) -> contextlib.AbstractContextManager[str]:
        if not self._held:
            raise ConnectionRefusedError
        if self.spool.is_deleted():
            deleted, self.spool = (
                self.spool,
                Spool.holding(self.spool.folder, next(iter(self._held))),
            )
            deleted.close()
            for path in self._held:
                self.spool.hold(path)
        return self.spool.socket_address()

    def _start(self, view: Spool, address: str) -> None:
        """The uploader is given its lock and its socket, so it can be asked before it is up."""
        with contextlib.suppress(FileNotFoundError):
            os.unlink(address)
        with socket.socket(socket.AF_UNIX) as listener, open(view.log, "ab") as log:
            listener.bind(address)
            listener.listen(socket.SOMAXCONN)
            told = {
                "path": [*map(os.path.abspath, sys.path), _PACKAGES],
                "folder": view.folder,
                "url": self._top.with_secrets(),
                "lock": view.descriptor,
                "listener": listener.fileno(),
            }
            started = subprocess.run(
                [sys.executable, "-c", _START, "tfeventd-upload", view.folder],
                input=json.dumps(told).encode(),
                stdout=log,
                stderr=log,
                env=self._variables,
                pass_fds=(view.descriptor, listener.fileno()),
                start_new_session=True,
            )
        if started.returncode:
            raise Error(self._why_it_ended())

    def _why_it_ended(self) -> str:
        words = "without a word"
        with contextlib.suppress(OSError, IndexError), open(self.spool.log, "rb") as log:
            words = "with: " + log.readlines()[-1].decode(errors="replace").strip()
        return self._top.safe(f"the uploader for {self._top} has ended {words}")

    def _watch(self) -> None:
        """Takes warnings. When this connection ends, the uploader knows that the job has."""
        pause = 0.0
        while True:
            time.sleep(pause)
            start = time.monotonic()
            with contextlib.suppress(OSError):
                with locked():
                    if not self._held:
                        return
                    line = self._watching = self._connect(1)
                with line:
                    line.settimeout(None)
                    for reply in _exchange(line, {"request": "watch", "path": ""}):
                        self.warn(reply["warning"])
            pause = 0 if time.monotonic() > start + 5 else min(2 * pause + 0.01, 2)


def _exchange(line: socket.socket, request: dict[str, str]) -> Iterator[dict[str, Any]]:
    line.sendall(json.dumps(request).encode() + b"\n", socket.MSG_NOSIGNAL)
    received = b""
    while data := line.recv(1 << 16):
        *replies, received = (received + data).split(b"\n")
        yield from map(json.loads, replies)


def _before_fork() -> None:
    _lock.acquire()
    for link in _links.values():
        link._shared.update(link._held)


def _in_child() -> None:
    for link in _links.values():
        if link._watching:
            link._watching.close()
            link._watching = None
    _links.clear()
    _lock.release()


os.register_at_fork(before=_before_fork, after_in_parent=_lock.release, after_in_child=_in_child)
