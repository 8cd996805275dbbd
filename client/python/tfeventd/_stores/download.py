"""A URL as a folder for the readers: links, named as its event objects are, into the cache."""

from __future__ import annotations

import contextlib
import errno
import os
import posixpath
import re
import threading
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import TypeVar

from .._native import chosen_names
from .._run.errors import Error
from .._run.location import is_event_file_name
from .bucket import Bucket, Stored
from .cache import Cache
from .choice import bucket_of
from .progress import ProgressLine, rounded_bytes
from .threads import in_parallel
from .url import Url

_SIGNS_OF_DELETION = (FileExistsError, FileNotFoundError)  # As the making of folders sees it.
_MOST_DELETIONS = 10

IDLE_SECONDS = 60.0  # Between listings, which stores bill for.
_BUSY_SECONDS = 15.0

_Table = TypeVar("_Table")


def _as_path(name: str) -> str:
    """A key is text, in which no part leads anywhere."""
    parts = filter(None, name.replace("\0", "%00").split("/"))
    return "/".join(part.replace(".", "%2E") if part in (".", "..") else part for part in parts)


def event_objects(bucket: Bucket, url: Url) -> dict[str, tuple[str, Stored]]:
    """The key and the state of each, by a relative path. A URL may also name one event file."""

    def events_at(prefix: str) -> list[tuple[str, str, Stored]]:
        return [
            (_as_path(key[prefix.rfind("/") + 1 :]), key, stored)
            for key, stored in sorted(bucket.patiently(lambda: list(bucket.listing(prefix))))
            if is_event_file_name(posixpath.basename(key))
        ]

    listed = []
    if is_event_file_name(posixpath.basename(url.path)):  # A folder may have such a name too.
        of_file = re.compile(re.escape(url.path) + "(-[0-9]{15})?")
        listed = [each for each in events_at(url.path) if of_file.fullmatch(each[1])]
    listed = listed or events_at(url.key(""))
    folders = {str(folder) for name, _, _ in listed for folder in PurePosixPath(name).parents}
    found: dict[str, tuple[str, Stored]] = {}
    for name, key, stored in listed:
        # Keys may differ only in their slashes, and one may be another's folder.
        while name in found or name in folders:
            name += "_"
        found[name] = key, stored
    return found


