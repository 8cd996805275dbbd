"""Which library reaches a URL."""

from __future__ import annotations

import os
from importlib.util import find_spec

from .._run.errors import Error, LeftToOriginal
from .._values.imports import loaded
from .bucket import Bucket
from .url import Url

# By scheme: the store's own library, our extra that installs it, and fsspec's package.
_LIBRARIES = {"s3": ("boto3", "s3", "s3fs"), "gs": ("google.cloud.storage", "gcs", "gcsfs")}
_ENDPOINTS = ("S3_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3")


def bucket_of(url: Url) -> Bucket:
    """As this process is set up now. Raises ImportError, LeftToOriginal or Error."""
    kind = _kind(url.scheme)
    try:
        return kind(url.top)  # type: ignore[call-arg]
    except (AttributeError, LookupError) as error:  # Each kind reads private names as it is made.
        why = f"the library for {url.scheme}:// is not as tfeventd knows it ({error!r})"
        raise LeftToOriginal(url.safe(why)) from None
    except Exception as error:
        raise Error(url.safe(f"cannot reach {url}: {error}")) from None


def check_writable(url: Url) -> None:
    """Raises ImportError or ValueError, with the remedy, for what no uploader could reach."""
    # Once the mock is stopped, what is still to be uploaded would go to the real store.
    if url.scheme == "s3" and loaded("moto") and not any(map(os.getenv, _ENDPOINTS)):
        raise ValueError("moto mocks S3 in this process only: set S3_ENDPOINT to moto's server")
    _kind(url.scheme)


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except (ImportError, ValueError):
        return False


def _kind(scheme: str) -> type[Bucket]:
    if scheme in _LIBRARIES:
        library, extra, package = _LIBRARIES[scheme]
        if not _is_installed(library):
            if not _is_installed(package):
                raise ImportError(
                    f"{scheme}:// needs {library}: run `pip install 'tfeventd[{extra}]'`"
                )
        elif scheme == "s3":
            from .s3 import S3

            return S3
        elif not _is_gcsfs_set_up():
            from .gcs import Gcs

            return Gcs
    if not _is_installed("fsspec"):
        raise ImportError(f"{scheme}:// needs fsspec: run `pip install fsspec`")
    from .other import Other, file_system_of

    file_system_of(scheme)
    return Other


def _is_gcsfs_set_up() -> bool:
    """PyTorch's writer reaches gs:// through it, and so with the token that the job gave it."""
    if not _is_installed("gcsfs"):
        return False
    from .other import options_for

    return bool(options_for("gs"))
