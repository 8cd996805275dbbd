"""Any other file system that fsspec knows. Its files are written whole, and with no condition."""

from __future__ import annotations

import contextlib
import posixpath
import shutil
from collections.abc import Iterator

import fsspec

from .store import MIB, Body, Store, Stored, scratch_name
from .url import Url


class Other(Store):
    threads = 1  # Many have a single connection.
    piece_bytes = 4 * MIB

    def __init__(self, url: Url) -> None:
        self._top = url.top
        self._files = fsspec.url_to_fs(self._top.with_secrets(), skip_instance_cache=True)[0]

    def _path(self, key: str) -> str:
        # Private in name, and what each implementation has to provide.
        return str(self._files._strip_protocol(self._top.with_secrets() + key))

    def stat(self, key: str) -> Stored | None:
        self._files.invalidate_cache()
        try:
            return Stored(self._files.size(self._path(key)), "")
        except FileNotFoundError:
            return None

    def read(self, key: str, start: int, end: int) -> bytes:
        return bytes(self._files.cat_file(self._path(key), start=start, end=end))

    def write(self, key: str, body: Body, old: Stored | None, same: int, stamp: str = "") -> Stored:
        files, path = self._files, self._path(key)
        folder = posixpath.dirname(path)
        # The asynchronous ones are object stores, where a file appears whole. Others would first
        # cut it to nothing.
        written = path if files.async_impl else posixpath.join(folder, scratch_name())
        if old is None and not files.async_impl:
            files.makedirs(folder, exist_ok=True)
        try:
            with files.open(written, "wb") as file:
                shutil.copyfileobj(body, file, MIB)
            if written != path:
                files.mv(written, path)
        except Exception:
            if written != path:
                with contextlib.suppress(Exception):
                    files.rm_file(written)
            raise
        return Stored(body.size, "")

    def listing(self, prefix: str) -> Iterator[tuple[str, int]]:
        top = self._path(prefix)
        for path, about in self._files.find(top, detail=True).items():
            yield prefix + posixpath.relpath(path, top), about["size"]

    def try_reading(self, prefix: str) -> None:
        self.stat(prefix + scratch_name())

    def try_writing(self, prefix: str) -> None:
        key = prefix + scratch_name()
        self.write(key, Body(lambda offset, count: b"", 0, 0), None, 0)
        self._files.rm_file(self._path(key))

    @staticmethod
    def is_refusal(error: Exception) -> bool:
        """Each implementation has errors of its own, so all count but those of a network."""
        return not isinstance(error, (ConnectionError, EOFError, TimeoutError))
