"""Google Cloud Storage, through its own library."""

from __future__ import annotations

import contextlib
import hashlib
import posixpath
import secrets
import time
from collections.abc import Iterator
from typing import Any

from google.api_core import exceptions
from google.auth.exceptions import DefaultCredentialsError, RefreshError
from google.cloud.storage import Client
from google.cloud.storage.retry import DEFAULT_RETRY

from .store import MIB, SCRATCH, Body, Conflict, Store, Stored, scratch_name
from .url import Url

# Below this, one request for the whole object is cheaper than the four that append to it.
_SMALL = MIB // 4
_CHUNK = 4 * MIB  # The library holds one in memory. Its own choice is 100 MiB.
# The library's own limit would keep the cause of an outage to itself for two minutes.
_RETRY = DEFAULT_RETRY.with_timeout(3)

# When each object was last written. It outlasts a new connection after a failure.
_written: dict[str, float] = {}


def _stored(blob: Any) -> Stored:
    return Stored(blob.size, str(blob.generation), (blob.metadata or {}).get("tfeventd", ""))


class Gcs(Store):
    threads = 4

    def __init__(self, url: Url) -> None:
        self._bucket = Client(project=None).bucket(url.host)

    def stat(self, key: str) -> Stored | None:
        blob = self._bucket.get_blob(key, retry=_RETRY)
        return None if blob is None else _stored(blob)

    def read(self, key: str, start: int, end: int) -> bytes:
        blob = self._bucket.blob(key)
        return bytes(blob.download_as_bytes(start=start, end=end - 1, checksum=None, retry=_RETRY))

    def write(self, key: str, body: Body, old: Stored | None, same: int, stamp: str = "") -> Stored:
        # An object takes one write a second.
        time.sleep(max(_written.pop(key, -1) + 1 - time.monotonic(), 0))
        generation = int(old.version) if old else 0
        try:
            if same < _SMALL:
                return _stored(self._put(key, body, generation, stamp))
            return _stored(self._append(key, body.part(same, body.size), generation))
        except exceptions.PreconditionFailed as error:
            raise Conflict("PreconditionFailed") from error
        finally:
            _written[key] = time.monotonic()

    def _put(self, key: str, body: Body, generation: int, stamp: str = "") -> Any:
        blob = self._bucket.blob(key, chunk_size=_CHUNK)
        if stamp:
            blob.metadata = {"tfeventd": stamp}
        size = body.size if body.size <= _CHUNK else None  # With none, it is sent in chunks.
        blob.upload_from_file(body, size=size, if_generation_match=generation, retry=_RETRY)
        return blob

    def _append(self, key: str, body: Body, generation: int) -> Any:
        digest = hashlib.sha256(key.encode()).hexdigest()[:16]
        prefix = posixpath.join(posixpath.dirname(key), f"{SCRATCH}{digest}-")
        tail = self._put(prefix + secrets.token_hex(8), body, 0)
        blob = self._bucket.blob(key)
        blob.content_type = tail.content_type
        try:
            # After a lost reply, the next look at the object tells whether it has grown.
            blob.compose([self._bucket.blob(key), tail], if_generation_match=generation, retry=None)
        except exceptions.NotFound as error:
            raise Conflict("NotFound") from error
        finally:
            # Killed uploaders may have left theirs too.
            with contextlib.suppress(exceptions.GoogleAPIError, OSError):
                for left in self._bucket.list_blobs(prefix=prefix, retry=_RETRY):
                    left.delete(retry=_RETRY)
        return blob

    def listing(self, prefix: str) -> Iterator[tuple[str, int]]:
        blobs = self._bucket.list_blobs(prefix=prefix, retry=_RETRY)
        return ((blob.name, blob.size) for blob in blobs)

    def try_reading(self, prefix: str) -> None:
        list(self._bucket.list_blobs(prefix=prefix, max_results=1, retry=_RETRY))

    def try_writing(self, prefix: str) -> None:
        # To replace an object takes the right to delete it, so that is tried too.
        blob = self._bucket.blob(prefix + scratch_name())
        blob.upload_from_string(b"", retry=_RETRY)
        with contextlib.suppress(exceptions.NotFound):
            blob.delete(retry=_RETRY)

    @staticmethod
    def is_refusal(error: Exception) -> bool:
        if isinstance(error, RefreshError):
            return not error.retryable
        if isinstance(error, exceptions.GoogleAPICallError):
            return error.code in (400, 401, 403, 404)
        return isinstance(error, (DefaultCredentialsError, ValueError))
