"""Where a job's spool lies, which jobs share it, and what a job says of those beside it."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import shlex
from collections.abc import Iterator

from .._native import private_socket
from .bucket import Bucket
from .spool import Spool, is_own_folder, place_in, place_of
from .url import Url

# Jobs that share an uploader agree on these. tfeventd-run waits for those of its own job.
_SHARED_VARIABLES = ("AWS_", "TFEVENTD_", "_TFEVENTD_JOB")


def _label(url: Url) -> str:
    return re.sub(r"[^\w.]+", "-", f"{url.scheme}-{url.host.rpartition('@')[2]}")[:80]


def spool_name(bucket: Bucket, variables: dict[str, str], is_shared: bool) -> str:
    """Whatever ends a container or a Slurm step ends its uploader, so it goes with a daemon."""
    network = ""
    with contextlib.suppress(OSError):
        network = os.readlink("/proc/self/ns/net")
    settings = sorted(each for each in variables.items() if each[0].startswith(_SHARED_VARIABLES))
    jobs = place_of(bucket), settings, private_socket(), network, is_shared or os.getpid()
    return f"{_label(bucket.url)}-{hashlib.sha256(ascii(jobs).encode()).hexdigest()[:20]}"


def spool_root() -> str:
    """If another user has taken a name, it is the next of NAME, NAME.1, NAME.2 and so on."""
    if chosen := os.environ.get("TFEVENTD_SPOOL"):
        chosen = os.path.abspath(os.path.expanduser(chosen))
        with contextlib.suppress(PermissionError):
            os.makedirs(chosen, exist_ok=True)
        for root in (chosen, f"{chosen}-{os.geteuid()}"):
            with contextlib.suppress(OSError):
                os.mkdir(root, 0o700)
            if os.path.isdir(root) and os.access(root, os.R_OK | os.W_OK | os.X_OK):
                return root
    # /var/tmp is on a disk where /tmp is memory, and outlasts a reboot.
    bases = (os.environ.get("TMPDIR", ""), "/var/tmp")
    base = next((b for b in bases if b.startswith("/") and os.access(b, os.W_OK)), "/tmp")
    for number in range(100):
        root = os.path.join(base, f"tfeventd-spool-{os.geteuid()}{f'.{number}' * bool(number)}")
        with contextlib.suppress(FileExistsError):
            os.mkdir(root, 0o700)
        if is_own_folder(root):
            return root
    raise PermissionError(f"{root!r} is not a folder that only you can write to")


def finishing_command(folder: str, url: object) -> str:
    return shlex.join(["tfeventd-upload", folder, str(url)])


def stranded_spools(own: Spool, bucket: Bucket) -> Iterator[str]:
    """A warning for each spool that no uploader will take, and whose log does not have it yet."""
    ours = place_of(bucket)
    for other in own.others():
        with contextlib.closing(other), contextlib.suppress(OSError):
            place = place_in(other.folder)
            old = re.fullmatch("(.*)-[0-9a-f]{12}-[0-9a-f]{8}", os.path.basename(other.folder))
            is_alike = old and old[1] == _label(bucket.url)
            if old and not place and (is_alike or old[1].startswith(("s3-", "gs-"))):
                url = (
                    str(bucket.url._replace(path="")) if is_alike else old[1].replace("-", "://", 1)
                )
                why = "an older tfeventd left it, and it does not say which store it is for"
            elif place != ours and place | {"who": ""} == ours | {"who": ""}:
                url, why = str(bucket.url), "its job had other credentials"
            else:
                continue
            if other.has_uploader() or not any(names for _, _, names in os.walk(other.files)):
                continue
            beginning = f"the spool {other.folder} is not uploaded"
            with open(other.log, "a+", errors="backslashreplace") as log:
                log.seek(0)
                if beginning not in log.read():
                    yield (
                        warning := f"{beginning}: {why}. With that job's settings, run "
                        f"`{finishing_command(other.files, url)}`, and then delete it"
                    )
                    print(warning, file=log)
