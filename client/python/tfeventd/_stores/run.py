"""A run whose folder is a URL: the daemon writes to a spool, which an uploader empties."""

from __future__ import annotations

import atexit
import contextlib
import os
import time
import weakref
from collections.abc import Iterator

from .._native import Writer, warn_later
from .._run import ending
from .._run.cause import FINISHED
from .._run.errors import Error, warn
from .._run.location import Location
from .._run.run import Run, raise_warnings
from .._run.settings import Settings, opening
from . import variables
from .choice import bucket_of, check_writable
from .line import Destination, Line, Stalled, in_background, inner_uploaders, locked
from .mirror import has_no_events
from .spool import Spool
from .spool_names import finishing_command, spool_name, spool_root
from .sub_runs import sub_runs_in_bucket
from .url import Url, has_dots, is_within

_LONGEST_CHECK = 10


def _destination_of(url: Url, daemon: str) -> Destination:
    check_writable(url)
    bucket, environment = bucket_of(url), dict(os.environ)
    if daemon := daemon or environment.get("TFEVENTD_SOCKET", ""):
        environment["TFEVENTD_SOCKET"] = os.path.abspath(daemon)
    pickled = bucket.pickled()
    name = spool_name(bucket, environment, is_shared=pickled is not None)
    with _spooling():
        return Destination(os.path.join(spool_root(), name), bucket, pickled, environment)


@contextlib.contextmanager
def _spooling() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Error(
            f"cannot make a spool ({error}): set TFEVENTD_SPOOL to a folder on a local disk"
        ) from None


class _Hold:
    """Keeps a run's folder in the spool. It outlives a run that is dropped."""

    def __init__(self, destination: Destination, url: Url, timeout: float) -> None:
        self.url, self.path, self.timeout = url, url.below_top, timeout
        with _spooling():
            self.line = Line.hold(destination, self.path)
        self.folder = os.path.normpath(os.path.join(self.line.spool.files, self.path))
        _holds.add(self)

    def upload(self, path: str | None = None) -> None:
        global _gave_up
        path = self.path if path is None else path
        line, above, when, message = _gave_up
        # A writer closes its sub-runs after its run, and they must not each wait again.
        is_part = line is self.line and path != above and is_within(path, above)
        if not is_part or time.monotonic() > when + 1:
            try:
                self.line.upload(path, self.timeout)
                return
            except Stalled as cause:
                above, url = path, self.url._replace(path=self.url.top.key(path))
                folder = os.path.normpath(os.path.join(self.line.spool.files, path))
                message = (
                    f"{url}: gave up the wait for the upload after {self.timeout:g} s without "
                    f"progress ({cause}). The events are in the spool {folder}, and the uploader "
                    f"goes on trying. To finish by hand: {finishing_command(folder, url)}"
                )
        _gave_up = self.line, above, time.monotonic(), message
        raise Error(message)

    def release(self) -> None:
        with locked():
            if self in _holds:
                _holds.remove(self)
                self.line.release(self.path)

    def take_back(self) -> None:
        """After an opening that failed, whose version record is for nobody."""
        self.release()
        with (
            contextlib.suppress(OSError),
            contextlib.closing(Spool(self.line.destination.folder)) as view,
        ):
            view.remove_folder(self.path, lambda name, _: has_no_events(f"{view.files}/{name}"))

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


_gave_up: tuple[Line | None, str, float, str] = (None, "", 0.0, "")
_holds: set[_Hold] = set()
_runs: weakref.WeakSet[SpooledRun] = weakref.WeakSet()
_wholes: weakref.WeakValueDictionary[object, SpooledRun] = weakref.WeakValueDictionary()
"""The run of each writer, by the `family` of its Openings."""


