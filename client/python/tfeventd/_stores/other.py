"""Any file system that fsspec knows. It takes no notes and no conditions."""

from __future__ import annotations

import contextlib
import errno
import json
import os
import posixpath
import re
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fsspec.config import apply_config, conf
from fsspec.registry import get_filesystem_class
from fsspec.spec import AbstractBufferedFile

from .bucket import (
    ABSENT,
    MIB,
    SCRATCH,
    Body,
    Bucket,
    Stored,
    fingerprint,
    only_here,
    portable,
    scratch_name,
)
from .url import Url

# Writing a file of these first cuts it to nothing, and a rename can replace one.
_RENAMING = {"file", "ftp", "local", "sftp", "ssh"}
# What else than its options tells a file system where it is and who we are: by scheme, how the
# names of its variables begin, and its files.
_SETTINGS = {
    "abfs|abfss|adl|az": ("AZURE_",),
    "file|ftp|local|sftp|smb|ssh": ("$",),
    "gs": (
        "CLOUDSDK_|GCSFS_|GOOGLE_|STORAGE_",
        ".config/gcloud/application_default_credentials.json",
    ),
    "hdfs|webhdfs": ("ARROW_|HADOOP_|KRB5",),
    "hf": ("HF_ENDPOINT|HF_HOME|HF_TOKEN", ".cache/huggingface/token"),
    "s3|s3a": ("AWS_|S3_", ".aws/config", ".aws/credentials"),
}
_LIKELY_SETTINGS = (  # For any other scheme, beside the variables that begin with its name.
    "(.*_)?(ACCOUNT|CONFIG|CREDENTIALS?|ENDPOINT|HOST|KEY|PROFILE|REGION|ROOT|TOKEN|UR[IL])(_|$)"
)
_VERSIONS = ("ETag", "etag", "generation", "blob_id", "mtime", "modificationTime", "modify")
# Libraries have errors of their own for the network, which have only their names in common.
_AWAY = re.compile("[Cc]onnect|BrokenPipe|EOF|ServiceRe|SSHException|Timeout|error_temp")


def file_system_of(scheme: str) -> Any:
    try:
        return get_filesystem_class(scheme)
    except ValueError:
        raise ImportError(f"no installed package gives fsspec the scheme {scheme}://") from None


def options_for(scheme: str) -> dict[str, Any]:
    """What the job, its variables and fsspec's files have set."""
    return dict(apply_config(file_system_of(scheme), {}))


def _contents(path: object) -> bytes | None:
    """Of a setting that names a file, such as one with a key."""
    with contextlib.suppress(OSError, TypeError, ValueError):
        if (file := Path(path).expanduser()).is_file():  # type: ignore[arg-type]
            return file.read_bytes() if file.stat().st_size < MIB else None
    return None


def _stored(about: dict[str, Any]) -> Stored:
    return Stored(about["size"], " ".join(str(about[name]) for name in _VERSIONS if name in about))


