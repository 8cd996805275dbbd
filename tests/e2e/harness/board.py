"""The real TensorBoard as a process, read over HTTP."""

import gzip
import json
import os
import posixpath
import re
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.build import BUILD
from harness.waiting import wait_until

LOADERS = {
    "rust": ["--load_fast=true", "--extra_data_server_flags=--host=127.0.0.1"],
    "py": ["--load_fast=false"],
    "multi": ["--load_fast=false", "--reload_multifile=true"],
}

# HTTP goes on answering after a loader has died or given up on a file; only the log tells.
_LOADER_ERROR = re.compile(r"Exception in thread|panicked at|Read error in|updated even though")

KEEP_EVERY_POINT = ",".join(
    f"{plugin}=10000000"
    for plugin in ("scalars", "histograms", "images", "audio", "text", "pr_curves", "mesh")
)

_ENTRY = "tfeventd._launch.commands", "board"

_WITHOUT_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class TensorBoard:
    """Starts in the background, so that several can start at once; the first request waits."""

    def __init__(self, logdir: Path | str, loader: str, log_file: Path, interval: int = 1) -> None:
        self.loader = loader
        command = [
            *(sys.executable, "-m", "tensorboard.main", f"--logdir={logdir}"),
            *("--host=127.0.0.1", "--port=0", f"--reload_interval={interval}"),
            f"--samples_per_plugin={KEEP_EVERY_POINT}",
            *LOADERS[loader],
        ]
        self._start(command, log_file, {})

    def _start(self, command: Sequence[object], log_file: Path, env: Mapping[str, str]) -> None:
        self._log_file = log_file
        with log_file.open("wb") as log:
            self._process = subprocess.Popen(
                list(map(str, command)),
                # TensorBoard leaves notes about itself in TMPDIR.
                env={**os.environ, "TMPDIR": str(log_file.parent), "RUST_LOG": "warn", **env},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def log(self) -> str:
        return self._log_file.read_text(errors="backslashreplace")

    def loader_failed(self) -> bool:
        return _LOADER_ERROR.search(self.log) is not None

    def check_log(self) -> None:
        assert not self.loader_failed(), f"{self.loader} loader failed:\n{self.log}"

    def _address(self) -> str | None:
        assert self._process.poll() is None, f"TensorBoard exited:\n{self.log}"
        self.check_log()
        found = re.search(r"TensorBoard \S+ at (http://\S+)/ ", self.log)
        return found[1] if found else None

    @property
    def url(self) -> str:
        return wait_until(self._address, "TensorBoard to start", 180)

    @property
    def pid(self) -> int:
        return self._process.pid

    def get_bytes(self, route: str, body: object = None, **query: object) -> bytes | None:
        """A route under /data/plugin/, unless it begins with a slash. A `body` is POSTed.

        None if the answer is an error, as it is until the run or tag is loaded.
        """
        url = self.url + posixpath.join("/data/plugin", route)
        request = urllib.request.Request(
            f"{url}?{urllib.parse.urlencode(query)}" if query else url,
            data=None if body is None else json.dumps(body).encode(),
            headers={"Content-Type": "application/json"},
        )
        try:
            with _WITHOUT_PROXY.open(request, timeout=60) as response:
                is_zipped = response.headers["Content-Encoding"] == "gzip"
                return gzip.decompress(response.read()) if is_zipped else bytes(response.read())
        except urllib.error.HTTPError as error:
            error.close()
            return None

    def get(self, route: str, body: object = None, **query: object) -> Any:
        """get_bytes(), parsed as JSON."""
        answer = self.get_bytes(route, body, **query)
        return None if answer is None else json.loads(answer)

    def wait_for(self, route: str, body: object = None, count: int = 1, **query: object) -> Any:
        """get(), once the answer has `count` items or more."""

        def loaded() -> Any:
            answer = self.get(route, body, **query)
            return answer if answer and len(answer) >= count else None

        return wait_until(loaded, f"{count} items of {route} {query} from {self.loader}")

    def scalars(self, run: str, tag: str, count: int = 1) -> list[tuple[int, float]]:
        """A tag's (step, value) points, once there are `count` or more."""
        points = self.wait_for("scalars/scalars", count=count, run=run, tag=tag)
        return [(step, float(value)) for _, step, value in points]

    def close(self) -> None:
        """Ends TensorBoard and its data server, then checks the log."""
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        self.check_log()


class Board(TensorBoard):
    """tfeventd-board, or plain TensorBoard with its defaults. Its cache and log are in `home`."""

    def __init__(
        self,
        home: Path,
        *flags: object,
        python: str = sys.executable,
        is_plain: bool = False,
        before: str = "",
        env: Mapping[str, str] | None = None,
    ) -> None:
        """`before` is code to run first."""
        self.loader = "plain" if is_plain else "our"
        module, main = ("tensorboard.main", "run_main") if is_plain else _ENTRY
        command = [python, "-c", f"{before}\nimport {module}\n{module}.{main}()"]
        home.mkdir(exist_ok=True)
        own = {"PYTHONPATH": str(BUILD / "python"), "XDG_CACHE_HOME": str(home), **(env or {})}
        log_file = home / f"log-{time.monotonic_ns()}"
        self._start([*command, "--host=127.0.0.1", "--port=0", *flags], log_file, own)

    def __enter__(self) -> "Board":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def wait_until_read(self, sign: str = "tfeventd-board: (read|found no)") -> "Board":
        wait_until(lambda: self._address() and re.search(sign, self.log), sign, 300, 0.01)
        return self

    def card(self, tag: str, **query: str) -> Any:
        """A Time Series card: the points of each run."""
        requests = json.dumps([{"plugin": "scalars", "tag": tag}])
        return self.get("timeseries/timeSeries", requests=requests, **query)[0]["runToSeries"]

    def stop(self, how: int = signal.SIGTERM) -> int:
        """Returns its exit status."""
        self._process.send_signal(how)
        return self._process.wait(60)