class Download:
    """Of the chosen runs. Each of the others has an empty file, so that readers know of it."""

    def __init__(
        self, text: str, runs: list[bytes] | None, with_parts: bool, warn: Callable[[str], None]
    ) -> None:
        """`with_parts` takes the folders below a chosen run too, as its row in a table does."""
        self.url = Url.parse_or_explain(text)
        self._runs, self._with_parts, self._warn = runs, with_parts, warn
        self._bucket = bucket_of(self.url)
        self._cache = Cache(self._bucket)
        self._shown: dict[str, Stored | None] = {}
        self._progress, self._counting = ProgressLine(), threading.Lock()
        self._fetched = self._total = 0
        self._is_in_trouble = False

    @contextlib.contextmanager
    def empty_folder(self) -> Iterator[str]:
        """For follow() to fill."""
        with self._cache.view() as self._view:
            self._top = f"{self._view}/runs"
            with contextlib.suppress(*_SIGNS_OF_DELETION):
                os.mkdir(self._top)
            yield self._top

    @contextlib.contextmanager
    def folder(self, may_be_empty: bool = False) -> Iterator[str]:
        with self.empty_folder() as folder:
            self._update_at_either_spelling()
            if not self._shown and not may_be_empty:
                raise FileNotFoundError(f"there is no event file under {str(self.url)!r}")
            yield folder

    def follow(self) -> float:
        """Updates, with one warning for a spell of trouble. Returns the seconds until the next."""
        try:
            has_changed = self.update() if self._shown else self._update_at_either_spelling()
        except Error as error:
            if not self._is_in_trouble:
                self._warn(f"{error}. Trying again")
            self._is_in_trouble = True
            return IDLE_SECONDS
        self._is_in_trouble = False
        return _BUSY_SECONDS if has_changed else IDLE_SECONDS

    def _update_at_either_spelling(self) -> bool:
        if self.url != self.url.folded:
            with contextlib.suppress(Error):  # Some stores refuse a doubled slash.
                self.update()
        if self._shown:
            return True
        self.url = self.url.folded
        return self.update()

    def is_whole(self) -> bool:
        """The cache may be deleted at any moment."""
        names = [name for name, stored in self._shown.items() if stored]
        return all(os.path.exists(f"{self._top}/{name}") for name in ("", *names))

    def update(self) -> bool:
        """With one listing. Returns whether anything has changed. Raises Error."""
        try:
            found = event_objects(self._bucket, self.url)
            has_changed = self._show(found)
            for _ in range(_MOST_DELETIONS):
                if self.is_whole():
                    return has_changed
                self._shown.clear()
                self._show(found)
            raise Error(f"the cache at {self._view} is deleted over and over")
        except Exception as error:
            raise Error(f"cannot read {self.url}: {self._bucket.failure(error).cause}") from None
        finally:
            self._progress.show("")
            self._bucket.hang_up()

    def _chosen(self, names: set[str]) -> set[str]:
        listed = sorted(names)
        matches = chosen_names([os.fsencode(name or ".") for name in listed], self._runs)
        chosen = {name for name, is_chosen in zip(listed, matches, strict=True) if is_chosen}
        for name in listed if self._with_parts else ():
            above = name
            while above and above not in chosen:
                above = posixpath.dirname(above)
            if above in chosen:
                chosen.add(name)
        return chosen

    def _show(self, found: dict[str, tuple[str, Stored]]) -> bool:
        with contextlib.suppress(*_SIGNS_OF_DELETION):
            self._cache.make_folder()
            os.makedirs(self._top, exist_ok=True)
        gone = self._shown.keys() - found.keys()
        for name in gone:
            del self._shown[name]
            with contextlib.suppress(OSError):
                os.unlink(f"{self._top}/{name}")
        chosen = self._chosen({posixpath.dirname(name) for name in found})
        news = []
        for name, (key, stored) in found.items():
            if posixpath.dirname(name) not in chosen:
                stored = Stored(0, "not chosen")
            if self._shown.get(name, ()) not in (stored, None):
                news.append((name, key, stored))
        self._fetched = 0
        self._total = sum(self._cache.missing_bytes(key, stored) for _, key, stored in news)
        in_parallel(lambda each: self._show_one(*each), news, self._bucket.readers)
        return bool(gone) or any(stored.size for _, _, stored in news)

    def _show_one(self, name: str, key: str, stored: Stored) -> None:
        path = f"{self._top}/{name}"
        self._shown[name] = stored
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            if not stored.size:
                return open(path, "ab").close()
            with self._cache.copy_of(key, stored, self._count) as copy:
                if not (os.path.exists(path) and os.path.samefile(copy, path)):
                    os.link(copy, scratch := f"{self._view}/{threading.get_ident()}")
                    os.rename(scratch, path)
        except Exception as error:
            del self._shown[name]
            local = str(getattr(error, "filename", "")).startswith(os.path.dirname(self._view))
            if local and isinstance(error, _SIGNS_OF_DELETION):
                self._shown[name] = stored  # The cache was deleted, which is_whole() will see.
            elif local and isinstance(error, OSError) and error.errno == errno.ENAMETOOLONG:
                self._shown[name] = None
                self._warn(self.url.safe(f"{key!r} is left out: no file can have its name"))
            elif local or self._bucket.status_of(error) != 404:  # Else it was deleted just now.
                raise Error(self._bucket.failure(error, key).cause) from None

    def _count(self, count: int) -> None:
        with self._counting:
            self._fetched += count
            total = max(self._total, self._fetched)
            self._progress.show(
                f"fetching {rounded_bytes(self._fetched)} of {rounded_bytes(total)}"
            )


def read_url(
    text: str,
    runs: list[bytes] | None,
    with_parts: bool,
    reader: Callable[[bytes], tuple[_Table, list[str]]],
) -> tuple[_Table, list[str]]:
    """What `reader` makes of its folder, and the warnings."""
    warnings: list[str] = []
    download = Download(text, runs, with_parts, warnings.append)
    with download.folder() as folder:
        while True:
            try:
                table, more = reader(os.fsencode(folder))
                if download.is_whole():
                    shown = str(download.url).rstrip("/")
                    return table, warnings + [each.replace(folder, shown) for each in more]
            except OSError:
                if download.is_whole():
                    raise
            download.update()