class Other(Bucket):
    writers = 1
    readers = 4  # Each has a connection of its own.
    keeps_notes = False

    def __init__(self, url: Url) -> None:
        # The two methods are private in name, and what each implementation has to provide.
        self.url, self._kind = url, file_system_of(url.scheme)
        top = url._replace(path="").with_secrets()
        self._options = options_for(url.scheme) | self._kind._get_kwargs_from_urls(top)
        self._root = self._kind._strip_protocol(top + "x").removesuffix("x")
        self._renames = url.scheme in _RENAMING
        self._idle: list[Any] = []
        variables, self._files = self._settings()
        options = json.dumps(
            self._options,
            sort_keys=True,
            default=lambda value: repr(portable(value) or only_here(value)),
        )
        self.endpoint = f"{url.scheme}://{url.host.rpartition('@')[2]} {self._root}"
        self._contents = [_contents(path) for path in self._files]
        self.identity = fingerprint(url.host, options, variables, self._contents)

    def _settings(self) -> tuple[list[tuple[str, str]], list[object]]:
        scheme = self.url.scheme
        known = (each for schemes, each in _SETTINGS.items() if scheme in schemes.split("|"))
        names, *files = next(known, (f"{re.escape(scheme.upper())}_|{_LIKELY_SETTINGS}",))
        server = self.url.host.rpartition("@")[2].partition(":")[0].encode()
        if scheme in ("sftp", "ssh") and server in (_contents("~/.ssh/config") or b"").split():
            files.append(".ssh/config")  # It may be an alias.
        wanted = re.compile(f"{names}|HOME$")
        variables = sorted(each for each in os.environ.items() if wanted.match(each[0]))
        named = [value for name, value in variables if name.endswith(("_FILE", "_CREDENTIALS"))]
        return variables, [*(Path.home() / file for file in files), *named, *self._options.values()]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_idle": []}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        conf.clear()  # In an uploader, which takes only the options that its job had.

    @contextlib.contextmanager
    def _connection(self) -> Iterator[Any]:
        """One that has failed is not used again."""
        try:
            files = self._idle.pop()
        except IndexError:
            for path, contents in zip(self._files, self._contents, strict=True):
                if _contents(path) != contents:
                    raise PermissionError(
                        f"{path} has changed since the opening, and may mean another store"
                    ) from None
            files = self._kind(**self._options, skip_instance_cache=True)
        files.invalidate_cache()
        yield files
        self._idle.append(files)

    def write(
        self, key: str, body: Body, note: str = "", instead_of: Stored | None = None
    ) -> Stored:
        path = self._root + key
        with self._connection() as files:
            if not self._renames or not _replace(files, path, body):
                body.seek(0)
                _write(files, path, body)
                self._renames = False
            files.invalidate_cache()
            try:
                stored = _stored(files.info(path))
            except Exception as error:
                if self.status_of(error) == 403:  # We may only write.
                    return Stored(body.size, "")
                raise OSError(f"the store does not confirm the upload: {error!r}") from None
        if stored.size != body.size:
            raise OSError(f"the store has kept {stored.size} of {body.size} bytes")
        return stored

    def stat(self, key: str) -> Stored:
        with self._connection() as files:
            return _stat(files, self._root + key)

    def read(self, key: str, start: int, end: int) -> bytes:
        with self._connection() as files:
            data = bytes(files.cat_file(self._root + key, start=start, end=end))
        # Some ignore the range.
        return data[start:end] if len(data) > end - start else data

    def listing(self, prefix: str) -> Iterator[tuple[str, Stored]]:
        folder, name = posixpath.split(prefix)
        top, found = self._root + folder, []
        with self._connection() as files, contextlib.suppress(FileNotFoundError):
            found = files.ls(top, detail=True) if name else _find(files, top)
        for about in found:
            below = about["name"].lstrip("/").removeprefix(top.strip("/")).lstrip("/")
            if about["type"] != "directory" and below.startswith(name):
                yield posixpath.join(folder, below), _stored(about)

    def hang_up(self) -> None:
        self._idle = []

    @staticmethod
    def status_of(error: Exception) -> int:
        causes: list[BaseException] = [error]
        while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
            causes.append(cause)
        for cause in causes:
            reply = getattr(cause, "response", None)
            for status in (getattr(reply, "status_code", None), getattr(cause, "code", None)):
                if isinstance(status, int) and 400 <= status < 600:
                    return status
            if _AWAY.search(type(cause).__name__):
                return 0
        if isinstance(error, PermissionError) or "Permission" in type(error).__name__:
            return 403
        if isinstance(error, (FileNotFoundError, NotADirectoryError)):
            return 404
        if isinstance(error, OSError):
            return 400 if error.errno in (errno.EEXIST, errno.ENAMETOOLONG, errno.EROFS) else 0
        return 0 if type(error) is RuntimeError else 400


def _stat(files: Any, path: str) -> Stored:
    try:
        return _stored({"size": 0} | files.info(path))
    except FileNotFoundError:
        return ABSENT


def _find(files: Any, top: str) -> Any:
    """fsspec's own way would take a folder that cannot be listed for an empty one."""

    def unless_deleted(error: Exception) -> None:
        if not isinstance(error, FileNotFoundError):
            raise error

    finder = type(files)._find if files.async_impl else type(files).find
    options = {"on_error": unless_deleted} if finder.__module__.startswith("fsspec.") else {}
    return files.find(top, detail=True, **options).values()


def _write(files: Any, path: str, body: Body) -> None:
    try:
        file = files.open(path, "wb")
    except Exception:
        # Where a folder has to be made, each implementation says so in its own way.
        files.makedirs(posixpath.dirname(path), exist_ok=True)
        file = files.open(path, "wb")
    with file:
        try:
            shutil.copyfileobj(body, file, MIB)
        except BaseException:
            if isinstance(file, AbstractBufferedFile):
                file.closed = True  # Or the part that it has would take the object's place.
            raise


def _replace(files: Any, path: str, body: Body) -> bool:
    """False if the server will not rename a file, or not onto another."""
    folder = posixpath.dirname(path)
    if not files.exists(folder):
        files.makedirs(folder, exist_ok=True)
    # All uploads of a file have one beginning, so each clears away what killed ones have left.
    beginning = f"{SCRATCH}{zlib.crc32(os.fsencode(path)):08x}"
    scratch = posixpath.join(folder, beginning + scratch_name())
    _write(files, scratch, body)
    try:
        files.mv(scratch, path)
        files.invalidate_cache()
        is_replaced = _stat(files, path).size == body.size
    except Exception as error:
        if Other.status_of(error) == 0 and type(error) is not OSError:
            raise
        is_replaced = False
    with contextlib.suppress(Exception):
        for name in files.ls(folder, detail=False):
            if posixpath.basename(name).startswith(beginning):
                files.rm(name)
    return is_replaced
