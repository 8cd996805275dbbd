"""Event files that no daemon wrote, and tfeventd-upload and jobs as processes."""

import contextlib
import struct
import subprocess
import time

from tensorboard.compat.tensorflow_stub.pywrap_tensorflow import masked_crc32c

NAME = "events.out.tfevents.1700000000.host"
MIB = 2**20

# A job that does each line of its input, and answers with what that raised.
OBEDIENT = """
    w = SummaryWriter(sys.argv[1], timeout=float(sys.argv[2]))
    for line in sys.stdin:
        try:
            exec(line)
            print(flush=True)
        except OSError as error:
            print(error, flush=True)
"""


def record(payload):
    """The uploader looks only at a record's header, so the payload's checksum is left blank."""
    length = struct.pack("<Q", len(payload))
    return length + struct.pack("<I", masked_crc32c(length)) + payload + bytes(4)


def append(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(data)


def is_whole_records(data):
    end = 0
    while end + 8 <= len(data):
        end += struct.unpack_from("<Q", data, end)[0] + 16
    return end == len(data)


def joined(objects):
    """The file that objects were cut from, given by name. Each later one has a version record."""
    names, data = sorted(objects), b""
    for before, name in zip([None, *names], names, strict=False):
        piece = objects[name]
        assert is_whole_records(piece)
        if before:
            version_bytes = int.from_bytes(piece[:8], "little") + 16
            assert piece[: version_bytes - 4].endswith(before.rpartition("/")[2].encode())
            piece = piece[version_bytes:]
        data += piece
    return data


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def do(job, line):
    """Has a job of OBEDIENT do it."""
    print(line, file=job.stdin, flush=True)
    return job.stdout.readline().strip()


@contextlib.contextmanager
def following(folder, url, interval=0.05, **options):
    command = ["tfeventd-upload", str(folder), url, "--follow", f"--interval={interval}"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes | options) as uploader:
        try:
            yield uploader
        finally:
            uploader.kill()


def stays(condition, seconds):
    """That nothing happens can only be seen by watching for a while."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        if not condition():
            return False
        time.sleep(0.01)
    return True
