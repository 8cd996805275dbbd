"""What a job has made of boto3's session, and how much of that another process can be given.

boto3 has no public way to tell, so this reads members that it has kept for many years.
"""

from __future__ import annotations

import copy
import os
from collections.abc import Iterator
from typing import Any

import boto3
import botocore.session
from botocore.credentials import Credentials

from .bucket import only_here

# With the profile, these say whose the credentials are that renew themselves.
_ROLE_VARIABLES = (
    "AWS_ACCESS_KEY_ID",
    "AWS_CONTAINER_",
    "AWS_ROLE_ARN",
    "AWS_WEB_IDENTITY",
    "HOME",
)
_FROM_FILES = ("shared-credentials-file", "config-file")


def is_patched() -> bool:
    return getattr(boto3.client, "__globals__", None) is not vars(boto3)


def hooks_of(session: Any) -> list[tuple[str, str, str]]:
    """Those that the job has added or removed."""

    def below(node: Any, event: str) -> Iterator[tuple[str, str, str]]:
        for hook in (hook for section in node["values"] or () for hook in section):
            name = getattr(hook, "__qualname__", type(hook).__qualname__)
            yield event, str(getattr(hook, "__module__", "")).partition(".")[0], name
        for word, child in node["children"].items():
            yield from below(child, f"{event}.{word}")

    own, usual = (
        set(below(each.events._emitter._handlers._root, "")) for each in (session, boto3.Session())
    )
    # Importing moto adds one to all sessions, which lets requests to other endpoints pass.
    foreign = {hook for hook in own if hook[1] not in ("boto3", "botocore", "functools", "moto")}
    return sorted(foreign | (own ^ usual))


def _origin(credentials: Any) -> list[object]:
    fetch = getattr(credentials, "_refresh_using", None)
    role = getattr(getattr(fetch, "__self__", None), "_role_arn", None)
    return [getattr(credentials, "method", None), getattr(fetch, "__qualname__", None), role]


class Signer:
    """A session's settings and credentials, as they were when it made a client."""

    def __init__(self, session: Any, client: Any) -> None:
        self._variables = dict(session.instance_variables())
        self._files = copy.deepcopy(session.full_config)
        self._client_config = session.get_default_client_config()
        self._keys: tuple[str, str, str | None] | None = None
        credentials = client._request_signer._credentials
        self._method = getattr(credentials, "method", None)
        self.is_bound = False
        self.who: object = None
        if type(credentials) is Credentials:
            self.who = self._keys = tuple(credentials.get_frozen_credentials())[:3]
        elif credentials is not None:
            profiles = list(self._profiles(session.profile or "default"))
            is_own = session is getattr(boto3.DEFAULT_SESSION, "_session", None)
            found = self._new_session().get_credentials() if is_own else credentials
            # Only the job can ask its user for a code.
            self.is_bound = _origin(found) != _origin(credentials) or any(
                "mfa_serial" in profile for profile in profiles
            )
            variables = [each for each in os.environ.items() if each[0].startswith(_ROLE_VARIABLES)]
            node = os.uname().nodename if self._method == "iam-role" else ""
            self.who = _origin(credentials), profiles, sorted(variables), node
            self.who = only_here(credentials) if self.is_bound else self.who

    def _profiles(self, name: str | None) -> Iterator[dict[str, Any]]:
        """It, and those whose credentials it assumes its role with."""
        left = dict(self._files["profiles"])
        while profile := left.pop(name, None):
            yield profile
            name = profile.get("source_profile")

    def _new_session(self) -> Any:
        session = botocore.session.get_session()
        for name, value in self._variables.items():
            session.set_config_variable(name, value)
        return session

    def restored(self) -> Any:
        session = self._new_session()
        session._config = self._files
        session.set_default_client_config(self._client_config)
        if self._keys:
            session.set_credentials(*self._keys)
        elif self._method is None:
            session.get_credentials = lambda: None  # Not those that have turned up since.
        elif getattr(session.get_credentials(), "method", None) != self._method:
            raise ValueError(f"the job's credentials ({self._method}) are not to be found")
        return session

    def renew(self) -> bool:
        """Temporary keys in a file give way to those that a login has put in their place."""
        if not (self._keys and self._keys[2] and self._method in _FROM_FILES):
            return False
        found = self._new_session().get_credentials()
        if getattr(found, "method", None) != self._method or found.token in (None, self._keys[2]):
            return False
        self._keys = found.access_key, found.secret_key, found.token
        return True
