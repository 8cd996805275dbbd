"""A place in an object store, as users spell it."""

from __future__ import annotations

import os
import posixpath
import re
from importlib.util import find_spec
from typing import NamedTuple
from urllib.parse import unquote

from .._values.imports import loaded

# By scheme: the module that reaches the store, and our extra that installs it.
_LIBRARIES = {"s3": ("boto3", "s3"), "gs": ("google.cloud.storage", "gcs")}
_ENDPOINTS = ("S3_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3")
_SECRET_VARIABLE = re.compile("SECRET|TOKEN|PASSWORD|_KEY|CONNECTION_STRING")


class Url(NamedTuple):
    scheme: str
    host: str
    """The bucket, or a server with its user and password."""
    path: str
    """With no slash at either end."""

    @classmethod
    def parse(cls, text: str) -> Url:
        """Raises ValueError for what no uploader could take. No message quotes the text."""
        # pathlib folds the two slashes into one.
        found = re.fullmatch(r"([A-Za-z][\w+.-]*)://?([^/]*)(.*)", text, re.DOTALL)
        if found is None:
            raise ValueError("it does not have the form s3://bucket/folder")
        scheme, host = found[1].lower(), found[2]
        scheme = "gs" if scheme == "gcs" else scheme
        path = posixpath.normpath(found[3].lstrip("/"))
        if scheme == "memory":
            raise ValueError("only this process can reach that file system")
        if scheme not in _LIBRARIES and ("?" in text or "::" in found[3]):
            raise ValueError("it has a query or a chain, which tfeventd cannot add names to")
        if scheme in _LIBRARIES and not re.fullmatch(r"[\w.-]+", host):
            raise ValueError(f"it must begin with {scheme}://BUCKET, and hold no keys")
        if re.search(r":\d*[^\d]", host.rpartition("@")[2].rpartition("]")[2]):
            raise ValueError('its port is no number; in a password, write "/" as %2F')
        if path.partition("/")[0] == "..":
            raise ValueError('its ".." leads out of the bucket')
        return cls(scheme, host, "" if path == "." else path)

    def check_library(self) -> None:
        """Raises ImportError or ValueError, with the remedy, unless an uploader could reach it."""
        # It would reach the real store in place of the mock.
        if self.scheme == "s3" and loaded("moto") and not any(map(os.getenv, _ENDPOINTS)):
            raise ValueError("moto mocks S3 in this process only: set S3_ENDPOINT to moto's server")
        module, extra = _LIBRARIES.get(self.scheme, ("fsspec", None))
        try:
            found = find_spec(module)
        except ImportError:
            found = None
        if found is None:
            package = f"'tfeventd[{extra}]'" if extra else module
            raise ImportError(f"{self.scheme}:// needs {module}: run `pip install {package}`")
        if extra is None:
            from fsspec.registry import get_filesystem_class, known_implementations

            if self.scheme not in known_implementations:
                raise ImportError(f"no installed package gives fsspec the scheme {self.scheme}://")
            get_filesystem_class(self.scheme)

    @property
    def top(self) -> Url:
        return self._replace(path="")

    def key(self, name: str) -> str:
        return posixpath.join(self.path, name)

    def with_secrets(self) -> str:
        return f"{self.scheme}://{self.host}/{self.path}"

    def __str__(self) -> str:
        user, at, server = self.host.rpartition("@")
        return f"{self.scheme}://{user.partition(':')[0]}{at}{server}/{self.path}"

    def __repr__(self) -> str:
        return str(self)

    def safe(self, message: str) -> str:
        """One line for a terminal or a log, from text that a library or a server had a part in."""
        password = self.host.rpartition("@")[0].partition(":")[2]
        secrets = [v for k, v in os.environ.items() if _SECRET_VARIABLE.search(k) and len(v) > 7]
        for secret in filter(None, (password, unquote(password), *secrets)):
            message = message.replace(secret, "***")
        message = re.sub(r"(://)[^/\s:]*:[^/\s]*@", r"\1", message)
        return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in message)


def is_within(path: str, top: str) -> bool:
    return not top or path == top or path.startswith(top + "/")
