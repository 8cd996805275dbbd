"""Servers of object stores, as processes on loopback, and their buckets."""

import itertools
import os
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

from harness.offline import KEY, SECRET, check_offline
from harness.relay import Relay
from harness.sftp import SftpBucket
from harness.waiting import wait_until

_numbers = itertools.count()


class StoreServer:
    """`kind` is moto, minio or gcs. Only MinIO keeps its objects while it is stopped."""

    def __init__(self, kind: str, folder: Path) -> None:
        check_offline()
        self.kind, self._folder = kind, folder
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port: int = free.getsockname()[1]
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.start()

    def start(self) -> None:
        python, address = (sys.executable, "-m"), ("-H", "127.0.0.1", f"--port={self.port}")
        command = {
            "moto": [*python, "moto.server", *address],
            "gcs": [*python, "gcp_storage_emulator", "start", "--in-memory", *address],
            "minio": ["minio", "server", f"--address=127.0.0.1:{self.port}", "data"],
        }[self.kind]
        keys = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET}
        quiet = {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                command, cwd=self._folder, env=os.environ | keys | quiet, stdout=log, stderr=log
            )
        wait_until(self._listens, f"{self.kind} to start")

    def _listens(self) -> bool:
        assert self._process.poll() is None, (self._folder / "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def close(self) -> None:
        self._process.terminate()
        self._process.wait()

    def bucket(self) -> "S3Bucket | GcsBucket":
        return GcsBucket(self) if self.kind == "gcs" else S3Bucket(self)


class S3Bucket:
    """Jobs reach it through `relay`, which `variables` name. The methods here go straight."""

    def __init__(self, server: StoreServer, name: str = "") -> None:
        import boto3

        self.name = name or f"bucket-{next(_numbers)}"
        self.url = f"s3://{self.name}"
        self.relay = Relay(server.port)
        self.variables = dict.fromkeys(("AWS_ENDPOINT_URL", "S3_ENDPOINT"), self.relay.endpoint)
        self.client = boto3.client("s3", endpoint_url=server.endpoint)
        self.client.create_bucket(Bucket=self.name)

    def _all(self, listing: str, field: str) -> list[Any]:
        pages = self.client.get_paginator(listing).paginate(Bucket=self.name)
        return [each for page in pages for each in page.get(field, ())]

    def sizes(self) -> dict[str, int]:
        return {each["Key"]: each["Size"] for each in self._all("list_objects_v2", "Contents")}

    def read(self, key: str, **version: str) -> bytes:
        return bytes(self.client.get_object(Bucket=self.name, Key=key, **version)["Body"].read())

    def write(self, key: str, data: bytes) -> None:
        self.client.put_object(Bucket=self.name, Key=key, Body=data)

    def keep_versions(self) -> None:
        enabled = {"Status": "Enabled"}
        self.client.put_bucket_versioning(Bucket=self.name, VersioningConfiguration=enabled)

    def versions(self, key: str) -> list[str]:
        """Oldest first."""
        found = self._all("list_object_versions", "Versions")
        return [each["VersionId"] for each in reversed(found) if each["Key"] == key]

    def delete(self, key: str) -> None:
        self.client.delete_object(Bucket=self.name, Key=key)


class GcsBucket:
    def __init__(self, server: StoreServer) -> None:
        from google.auth.credentials import AnonymousCredentials
        from google.cloud.storage import Client

        self.name = f"bucket-{next(_numbers)}"
        self.url = f"gs://{self.name}"
        self.relay = Relay(server.port)
        self.variables = {"STORAGE_EMULATOR_HOST": self.relay.endpoint}
        options = {"api_endpoint": server.endpoint}
        client = Client("tests", AnonymousCredentials(), client_options=options)
        self._bucket = client.create_bucket(self.name)

    def sizes(self) -> dict[str, int]:
        return {blob.name: blob.size for blob in self._bucket.list_blobs()}

    def read(self, key: str) -> bytes:
        return bytes(self._bucket.blob(key).download_as_bytes())

    def write(self, key: str, data: bytes) -> None:
        self._bucket.blob(key).upload_from_string(data)

    def delete(self, key: str) -> None:
        self._bucket.blob(key).delete()


def download(bucket: S3Bucket | GcsBucket | SftpBucket, folder: Path) -> Path:
    for key in (key for key in bucket.sizes() if not key.endswith("/")):
        (folder / key).parent.mkdir(parents=True, exist_ok=True)
        (folder / key).write_bytes(bucket.read(key))
    return folder


def uploaders(spools: Path) -> list[int]:
    """The process ids of those that jobs have started for spools in a folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            words = (process / "cmdline").read_bytes().split(b"\0")
            is_named = (process / "comm").read_text() == "tfeventd-upload\n"
        except OSError:
            continue
        if is_named and any(word.startswith(bytes(spools) + b"/") for word in words):
            found.append(int(process.name))
    return found
