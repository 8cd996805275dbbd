"""A run whose folder is a URL: the daemon writes to a spool, which an uploader empties."""

from __future__ import annotations

import atexit
import contextlib
import os
import weakref

from .._native import Writer, warn_later
from .._run.errors import Error, warn
from .._run.location import Location, without_secrets
from .._run.run import Run, raise_warnings
from .._run.settings import Settings, opening
from .._run.turns import turn
from . import variables
from .link import Link, Stalled, in_background, locked
from .url import Url

_LONGEST_CHECK = 10


class _Hold:
    """Keeps a run's folder in the spool. It outlives a run that is dropped."""

    def __init__(self, url: Url, daemon: str, timeout: float) -> None:
        self.link, self.is_new = Link.hold(url, daemon)
        self.path, self.timeout = url.path, timeout
        _holds.add(self)

    def upload(self) -> None:
        self.link.upload(self.path, self.timeout)

    def release(self) -> None:
        with locked():
            if self in _holds:
                _holds.remove(self)
                self.link.release(self.path)

    def finish(self) -> None:
        try:
            self.upload()
        finally:
            self.release()

    def finish_or_warn(self) -> None:
        try:
            self.finish()
        except OSError as error:
            warn_later(str(error))


_holds: set[_Hold] = set()
_runs: weakref.WeakSet[SpooledRun] = weakref.WeakSet()


class SpooledRun(Run):
    _hold: _Hold | None = None
    native = None

    def __init__(
        self,
        location: Location,
        settings: Settings,
        purge_step: int | None,
        new_file: bool,
        parent: str,
    ) -> None:
        try:
            self._url = Url.parse(location.shown)
        except ValueError as error:
            shown = without_secrets(location.shown)
            raise ValueError(f"{shown!r} is a URL that tfeventd cannot take: {error}") from None
        self._url.check_library()
        variables.interval()  # For its error.
        self._timeout = settings.timeout_ms / 1000 if settings.timeout_ms else variables.timeout()
        hold = self._take_hold(settings)
        try:
            if hold.is_new:
                self._check(hold.link)
            super().__init__(location, settings, purge_step, new_file, parent)
        except BaseException:
            self._hold = None
            hold.release()
            raise
        _runs.add(self)
        raise_warnings()

    @property
    def folder(self) -> str:
        return self._folder

    def sync(self) -> None:
        super().sync()
        if hold := self._hold:
            hold.upload()

    def close(self) -> None:
        if hold := self._close_in_daemon():
            # A logging call such as add_hparams() must not wait. Its writer's close() will.
            if opening.get() and hold.link.holds_above(hold.path):
                hold.release()
            else:
                hold.finish()
        raise_warnings()

    def runs_below(self) -> dict[str, bool]:
        found = super().runs_below()
        if hold := self._hold:
            try:
                reply = hold.link.ask("sub-runs", hold.path, self._timeout)
            except Stalled as cause:
                reply = {"cause": cause}
            if reply["cause"]:
                warn(f"purge_step does not reach the sub-runs of {self._url}: {reply['cause']}")
            for name, named in reply.get("below", ()):
                found[name] = named or found.get(name, False)
        return found

    def turn_to_purge(self) -> contextlib.AbstractContextManager[None]:
        """Not on the run's own folder, where the uploader that is to answer may await its turn."""
        return turn(self._hold.link.spool.files) if self._hold else contextlib.nullcontext()

    def __del__(self) -> None:
        """The collector may have interrupted any code of this thread, so another one goes on."""
        hold, self.native = self._hold, None
        if hold:
            in_background(hold.finish_or_warn)

    def _take_hold(self, settings: Settings) -> _Hold:
        hold = self._hold = _Hold(self._url, settings.socket, self._timeout)
        self._folder = os.path.normpath(os.path.join(hold.link.spool.files, hold.path))
        return hold

    def _check(self, link: Link) -> None:
        """A store that is only away is no reason to end the job."""
        try:
            reply = link.ask("check", self._url.path, max(self._timeout, _LONGEST_CHECK))
        except Stalled as cause:
            link.warn(f"{self._url}: {cause}. Events wait in {link.spool.files}")
            return
        if reply.get("refused"):
            raise Error(
                f"cannot log to {self._url}: {reply['cause']}. Check the bucket's name, and that "
                "your credentials may list, read and write there"
            )
        if reply.get("warning"):
            link.warn(reply["warning"])

    def _open(self, purge_step: int | None, new_file: bool) -> Writer:
        with locked():
            if self._hold is None:
                self._take_hold(self._settings)
            self.native = native = super()._open(purge_step, new_file)
            return native

    def _close_in_daemon(self) -> _Hold | None:
        """If that fails the hold stays, since the daemon may yet write to the folder."""
        with locked():
            hold, native = self._hold, self.native
            self._hold = self.native = None
        if native:
            native.close()
        return hold


@atexit.register
def _finish_at_exit() -> None:
    """A container may take the uploader down as soon as the job has ended."""
    for run in list(_runs):
        with contextlib.suppress(Error):  # The library reports what is unwritten at exit.
            if run.native:
                run.native.flush()
    by_link: dict[Link, list[_Hold]] = {}
    for hold in list(_holds):
        by_link.setdefault(hold.link, []).append(hold)
    for link, holds in by_link.items():
        try:
            link.upload(os.path.commonpath([hold.path for hold in holds]), holds[0].timeout)
        except OSError as error:
            link.warn(str(error))
