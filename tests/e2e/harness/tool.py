"""tfeventctl as a process, and event files for it to read."""

import csv
import fcntl
import io
import json
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from harness.build import program, run


def tfeventctl(*words: object, **arguments: Any) -> subprocess.CompletedProcess[str]:
    return run(program("tfeventctl"), *words, **arguments)


@contextmanager
def running(*words: object) -> Iterator[subprocess.Popen[str]]:
    """With pipes to its three streams. It is killed at the end of the block."""
    pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([program("tfeventctl"), *map(str, words)], text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def json_lines(*words: object) -> list[Any]:
    return [json.loads(line) for line in tfeventctl(*words).stdout.split("\n")[:-1]]


def exported(path: Path) -> list[tuple[str, str, int, float, float]]:
    """The rows of `export`, as Python's csv module reads them."""
    text = subprocess.check_output([program("tfeventctl"), "export", path]).decode()
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    assert header == ["run", "tag", "step", "wall_time", "value"]
    return [
        (run, tag, int(step), float(time), float(value)) for run, tag, step, time, value in rows
    ]


def on_terminal(stream: str, *words: object) -> bytes:
    """The little that a command shows when only its "stdout" or "stderr" is a terminal."""
    ours, theirs = pty.openpty()
    streams: dict[str, Any] = {"stdout": subprocess.DEVNULL, stream: theirs}
    subprocess.run([program("tfeventctl"), *map(str, words)], check=True, timeout=60, **streams)
    os.write(theirs, b"\0")
    shown = b""
    while not shown.endswith(b"\0"):
        shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    return shown[:-1]


@contextmanager
def in_terminal(
    columns: int, rows: int, *words: object, **env: str
) -> Iterator[Callable[[str], list[str]]]:
    """Gives a function that waits for a text, and returns the lines of the screen that has it.

    A command that ends shows "\\0" after its last line.
    """
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
    command = ["sh", "-c", r'"$@"; printf "\\0"', "-", *map(str, (program("tfeventctl"), *words))]
    variables = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | env
    shown = b""

    def screen_with(text: str) -> list[str]:
        nonlocal shown
        while True:
            pages = re.findall(rb"(?s)\x1b\[\?7l(.*?)\x1b\[\?7h", shown)
            page = shown if b"\0" in shown else b"".join(pages[-1:])
            if text.encode() in page:
                return page.decode().removesuffix("\0").splitlines()
            assert b"\0" not in shown and select.select([ours], [], [], 60)[0], page.decode()
            shown += os.read(ours, 1 << 16)

    with subprocess.Popen(command, stdout=theirs, env=variables, start_new_session=True) as shell:
        try:
            yield screen_with
        finally:
            os.killpg(shell.pid, signal.SIGKILL)
            os.close(ours)
            os.close(theirs)


def scalar_event(step: int, values: dict[str, float], start: float = 1.7e9) -> bytes:
    """A step takes a second."""
    summary = {"value": [{"tag": tag, "simple_value": value} for tag, value in values.items()]}
    return bytes(Event(wall_time=start + step, step=step, summary=summary).SerializeToString())


def length_delimited(number: int, contents: bytes) -> bytes:
    """A protobuf field."""

    def varint(n: int) -> bytes:
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    return varint(number << 3 | 2) + varint(len(contents)) + contents


def framed(*payloads: bytes) -> bytes:
    """Records, as TensorBoard's own writer frames them."""
    out = io.BytesIO()
    for payload in payloads:
        RecordWriter(out).write(payload)
    return out.getvalue()


def write_event_file(folder: Path, data: bytes, number: int = 0) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"events.out.tfevents.{1_700_000_000 + number}.host"
    path.write_bytes(data)
    return path
