"""OpenSSH's server on loopback, with folders that act as the buckets of stores.py do."""

import contextlib
import itertools
import json
import os
import pwd
import select
import shutil
import socket
import socketserver
import subprocess
import threading
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from harness.offline import check_offline
from harness.relay import HANG_UP, Fate
from harness.waiting import wait_until

_numbers = itertools.count()


class SftpServer:
    """`options` are those of sftp-server, such as `-P rename` to deny a request."""

    kind = "sftp"

    def __init__(self, folder: Path, options: str = "") -> None:
        check_offline()
        self.folder, self.user = folder, pwd.getpwnam("nobody")
        for key in ("host", "user"):
            subprocess.run(
                ["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True
            )
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port: int = free.getsockname()[1]
        settings = (
            f"ListenAddress 127.0.0.1:{self.port}",
            f"HostKey {folder}/host",
            f"AuthorizedKeysFile {folder}/user.pub",
            f"Subsystem sftp internal-sftp {options}",
            "MaxStartups 100",
            "PerSourcePenalties no",
            "PidFile none",
            "StrictModes no",
        )
        (folder / "config").write_text("\n".join(settings) + "\n")
        # As root it would need an account and a folder of its own on the machine.
        as_nobody = ("unshare", f"--map-user={self.user.pw_uid}", f"--map-group={self.user.pw_gid}")
        with (folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                [*as_nobody, shutil.which("sshd") or "sshd", "-Def", folder / "config"], stderr=log
            )
        wait_until(self._listens, "sshd to start")

    def _listens(self) -> bool:
        log = (self.folder / "log").read_text()
        assert self._process.poll() is None, log
        return "Server listening" in log

    def close(self) -> None:
        self._process.terminate()
        self._process.wait()

    def bucket(self) -> "SftpBucket":
        return SftpBucket(self)


class Wire(socketserver.ThreadingTCPServer):
    """As harness.relay.Relay, for a protocol that it cannot read: a request is a packet."""

    daemon_threads = True

    def __init__(self, target: int) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self._target = target
        self.fate: Callable[[bytes], Fate] = lambda packet: None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def finish_request(self, client: socket.socket, address: object) -> None:  # type: ignore[override]
        with (
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", self._target)) as server,
        ):
            for each in (client, server):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (sender := select.select([client, server], [], [])[0][0]).recv(1 << 16):
                fate = self.fate(data) if sender is client else None
                if fate != HANG_UP:
                    (server if sender is client else client).sendall(data)
                if fate:
                    return

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class SftpBucket:
    def __init__(self, server: SftpServer) -> None:
        self._folder = server.folder / f"bucket-{next(_numbers)}"
        self._folder.mkdir()
        self.relay = Wire(server.port)
        host = f"{server.user.pw_name}@127.0.0.1:{self.relay.server_address[1]}"
        self.url = f"sftp://{host}{self._folder}"
        key = str(server.folder / "user")
        options: object = {"key_filename": key}
        if find_spec("sshfs"):  # It takes the scheme from fsspec's own, which uses paramiko.
            options = {"client_keys": [key], "known_hosts": None}
        self.variables = {"FSSPEC_SFTP": json.dumps(options)}

    def sizes(self) -> dict[str, int]:
        """But for uploads that are under way."""
        files = (file for file in self._folder.rglob("[!.]*") if file.is_file())
        return {str(file.relative_to(self._folder)): file.stat().st_size for file in files}

    def hidden(self) -> list[Path]:
        return list(self._folder.rglob(".*"))

    def read(self, key: str) -> bytes:
        return (self._folder / key).read_bytes()

    def write(self, key: str, data: bytes) -> None:
        os.makedirs((self._folder / key).parent, exist_ok=True)
        (self._folder / key).write_bytes(data)

    def delete(self, key: str) -> None:
        (self._folder / key).unlink()
