"""Amazon S3 and the stores that speak its protocol, through boto3."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import boto3
import botocore.session
from botocore import exceptions
from botocore.config import Config

from .store import MIB, Body, Conflict, Store, Stored, scratch_name
from .url import Url

# S3 takes 10,000 parts of 5 MiB to 5 GiB, of which only the last may be smaller, and copies a range
# only from an object of more than 5 MiB.
_SMALLEST_PART = 5 * MIB + 1
_MOST_PARTS = 10_000
_SENT_PART = 64 * MIB
_COPIED_PART = 256 * MIB  # Takes the store a few seconds, in which no progress shows.

_CHANGED = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey", "NoSuchUpload")
_REFUSALS = (
    exceptions.CredentialRetrievalError,
    exceptions.NoCredentialsError,
    exceptions.ParamValidationError,
    exceptions.PartialCredentialsError,
    exceptions.ProfileNotFound,
    exceptions.SSOError,
    exceptions.TokenRetrievalError,
    ValueError,  # An endpoint that is no URL, or a key that is not Unicode.
)


def part_size(total: int, same: int) -> int:
    """One size for all parts but the last, as Cloudflare R2 demands.

    It divides what can be copied, so that only a few bytes of that are sent again.
    """
    least = max(-(-total // _MOST_PARTS), _SMALLEST_PART)
    if same < least:
        return max(least, _SENT_PART)
    return same // min(-(-same // _COPIED_PART), same // least)


def _endpoint() -> str | None:
    """TensorBoard's variable. TensorFlow takes it without a scheme too."""
    endpoint = os.environ.get("S3_ENDPOINT")
    if not endpoint or "://" in endpoint:
        return endpoint or None
    return f"{'http' if os.environ.get('S3_USE_HTTPS') == '0' else 'https'}://{endpoint}"


def _code(error: exceptions.ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code"))


class S3(Store):
    def __init__(self, url: Url) -> None:
        self._bucket = url.host
        self._conditional = True
        session = botocore.session.get_session()
        mode = session.get_config_variable("retry_mode")
        # The legacy mode would keep the cause of an outage to itself for up to 15 s.
        config = Config(retries={"mode": "standard" if mode == "legacy" else mode})
        self._client = boto3.Session(botocore_session=session).client(
            "s3", endpoint_url=_endpoint(), config=config
        )

    def stat(self, key: str) -> Stored | None:
        try:
            head = self._client.head_object(Bucket=self._bucket, Key=key)
        except exceptions.ClientError as error:
            if _code(error) in ("404", "NoSuchKey"):
                return None
            if _code(error) in ("400", "403"):
                self.read(key, 0, 1)  # For its error: the reply to a HEAD names no cause.
            raise
        metadata = {name.lower(): value for name, value in head["Metadata"].items()}
        return Stored(head["ContentLength"], head["ETag"], metadata.get("tfeventd", ""))

    def read(self, key: str, start: int, end: int) -> bytes:
        reply = self._client.get_object(
            Bucket=self._bucket, Key=key, Range=f"bytes={start}-{end - 1}"
        )
        return bytes(reply["Body"].read())

    def write(self, key: str, body: Body, old: Stored | None, same: int, stamp: str = "") -> Stored:
        target = {"Bucket": self._bucket, "Key": key}
        metadata = {"tfeventd": stamp} if stamp else {}
        condition = {"IfMatch": old.version} if old else {"IfNoneMatch": "*"}
        condition = condition if self._conditional else {}
        try:
            if same < _SMALLEST_PART and body.size <= _SENT_PART:
                reply = self._client.put_object(**target, **condition, Body=body, Metadata=metadata)
            else:
                reply = self._write_parts(target, condition, metadata, body, same)
        except exceptions.ClientError as error:
            code = _code(error)
            # Some stores say that they lack conditions, and some fail one that holds.
            if condition and (
                code in ("NotImplemented", "501")
                or (code == "PreconditionFailed" and self.stat(key) == old)
            ):
                self._conditional = False
            elif code not in _CHANGED:
                raise
            raise Conflict(code) from error
        return Stored(body.size, reply["ETag"], stamp)

    def _write_parts(
        self,
        target: dict[str, str],
        condition: dict[str, str],
        metadata: dict[str, str],
        body: Body,
        same: int,
    ) -> Any:
        client, size = self._client, part_size(body.size, same)
        begun = client.create_multipart_upload(**target, Metadata=metadata)
        upload = {**target, "UploadId": begun["UploadId"]}
        source = {f"CopySource{name}": value for name, value in condition.items()}
        try:
            parts = []
            for number, start in enumerate(range(0, body.size, size), 1):
                part = body.part(start, min(start + size, body.size))
                if start + size <= same:
                    reply = client.upload_part_copy(
                        **upload,
                        **source,
                        PartNumber=number,
                        CopySource=target,
                        CopySourceRange=f"bytes={start}-{start + size - 1}",
                    )["CopyPartResult"]
                    part.count_as_copied()
                else:
                    reply = client.upload_part(**upload, PartNumber=number, Body=part)
                parts.append({"PartNumber": number, "ETag": reply["ETag"]})
            reply = client.complete_multipart_upload(
                **upload, **condition, MultipartUpload={"Parts": parts}
            )
        except Exception:
            with _if_allowed():
                client.abort_multipart_upload(**upload)
            raise
        self._abort_others(target)
        return reply

    def _abort_others(self, target: dict[str, str]) -> None:
        """Those of killed uploaders, whose parts would be billed for ever."""
        with _if_allowed():
            pages = self._client.get_paginator("list_multipart_uploads")
            for page in pages.paginate(Bucket=self._bucket, Prefix=target["Key"]):
                for upload in page.get("Uploads", ()):
                    if upload["Key"] == target["Key"]:
                        self._client.abort_multipart_upload(**target, UploadId=upload["UploadId"])

    def listing(self, prefix: str) -> Iterator[tuple[str, int]]:
        pages = self._client.get_paginator("list_objects_v2")
        for page in pages.paginate(Bucket=self._bucket, Prefix=prefix):
            yield from ((each["Key"], each["Size"]) for each in page.get("Contents", ()))

    def try_reading(self, prefix: str) -> None:
        self._client.list_objects_v2(Bucket=self._bucket, Prefix=prefix, MaxKeys=1)
        self.stat(prefix + scratch_name())

    def try_writing(self, prefix: str) -> None:
        # This needs the right to put an object, and none to delete one.
        target = {"Bucket": self._bucket, "Key": prefix + scratch_name()}
        begun = self._client.create_multipart_upload(**target)
        with _if_allowed():
            self._client.abort_multipart_upload(**target, UploadId=begun["UploadId"])

    @staticmethod
    def is_refusal(error: Exception) -> bool:
        if not isinstance(error, exceptions.ClientError):
            return isinstance(error, _REFUSALS)
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        return status in (301, 400, 401, 403, 404) and _code(error) != "RequestTimeout"


def _if_allowed() -> contextlib.suppress:
    return contextlib.suppress(exceptions.ClientError, exceptions.BotoCoreError)
