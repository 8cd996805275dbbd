"""A place in an object store, as users spell it."""

from __future__ import annotations

import os
import posixpath
import re
from typing import NamedTuple
from urllib.parse import unquote

from .._run.location import without_secrets

_WITH_KEYS = ("s3", "gs")  # Their paths are text, in which each slash counts.
_SECRET_VARIABLE = re.compile("SECRET|TOKEN|PASSWORD|_KEY|CONNECTION_STRING")


class Url(NamedTuple):
    scheme: str
    host: str
    """The bucket, or a server with its user and password."""
    path: str
    """From after the first slash, and with none at its end."""

    @classmethod
    def parse(cls, text: str, is_all_names: bool = False) -> Url:
        """Raises ValueError for what no uploader could take. No message quotes the text.

        `is_all_names` is for a folder that was named after a tag, in which "?" begins no query.
        """
        # pathlib folds the two slashes into one.
        found = re.fullmatch(r"([A-Za-z][\w+.-]*)://?([^/]*)(.*)", text, re.DOTALL)
        if found is None:
            raise ValueError("it does not have the form s3://bucket/folder")
        scheme, host = found[1].lower(), found[2]
        scheme = "gs" if scheme == "gcs" else scheme
        path = posixpath.normpath(found[3].lstrip("/"))
        if scheme == "memory":
            raise ValueError("only this process can reach that file system")
        if not is_all_names and scheme not in _WITH_KEYS and ("?" in text or "::" in found[3]):
            raise ValueError("it has a query or a chain, which tfeventd cannot add names to")
        if scheme in _WITH_KEYS and not re.fullmatch(r"[\w.-]+", host):
            raise ValueError(f"it must begin with {scheme}://BUCKET, and hold no keys")
        if re.search(r":\d*[^\d]", host.rpartition("@")[2].rpartition("]")[2]):
            raise ValueError('its port is no number; in a password, write "/" as %2F')
        if path.partition("/")[0] == "..":
            raise ValueError('its ".." leads out of the bucket')
        if scheme in _WITH_KEYS and not has_dots(text):
            path = found[3][1:].rstrip("/")
        return cls(scheme, host, "" if path == "." else path)

    @classmethod
    def parse_or_explain(cls, text: str) -> Url:
        try:
            return cls.parse(text)
        except ValueError as error:
            raise ValueError(f"cannot take the URL {without_secrets(text)!r}: {error}") from None

    @property
    def top(self) -> Url:
        """What a spool stands for: the bucket, or the part of a path that no folder can spell."""
        ends = [found.end() for found in re.finditer(r"(?<![^/])/", self.path)]
        return self._replace(path=self.path[: ends[-1]] if ends else "")

    @property
    def below_top(self) -> str:
        return self.path[len(self.top.path) :]

    @property
    def folded(self) -> Url:
        """Without doubled slashes."""
        return self._replace(path="/".join(filter(None, self.path.split("/"))))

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


def has_dots(text: str) -> bool:
    return not {".", ".."}.isdisjoint(text.split("/"))