class SpooledRun(Run):
    _hold: _Hold | None = None
    _whole: SpooledRun | None
    _destination: Destination
    _url: Url
    native = None

    def __init__(
        self,
        location: Location,
        settings: Settings,
        purge_step: int | None,
        new_file: bool,
        parent: str,
    ) -> None:
        """Raises Error, ImportError or ValueError if it cannot serve, and then leaves nothing."""
        family = told.family if (told := opening.get()) else None
        whole = _wholes.get(family)
        url = whole and whole._url_of_part(location.shown)
        self._whole = whole if url else None
        url = url or Url.parse(location.shown)
        variables.interval()  # For its error.
        self._timeout = settings.timeout_ms / 1000 if settings.timeout_ms else variables.timeout()

        def begin(at: Url) -> None:
            # The parts of a run go where that goes, whatever has been changed since.
            inherited = self._whole and self._whole._destination
            self._destination, self._url = inherited or _destination_of(at, settings.socket), at
            hold = self._take_hold()
            try:
                Run.__init__(self, location, settings, purge_step, new_file, parent)
                if not self._whole:
                    self._prove(hold)
            except BaseException:
                with contextlib.suppress(Error):
                    self._close_in_daemon()
                hold.take_back()
                raise

        try:
            begin(url)
        except Error:
            if self._whole or url == url.folded:
                raise
            begin(url.folded)  # Some stores refuse a doubled slash.
        is_respelled = self._url != url or (has_dots(location.shown) and url.scheme in ("s3", "gs"))
        if is_respelled and not self._whole:
            warn_later(f"the run is stored at {self._url}: give that URL to TensorBoard")
        with locked():
            _runs.add(self)
            if family and not (whole and whole._hold):
                _wholes[family] = self
        raise_warnings()

    @property
    def folder(self) -> str:
        return self._folder

    def sync(self) -> None:
        super().sync()
        if hold := self._hold:
            hold.upload()

    def close(self) -> None:
        ending.note_closing(self)
        if hold := self._close_in_daemon():
            # A logging call such as add_hparams() must not wait. Its writer's close() will.
            if opening.get() and self._whole and self._whole._hold:
                hold.release()
            else:
                hold.finish()
        raise_warnings()

    def runs_below(self) -> dict[str, bool]:
        found = super().runs_below()
        try:
            for name, named in sub_runs_in_bucket(
                self._destination.bucket, self._url, self._timeout
            ):
                found[name] = named or found.get(name, False)
        except Error as error:
            warn(f"purge_step does not reach the sub-runs of {self._url}: {error}")
        return found

    def __del__(self) -> None:
        """The collector may have interrupted any code of this thread, so another one goes on."""
        hold, self.native = self._hold, None
        if hold:
            in_background(hold.finish_or_warn)

    def _url_of_part(self, folder: str) -> Url | None:
        """For a folder below this run, while that is open."""
        ours, part = self._url.folded, Url.parse(folder, is_all_names=True).folded
        if self._hold and ours[:2] == part[:2] and ours != part and is_within(part.path, ours.path):
            return self._url._replace(path=self._url.key(part.path[len(ours.path) :].lstrip("/")))
        return None

    def _take_hold(self) -> _Hold:
        hold = self._hold = _Hold(self._destination, self._url, self._timeout)
        self._folder = hold.folder
        return hold

    def _prove(self, hold: _Hold) -> None:
        """By putting the first object. A store that is only away is no reason to end the job."""
        bucket, patience = self._destination.bucket, max(self._timeout, _LONGEST_CHECK)
        self.wait_unless_lagging()
        try:
            failure = hold.line.upload(hold.path, patience, once=True)
        except Stalled as cause:
            return hold.line.warn(f"{self._url}: {cause}. Events wait in {hold.line.spool.files}")
        if self._settings.lazy and not failure:  # There is no object yet.
            try:
                bucket.try_listing(self._url.key(""))
            except Exception as error:
                failure = bucket.failure(error) if bucket.status_of(error) != 403 else None
            bucket.hang_up()
        if failure and failure.lasting:
            raise Error(
                f"cannot log to {self._url}: {failure.cause}. Check the bucket's name, and that "
                "your credentials may write there"
            )

    def _open(self, purge_step: int | None, new_file: bool) -> Writer:
        with locked():
            if self._hold is None:
                self._take_hold()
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
    ending.end_job()  # Else its marks would come after the upload.
    for run in list(_runs):
        with contextlib.suppress(Error):  # The library reports what is unwritten at exit.
            if run._destination.pickled is None:
                run._close_in_daemon()
            elif run.native:
                run.native.end(FINISHED, "")  # The exit would say so after the upload.
                run.native.flush()
    by_line: dict[Line, list[_Hold]] = {}
    for hold in list(_holds):
        by_line.setdefault(hold.line, []).append(hold)
    for line, holds in by_line.items():
        try:
            holds[0].upload(os.path.commonpath([hold.path for hold in holds]))
        except OSError as error:
            line.warn(str(error))
        for hold in holds if line.destination.pickled is None else ():
            hold.release()
    # An uploader that is a thread of ours has this long to remove its spool.
    deadline = time.monotonic() + 3
    while inner_uploaders and time.monotonic() < deadline:
        time.sleep(0.01)
