"""Amazon S3 and the stores that speak its protocol, through boto3."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import os
from collections.abc import Iterator
from typing import Any

import boto3
from boto3.s3.transfer import TransferConfig
from botocore import exceptions
from botocore.config import Config

from .bucket import ABSENT, MIB, Body, Bucket, Conflict, Stored, fingerprint
from .s3_session import Signer, hooks_of, is_patched
from .url import Url

LARGEST_PUT = 4096 * MIB  # S3 takes 5 GiB. Only a file such as a checkpoint has more.

_CHANGED = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")
_NO_CONDITIONS = ("501", "InvalidArgument", "InvalidRequest", "NotImplemented")
_EXPIRED = ("ExpiredToken", "InvalidToken", "InvalidAccessKeyId", "TokenRefreshRequired")
_REFUSALS = (
    exceptions.CredentialRetrievalError,
    exceptions.NoCredentialsError,
    exceptions.ParamValidationError,
    exceptions.SSOError,
    exceptions.TokenRetrievalError,
    ValueError,  # A key that is not Unicode.
)


def _endpoint() -> str | None:
    """TensorBoard's variable. TensorFlow takes it without a scheme too."""
    endpoint = os.environ.get("S3_ENDPOINT")
    if not endpoint or "://" in endpoint:
        return endpoint or None
    return f"{'http' if os.environ.get('S3_USE_HTTPS') == '0' else 'https'}://{endpoint}"


def _config() -> Config:
    # Many stores refuse the chunks in which boto3 1.36 sends a checksum, or keep their framing.
    wanted = dict.fromkeys(
        ("request_checksum_calculation", "response_checksum_validation"), "when_required"
    )
    return Config(
        connect_timeout=10,
        max_pool_connections=S3.readers,
        retries={"mode": "standard", "total_max_attempts": 1},
        **{name: value for name, value in wanted.items() if name in Config.OPTION_DEFAULTS},
    )


def _code(error: exceptions.ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code"))


def _md5(body: Body) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    while data := body.read(MIB):
        digest.update(data)
    body.seek(0)
    return base64.b64encode(digest.digest()).decode()


class S3(Bucket):
    def __init__(self, url: Url) -> None:
        """As the original writers do, by boto3.client(), but without making a default session."""
        self.url, self._given_endpoint = url, _endpoint()
        session = boto3.DEFAULT_SESSION or boto3.Session()
        if is_patched():
            self._client = boto3.client("s3", endpoint_url=self._given_endpoint)
        else:
            self._client = session.client("s3", endpoint_url=self._given_endpoint, config=_config())
        self._signer = Signer(session._session, self._client)
        hooks = hooks_of(session)
        self.endpoint = self._client.meta.endpoint_url
        self.identity = fingerprint(self._signer.who, hooks)
        self.is_bound = is_patched() or bool(hooks) or self._signer.is_bound
        takes = self._client.meta.service_model.operation_model("PutObject").input_shape.members
        self._conditional = "IfMatch" in takes

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_client": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._connect()

    def _connect(self) -> None:
        session = self._signer.restored()
        client = boto3.Session(botocore_session=session).client(
            "s3", endpoint_url=self._given_endpoint, config=_config()
        )
        if client.meta.endpoint_url != self.endpoint:
            raise ValueError(self.url.safe(f"the job's settings do not lead to {self.endpoint}"))
        self._client = client

    @contextlib.contextmanager
    def _renewing(self) -> Iterator[None]:
        try:
            yield
        except exceptions.ClientError as error:
            if _code(error) in _EXPIRED and not self.is_bound and self._signer.renew():
                self._connect()
            raise

    def write(
        self, key: str, body: Body, note: str = "", instead_of: Stored | None = None
    ) -> Stored:
        extras: dict[str, Any] = {"Metadata": {"tfeventd": note}} if note else {}
        if body.size > LARGEST_PUT:
            parts = TransferConfig(
                use_threads=False, multipart_chunksize=body.size // 9000 + 8 * MIB
            )
            self._client.upload_fileobj(body, self.url.host, key, extras, Config=parts)
            return self.stat(key)
        # A bucket with Object Lock demands it, and one of S3 Express takes none.
        if not self.url.host.endswith("--x-s3"):
            extras["ContentMD5"] = _md5(body)
        if is_conditional := instead_of is not None and self._conditional:
            assert instead_of
            is_new = instead_of == ABSENT
            extras |= {"IfNoneMatch": "*"} if is_new else {"IfMatch": instead_of.version}
        try:
            with self._renewing():
                reply = self._client.put_object(Bucket=self.url.host, Key=key, Body=body, **extras)
        except exceptions.ClientError as error:
            code = _code(error)
            if not is_conditional or code not in _CHANGED + _NO_CONDITIONS:
                raise
            # Some stores say that they lack conditions, and some fail one that holds.
            if code in _NO_CONDITIONS or (
                code == "PreconditionFailed" and self.stat(key) == instead_of
            ):
                self._conditional = False
            raise Conflict(code) from error
        return Stored(body.size, reply.get("ETag", ""), note)

    def stat(self, key: str) -> Stored:
        try:
            head = self._client.head_object(Bucket=self.url.host, Key=key)
        except exceptions.ClientError as error:
            if _code(error) in ("404", "NoSuchKey"):
                return ABSENT
            if _code(error) in ("400", "403"):
                self.read(key, 0, 1)  # For its error: the reply to a HEAD names no cause.
            raise
        notes = {name.lower(): value for name, value in head["Metadata"].items()}
        return Stored(head["ContentLength"], head.get("ETag", ""), notes.get("tfeventd", ""))

    def read(self, key: str, start: int, end: int) -> bytes:
        with self._renewing():
            reply = self._client.get_object(
                Bucket=self.url.host, Key=key, Range=f"bytes={start}-{end - 1}"
            )
        data = bytes(reply["Body"].read())
        return data if "ContentRange" in reply else data[start:end]

    def listing(self, prefix: str) -> Iterator[tuple[str, Stored]]:
        pages = self._client.get_paginator("list_objects_v2")
        with self._renewing():
            for page in pages.paginate(Bucket=self.url.host, Prefix=prefix):
                for each in page.get("Contents", ()):
                    yield each["Key"], Stored(each["Size"], each.get("ETag", ""))

    def hang_up(self) -> None:
        self._client._endpoint.http_session.close()  # As close() does, which boto3 1.23 lacks.

    @staticmethod
    def status_of(error: Exception) -> int:
        if isinstance(error, exceptions.ClientError):
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
            return 408 if _code(error) == "RequestTimeout" else int(status)
        if isinstance(error, (exceptions.EndpointConnectionError, exceptions.ConnectTimeoutError)):
            return 503
        return 400 if isinstance(error, _REFUSALS) else 0
