"""These tests run offline: test_stores.py and scripts/check-stores start them."""

import contextlib
import os
import signal
import tempfile
from pathlib import Path

import fsspec.config
import pytest

from harness.sftp import SftpServer
from harness.stores import StoreServer, download, uploaders


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    kind = os.environ.get("STORE", "moto")
    folder = tmp_path_factory.mktemp(kind)
    started = SftpServer(folder) if kind == "sftp" else StoreServer(kind, folder)
    with contextlib.closing(started):
        yield started


@pytest.fixture
def spools(tmp_path, monkeypatch):
    folder = tmp_path / "spools"
    monkeypatch.setenv("TFEVENTD_SPOOL", str(folder))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    yield folder
    for pid in uploaders(folder):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    for log in folder.glob("*/log"):
        print(f"The uploader's log:\n{log.read_text()}")


@pytest.fixture
def bucket(server, spools, monkeypatch):
    made = server.bucket()
    for name, value in made.variables.items():
        monkeypatch.setenv(name, value)
    fsspec.config.set_conf_env(fsspec.config.conf)
    yield made
    made.relay.close()


@pytest.fixture
def fetch(bucket, tmp_path):
    """fetch() gives a folder with what the bucket holds now."""
    return lambda: download(bucket, Path(tempfile.mkdtemp(dir=tmp_path)))
