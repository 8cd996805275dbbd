"""Google Cloud Storage, through its own library."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from typing import Any

from google.api_core import exceptions
from google.auth.exceptions import RefreshError
from google.cloud import storage

from .bucket import ABSENT, MIB, Body, Bucket, Conflict, Stored, fingerprint, only_here
from .url import Url

_CHUNK = 4 * MIB  # The library holds one in memory. Its own choice is 100 MiB.
# Each kind of credentials has some of these.
_WHO = ("service_account_email", "client_id", "refresh_token", "_audience", "_credential_source")


def _stored(blob: Any) -> Stored:
    return Stored(blob.size, str(blob.generation), (blob.metadata or {}).get("tfeventd", ""))


def _who(credentials: Any) -> object:
    kind = type(credentials)
    who = [getattr(credentials, name, None) for name in _WHO]
    if kind.__module__.startswith("google.auth.compute_engine"):
        return os.uname().nodename
    return who if any(who) or kind.__name__ == "AnonymousCredentials" else only_here(credentials)


class Gcs(Bucket):
    writers = 4
    readers = 10  # The library keeps no more connections.

    def __init__(self, url: Url) -> None:
        client = storage.Client(project=None)
        self.url, self._bucket = url, client.bucket(url.host)
        self._credentials = client._credentials
        self.endpoint = client._connection.API_BASE_URL
        self.identity = fingerprint(_who(self._credentials))
        self._written: dict[str, float] = {}  # When each object last was.

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_bucket": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        options = {"api_endpoint": self.endpoint}
        client = storage.Client(None, self._credentials, client_options=options)
        self._bucket = client.bucket(self.url.host)

    def write(
        self, key: str, body: Body, note: str = "", instead_of: Stored | None = None
    ) -> Stored:
        # An object takes one write a second.
        time.sleep(max(self._written.pop(key, -1) + 1 - time.monotonic(), 0))
        blob = self._bucket.blob(key, chunk_size=_CHUNK)
        if note:
            blob.metadata = {"tfeventd": note}
        generation = instead_of and (0 if instead_of == ABSENT else int(instead_of.version))
        size = body.size if body.size <= 2 * _CHUNK else None  # With none, it is sent in chunks.
        try:
            blob.upload_from_file(body, size=size, if_generation_match=generation, retry=None)
        except exceptions.PreconditionFailed as error:
            if instead_of is None:
                raise
            raise Conflict("PreconditionFailed") from error
        finally:
            self._written[key] = time.monotonic()
        if blob.size != body.size:
            raise OSError(f"the store has kept {blob.size} of {body.size} bytes")
        return _stored(blob)

    def stat(self, key: str) -> Stored:
        blob = self._bucket.get_blob(key, retry=None)
        return ABSENT if blob is None else _stored(blob)

    def read(self, key: str, start: int, end: int) -> bytes:
        blob = self._bucket.blob(key)
        return bytes(blob.download_as_bytes(start=start, end=end - 1, checksum=None, retry=None))

    def listing(self, prefix: str) -> Iterator[tuple[str, Stored]]:
        blobs = self._bucket.list_blobs(prefix=prefix, retry=None)
        return ((blob.name, _stored(blob)) for blob in blobs)

    def hang_up(self) -> None:
        self._bucket.client.close()

    @staticmethod
    def status_of(error: Exception) -> int:
        if isinstance(error, RefreshError):
            return 503 if error.retryable else 401
        if isinstance(error, exceptions.GoogleAPICallError):
            return int(error.code or 0)
        return 400 if isinstance(error, ValueError) else 0
