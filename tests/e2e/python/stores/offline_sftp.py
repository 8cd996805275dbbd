"""What is particular to SFTP, on OpenSSH's server."""

import contextlib

import pytest
from jobs import points, run_job

from harness.events import read_scalars
from harness.sftp import SftpServer
from harness.stores import download

STEPS = """
    with SummaryWriter(sys.argv[1]) as w:
        for step in range(3):
            w.add_scalar("a", step, step)
            w.sync()
    import tfeventd
    print(tfeventd.read(sys.argv[1])["step"])
"""


@pytest.mark.parametrize("denied", ["symlink", "posix-rename", "posix-rename,rename,remove"])
def test_writer_logs_whatever_the_server_says_to_a_rename(tmp_path, spools, denied):
    with contextlib.closing(SftpServer(tmp_path, f"-P {denied}")) as server:
        bucket = server.bucket()
        done = run_job(STEPS, f"{bucket.url}/logs/run", env=bucket.variables)
        bucket.relay.close()
    assert (done.stdout, done.stderr) == ("[0, 1, 2]\n", "")
    assert read_scalars(download(bucket, tmp_path / "copy") / "logs/run") == {"a": points(3)}
    assert len(bucket.hidden()) == ("remove" in denied)
